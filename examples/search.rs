// Searches a work unit and prints its signals: `cargo run --release --example search [UNIT.wu]`.
//
// With no file it searches a small synthetic unit that holds a pulse.

use starsift::detect::Job;
use starsift::result::Kind;
use starsift::search::{Engine, Options};
use starsift::synth::{self, Order, Request};
use starsift::work_unit::WorkUnit;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let unit = match std::env::args_os().nth(1) {
        Some(path) => WorkUnit::read(path.as_ref())?,
        None => Order::new(synth::header(1 << 16, 0.44, 5.0), 1, &[Request::new(Kind::Pulse)])?.recipe.work_unit()?,
    };
    let header = unit.header.clone();

    // An engine holds a card, or else the CPU. Keep it for the next unit.
    let engine = Engine::open(&Options::default())?;
    let result = engine.search(Job::new(unit)?)?;

    for signal in &result.signals {
        let (kind, hertz, seconds) = (signal.kind().name(), signal.detection_freq_hz, signal.offset_s(&header));
        println!("{kind} at {hertz:.2} Hz and {seconds:.2} s, with power {:.1}", signal.power());
    }
    Ok(())
}
