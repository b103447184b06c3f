//! How soon the worker obeys a client, and how well its progress follows its time, on one CPU thread.
//!
//! `cargo bench --bench client -- [UNIT.wu...]`. With no file it makes a tracking unit and a drifting one. It fails
//! if a reaction takes over a second, or if progress strays over ten points from the share of CPU time spent.

#[cfg(unix)]
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/starsift/worker/mock_client.rs"]
mod mock_client;

#[cfg(not(unix))]
fn main() {
    eprintln!("The mock client needs Unix.");
}

#[cfg(unix)]
fn main() -> std::process::ExitCode {
    use starsift::synth::{Recipe, header};

    let files = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let mut units: Vec<_> = files.map(|file| (std::fs::read(&file).expect("a work unit"), file)).collect();
    if units.is_empty() {
        let unit = |angle| Recipe { header: header(1 << 20, angle, 4.0), seed: 1, plants: Vec::new() }.to_bytes();
        units
            .extend([(0.006, "tracking"), (0.44, "drifting")].map(|(angle, name)| (unit(angle).unwrap(), name.into())));
    }
    let mut within_limits = true;
    for (unit, name) in units {
        let (cpu_time, stray) = measure::progress(&unit);
        println!("{name}: {cpu_time:.1} s of CPU time; progress is at most {stray:+.1} points from its share");
        within_limits &= stray.abs() <= 10.0;
        for (order, mut times) in measure::reactions(&unit, cpu_time) {
            times.sort();
            let (median, longest) = (times[times.len() / 2].as_secs_f64(), times[times.len() - 1].as_secs_f64());
            println!("  {order:<8} median {median:.2} s, longest {longest:.2} s, of {}", times.len());
            within_limits &= longest <= 1.0;
        }
    }
    u8::from(!within_limits).into()
}

#[cfg(unix)]
mod measure {
    use std::collections::BTreeMap;
    use std::thread;
    use std::time::{Duration, Instant};

    use crate::mock_client::{CPU_TASK, Client, Links};

    const ROUNDS: u32 = 8;

    /// An unbroken run's CPU seconds, and the widest gap, in points, from the share of them spent to its progress.
    pub fn progress(unit: &[u8]) -> (f64, f64) {
        let client = Client::new(unit, Links::Soft, CPU_TASK);
        let (mut task, mut statuses) = (client.start(&[]), Vec::new());
        while !task.has_ended() {
            statuses.extend(client.status());
            thread::sleep(Duration::from_millis(20));
        }
        assert!(client.result().is_some(), "{}", client.log());
        statuses.extend(client.status());
        let in_all = statuses[statuses.len() - 1].cpu_time;
        let gaps = statuses.iter().map(|status| 100.0 * (status.fraction_done - status.cpu_time / in_all));
        (in_all, gaps.max_by(|one, other| one.abs().total_cmp(&other.abs())).unwrap())
    }

    /// The times taken to obey each order, from the task's first moment to about its middle.
    pub fn reactions(unit: &[u8], cpu_time: f64) -> BTreeMap<&'static str, Vec<Duration>> {
        let client = Client::new(unit, Links::Soft, CPU_TASK);
        let mut times = BTreeMap::<_, Vec<_>>::new();
        for round in 0..ROUNDS {
            let work =
                || thread::sleep(Duration::from_secs_f64(cpu_time * f64::from(round) / f64::from(3 * ROUNDS * ROUNDS)));
            let mut note = |order, took| times.entry(order).or_default().push(took);
            let send = |order: &str| {
                let sent = Instant::now();
                client.send(&format!("<{order}/>"));
                sent
            };
            for ending in ["quit", "abort"] {
                let mut task = client.start(&[]);
                client.wait_for_status(|_| true);
                work();
                if ending == "abort" {
                    let sent = send("suspend");
                    let (idle, since) = client.wait_until_idle();
                    note("suspend", since - sent);
                    let sent = send("resume");
                    client.wait_for_status(|status| status.cpu_time > idle.cpu_time + 0.02);
                    note("resume", sent.elapsed());
                }
                let sent = send(ending);
                task.wait();
                note(ending, sent.elapsed());
                assert!(client.result().is_none(), "the work unit is too short for this benchmark");
            }
        }
        times
    }
}
