//! Every kind of file gives the same signal, or a message that names what is wrong with it.

use std::path::Path;

use num_complex::Complex32;
use starsift::recording::{Overrides, Reader, Recording};

use super::{Scene, Tone, assert_finds, search, write};
use crate::support::{starsift, succeed};

const CARRIER: Tone = Tone(-33.5, 3210.4, -0.63);
/// These make each search take a fraction of a second.
const NARROW: &str = "--max-drift 1 --kinds carrier --band 3000..3400";

pub(super) fn chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u32).to_le_bytes()[..], body, &[0][..body.len() % 2]].concat()
}

pub(super) fn fmt(tag: u16, channels: u16, bits: u16, rate: u32) -> Vec<u8> {
    let block = channels * bits / 8;
    let [start, end] = [[tag, channels], [block, bits]].map(|fields| fields.map(u16::to_le_bytes).concat());
    chunk(b"fmt ", &[start, [rate, rate * u32::from(block)].map(u32::to_le_bytes).concat(), end].concat())
}

pub(super) fn riff(chunks: &[&[u8]]) -> Vec<u8> {
    chunk(b"RIFF", &[b"WAVE", &chunks.concat()[..]].concat())
}

/// A data chunk whose header says this length, whatever it holds.
fn data_saying(len: u32, bytes: &[u8]) -> Vec<u8> {
    [b"data", &len.to_le_bytes()[..], bytes].concat()
}

fn archive(folder: &Path, names: &[&str]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, ending) in names.iter().flat_map(|name| [(name, "sigmf-data"), (name, "sigmf-meta")]) {
        builder
            .append_path_with_name(folder.join(format!("capture.{ending}")), format!("{name}/{name}.{ending}"))
            .unwrap();
    }
    builder.into_inner().unwrap()
}

pub(super) fn samples_of(path: &Path) -> Vec<Complex32> {
    let recording = Recording::open(path, Overrides { sample_rate: Some(8000.0), centre_hz: None }).unwrap();
    let mut samples = vec![Complex32::ZERO; recording.samples() as usize];
    Reader::new(&recording).unwrap().read(0, &(0..recording.samples()), &mut samples).unwrap();
    samples
}

#[test]
fn a_drifting_carrier_is_found_in_every_format() {
    let (folder, scene) = (tempfile::tempdir().unwrap(), Scene::noise(24e3, 47.0, 1).with(&[CARRIER]));
    let folder = folder.path();
    for (name, datatype) in
        [("a.cf32", "cf32"), ("a.C64", "cf32"), ("a.cs16", "ci16"), ("a.cs8", "ci8"), ("a.cu8", "cu8")]
    {
        assert_finds(
            &search(&write(folder, name, scene.bytes(datatype)), &format!("{NARROW} --sample-rate 24k")),
            &[CARRIER],
        );
    }
    for (tag, datatype, bits) in
        [(1, "cu8", 8), (1, "ci16", 16), (1, "ci24", 24), (1, "ri32", 32), (3, "cf32", 32), (3, "rf64", 64)]
    {
        let channels = if datatype.starts_with('c') { 2 } else { 1 };
        let wav = riff(&[&fmt(tag, channels, bits, 24_000), &chunk(b"data", &scene.bytes(datatype))]);
        assert_finds(&search(&write(folder, "a.wav", wav), NARROW), &[CARRIER]);
    }
    for datatype in ["cu16_be", "rf32_be", "ci32_le"] {
        assert_finds(&search(&scene.sigmf(folder, datatype, "", ""), NARROW), &[CARRIER]);
    }
    assert_finds(&search(&folder.join("capture.sigmf-data"), NARROW), &[CARRIER]);
    assert_finds(&search(&write(folder, "a.sigmf", archive(folder, &["one"])), NARROW), &[CARRIER]);
}

