//! How fast one core reads and channelises a cheap receiver's recording: `cargo bench --bench channeliser`.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::{RngCore, SeedableRng};
use starsift::recording::{Channeliser, Layout, Overrides, Plane, Recording, Selection};

fn channelise(criterion: &mut Criterion) {
    const SAMPLES: usize = 24_000_000;
    let folder = tempfile::tempdir().unwrap();
    let (path, mut bytes) = (folder.path().join("noise.cu8"), vec![0; 2 * SAMPLES]);
    rand_chacha::ChaCha8Rng::seed_from_u64(1).fill_bytes(&mut bytes);
    std::fs::write(&path, bytes).unwrap();
    let recording = Recording::open(&path, Overrides { sample_rate: Some(2.4e6), centre_hz: None }).unwrap();
    let layout = Layout::new(&recording, Selection::default()).unwrap();
    let pieces = || {
        let (mut channeliser, layout) = (Channeliser::new(&recording, &layout, folder.path()).unwrap(), &layout);
        (0..layout.pieces()).map(move |piece| channeliser.piece(layout.slot(piece)).unwrap())
    };

    let mut group = criterion.benchmark_group("10 s at 2.4M samples a second");
    group.sample_size(10).throughput(Throughput::Elements(SAMPLES as u64));
    group.bench_function("read and channelise", |bencher| bencher.iter(|| pieces().map(black_box).count()));
    group.bench_function("and level", |bencher| bencher.iter(|| pieces().map(Plane::new).map(black_box).count()));
}

criterion_group!(benches, channelise);
criterion_main!(benches);