#[test]
fn a_wav_is_read_whole_whatever_its_header_says() {
    let (folder, scene) = (tempfile::tempdir().unwrap(), Scene::noise(8000.0, 0.1, 2));
    let (bytes, stereo, list) = (scene.bytes("ci16"), fmt(1, 2, 16, 8000), chunk(b"LIST", b"odd"));
    let expected = samples_of(&write(folder.path(), "a.cs16", &bytes));
    let data = chunk(b"data", &bytes);
    let extensible =
        chunk(b"fmt ", &[&fmt(0xfffe, 2, 16, 8000)[8..], &[22, 0, 16, 0, 3, 0, 0, 0, 1, 0], &[0; 14]].concat());
    let ds64 = chunk(b"ds64", &[0, bytes.len() as u64, 0, 0].map(u64::to_le_bytes).concat());
    let wavs = [
        riff(&[&list, &stereo, &chunk(b"junk", &[7; 300]), &data, &list]),
        riff(&[&list[..11], &extensible, &data]),
        riff(&[&data, &stereo]),
        [b"RF64", &riff(&[&ds64, &stereo, &data_saying(u32::MAX, &bytes), &list])[4..]].concat(),
        riff(&[&stereo, &data_saying(0, &bytes)]),
        riff(&[&stereo, &data_saying(400, &bytes)]),
        riff(&[&stereo, &data_saying(u32::MAX, &bytes), &[1, 2]]),
    ];
    for (number, wav) in wavs.iter().enumerate() {
        assert!(samples_of(&write(folder.path(), "a.wav", wav)) == expected, "WAV {number}");
    }
}

#[test]
fn a_wav_may_give_its_centre_and_may_be_mono_in_stereo() {
    let (folder, scene) = (tempfile::tempdir().unwrap(), Scene::noise(8000.0, 0.1, 3));
    let auxi = chunk(b"auxi", &[&2024u16.to_le_bytes()[..], &[0; 30], &7_040_000u32.to_le_bytes()].concat());
    let tuned = riff(&[&fmt(1, 2, 16, 8000), &auxi, &chunk(b"data", &scene.bytes("ci16"))]);
    let recording = Recording::open(&write(folder.path(), "a.wav", tuned), Overrides::default()).unwrap();
    assert_eq!(recording.takes[0].centre_hz, Some(7.04e6));

    let mono = scene.bytes("ri16");
    let doubled: Vec<u8> = mono.chunks(2).flat_map(|sample| sample.repeat(2)).collect();
    let [mono, doubled] = [(1, mono), (2, doubled)].map(|(channels, bytes)| {
        samples_of(&write(folder.path(), "a.wav", riff(&[&fmt(1, channels, 16, 8000), &chunk(b"data", &bytes)])))
    });
    assert!(mono == doubled);

    // A sound card's channels differ a little in gain, and each has its own noise.
    let is_iq = |right_gain: f32| {
        let mut stereo = scene.clone();
        stereo.samples.iter_mut().for_each(|both| both.im = right_gain * both.re + 0.01 * both.im);
        let wav = riff(&[&fmt(1, 2, 16, 8000), &chunk(b"data", &stereo.bytes("ci16"))]);
        Recording::open(&write(folder.path(), "a.wav", wav), Overrides::default()).unwrap().format.is_complex()
    };
    assert_eq!([0.98, 0.0, -1.0].map(is_iq), [false, false, true]);
}

#[test]
fn sigmf_headers_and_trailers_are_skipped_and_takes_end_at_retunes_and_breaks() {
    let (folder, scene) = (tempfile::tempdir().unwrap(), Scene::noise(1000.0, 5.0, 4));
    let captures = r#"
        {"core:sample_start": 0, "core:frequency": 1e6, "core:header_bytes": 3, "core:datetime": "2025-01-01T00:00:00Z"},
        {"core:sample_start": 1000, "core:frequency": 1e6, "core:header_bytes": 5, "core:datetime": "2025-01-01T00:00:01Z"},
        {"core:sample_start": 2000, "core:frequency": 1e6, "core:datetime": "2025-01-01T00:01:00Z"},
        {"core:sample_start": 3000, "core:frequency": 2e6},
        {"core:sample_start": 4000, "core:frequency": 2e6, "core:global_index": 4100}"#;
    let meta = scene.sigmf(folder.path(), "ci8", r#", "core:trailing_bytes": 7, "core:dataset": "b.dat""#, captures);
    let bytes = scene.bytes("ci8");
    write(folder.path(), "b.dat", [&[9; 3], &bytes[..2000], &[9; 5], &bytes[2000..], &[9; 7]].concat());
    assert!(samples_of(&meta) == samples_of(&write(folder.path(), "a.cs8", &bytes)));
    let takes = Recording::open(&meta, Overrides { sample_rate: None, centre_hz: Some(5e6) }).unwrap().takes;
    let takes: Vec<_> = takes.iter().map(|take| (take.samples.clone(), take.centre_hz.unwrap())).collect();
    assert_eq!(takes, [(0..2000, 5e6), (2000..3000, 5e6), (3000..4000, 6e6), (4000..5000, 6e6)]);
}

#[test]
fn damaged_samples_and_a_cut_end_are_named_and_cost_nothing() {
    let (folder, mut scene) = (tempfile::tempdir().unwrap(), Scene::noise(24e3, 47.0, 5).with(&[CARRIER]));
    scene.samples[1000].re = f32::NAN;
    scene.samples[500_000..600_000].fill(Complex32::new(f32::INFINITY, f32::NAN));
    scene.samples[800_000].im = 1e9;
    let file = write(folder.path(), "a.cf32", [scene.bytes("cf32"), vec![0; 5]].concat());
    let flags = format!("{NARROW} --sample-rate 24k");
    assert_finds(&search(&file, &flags), &[CARRIER]);
    let said = succeed(starsift(&folder).args(["run", "a.cf32"]).args(flags.split(' '))).stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(said.contains("NaN") && said.contains("last sample is cut"), "{said}");
}

#[test]
fn a_file_that_cannot_be_searched_gets_a_message_that_names_the_cause() {
    let (folder, scene) = (tempfile::tempdir().unwrap(), Scene::noise(8000.0, 0.1, 6));
    let folder = folder.path();
    let refused = |file: &Path, flags: &str, cause: &str| {
        let output = starsift(folder).arg("run").arg(file).args(flags.split_whitespace()).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)) && said.contains(cause), "{file:?} {flags}: {said}");
    };
    let (raw, data) = (write(folder, "a.cs16", scene.bytes("ci16")), chunk(b"data", &scene.bytes("ci16")));
    refused(&raw, "", "--sample-rate");
    refused(&raw, "--sample-rate 2.4", "--sample-rate 2.4M");
    refused(&raw, "--sample-rate 8k --band 5k..6k", "-4000..4000");
    refused(&raw, "--sample-rate 8k --min-drift 11", "--max-drift");
    refused(&raw, "--sample-rate 8k --kinds gaussian", "carrier");
    refused(&raw, "--sample-rate 8k -o a.sah", ".csv");
    refused(&raw, "--sample-rate 8k -o a.cs16", "its own input");
    refused(&write(folder, "b.cu8", []), "--sample-rate 8k", "no samples");
    refused(&write(folder, "b.cu8", [1; 100]), "--sample-rate 8k", "too short");
    refused(&write(folder, "a.fil", "HEADER_START"), "", "no phase");
    refused(&write(folder, "a.h5", "HDF"), "", "no phase");
    refused(&write(folder, "a.wav", "<html>"), "", "not a WAV");
    refused(&write(folder, "a.wav", riff(&[&fmt(1, 4, 16, 8000), &data])), "", "4 channels");
    refused(&write(folder, "a.wav", riff(&[&fmt(7, 1, 8, 8000), &data])), "", "PCM");
    refused(&scene.sigmf(folder, "ri16_le", r#", "core:num_channels": 2"#, ""), "", "2 channels");
    refused(&scene.sigmf(folder, "ci16_le", r#", "core:sha512": "00""#, ""), "", "checksum");
    refused(&scene.sigmf(folder, "ci16_le", r#", "core:dataset": "../a""#, ""), "", "core:dataset");
    refused(&scene.sigmf(folder, "ci16_le", "", r#"{"core:frequency": "high"}"#), "", "core:frequency");
    refused(&write(folder, "a.sigmf", archive(folder, &["one", "two"])), "", "unpack");
    std::fs::remove_file(folder.join("capture.sigmf-data")).unwrap();
    refused(&folder.join("capture.sigmf-meta"), "", "capture.sigmf-data");
    refused(&crate::support::testdata("2-bit.wu"), "--max-drift 1", "Recordings");
}
