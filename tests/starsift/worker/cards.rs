//! GPU tasks on the stand-in driver: which card is used, and how each planted fault ends.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use super::mock_client::{CPU_TASK, Client, Links, Task, wait_for};
use super::units::{endless, folder_with, recipe, result_in, text, with_field, work};
use crate::standin::StandIn;
use crate::support::succeed;

/// A unit of one trial at each of a few lengths, since the stand-in is slow.
static UNIT: LazyLock<String> = LazyLock::new(|| {
    let mut recipe = recipe(0.0);
    recipe.header.analysis.analysis_fft_lengths = 8 + 16 + 1024 + 2048;
    text(&recipe)
});

fn result_on_cpu(unit: &str) -> Option<Vec<u8>> {
    let folder = folder_with(unit);
    assert_eq!(work(&folder, &["--backend", "cpu"]).0, Some(0));
    result_in(&folder)
}

fn gpu_task(device: usize) -> String {
    format!("<gpu_type>NVIDIA</gpu_type>\n<gpu_device_num>{device}</gpu_device_num>\n<gpu_usage>0.5</gpu_usage>")
}

/// A client on a machine whose driver is the stand-in.
struct Host {
    client: Client,
    standin: StandIn,
}

impl Host {
    fn new(unit: &str, fields: &str) -> Self {
        Self { client: Client::new(unit.as_bytes(), Links::Soft, fields), standin: StandIn::install() }
    }

    fn command(&self, flags: &[&str], settings: &[(&str, &str)]) -> Command {
        let mut command = self.client.prepare(self.standin.starsift("."));
        for (name, value) in [("LOG", "calls"), ("COUNTERS", "launches"), ("CHECKS", "off")].iter().chain(settings) {
            command.env(format!("CUDA_STANDIN_{name}"), value);
        }
        command.args(flags);
        command
    }

    fn run(&self, flags: &[&str], settings: &[(&str, &str)]) -> Option<i32> {
        Task::start(self.command(flags, settings)).wait().code()
    }

    /// Runs a task that is told to quit at once, and so searches one trial.
    fn run_one_trial(&self, flags: &[&str]) {
        let command = self.command(flags, &[]);
        self.client.send("<quit/>");
        assert_eq!(Task::start(command).wait().code(), Some(0), "{}", self.client.log());
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.client.path(name)).unwrap_or_default()
    }

    /// The devices that the driver has been asked about.
    fn devices(&self) -> Vec<usize> {
        let calls = self.read("calls");
        (0..2).filter(|device| calls.contains(&format!(" device={device} "))).collect()
    }

    fn assert_failed(&self, ended: Option<i32>, status: i32, cause: &str) {
        let log = self.client.log();
        assert!(ended == Some(status) && log.lines().last().unwrap().contains(cause), "{ended:?}: {log}");
        assert!(self.client.result().is_none());
        assert!(!self.client.has("boinc_finish_called") && !self.client.has("boinc_temporary_exit"));
    }
}

#[test]
fn the_clients_card_overrules_the_flag_and_is_freed_before_the_result() {
    let host = Host::new(&UNIT, &gpu_task(1));
    // The worker waits at a pipe until this test reads it.
    succeed(Command::new("mkfifo").arg(host.client.result_path()));
    let mut task = Task::start(host.command(&["--device", "0"], &[]));
    wait_for("the last checkpoint", || (host.client.has("state.sah") || task.has_ended()).then_some(()));
    let calls = host.read("calls");
    let last = calls.lines().last().unwrap();
    assert!(last.starts_with("cuDevicePrimaryCtxRelease") && last.ends_with("allocated=0"), "{}", host.client.log());
    assert!(!host.client.has("boinc_finish_called"));

    assert_eq!(host.client.result(), result_on_cpu(&UNIT));
    assert_eq!((task.wait().code(), host.devices()), (Some(0), vec![1]));
    assert!(host.client.log().contains("Searching on CUDA device 1"));
}

#[test]
fn a_cpu_task_never_calls_the_driver() {
    for (fields, flags) in [(CPU_TASK, &["--device", "1"][..]), ("", &[]), (&gpu_task(1), &["--backend", "cpu"])] {
        let host = Host::new(&UNIT, fields);
        assert_eq!(host.run(flags, &[]), Some(0));
        assert!(host.client.result().is_some() && !host.client.has("calls"), "{fields}");
    }
}

#[test]
fn a_search_moves_between_the_cpu_and_the_card_that_a_flag_names() {
    let host = Host::new(&UNIT, "");
    host.run_one_trial(&[]);
    host.run_one_trial(&["-device", "1"]);
    assert_eq!(host.run(&[], &[]), Some(0));
    assert_eq!((host.devices(), host.client.log().matches("Restarted at").count()), (vec![1], 2));
    assert_eq!(host.client.result(), result_on_cpu(&UNIT));
}

#[test]
fn a_fault_that_may_clear_is_postponed_four_times_in_a_row() {
    for (device, settings, status, cause) in [
        (0, ("DEVICES", "0"), 10, "finds no card"),
        (1, ("DEVICES", "1"), 10, "no CUDA device 1"),
        (0, ("FAIL_ALLOCATION", "1"), 252, "out of memory"),
    ] {
        let host = Host::new(&UNIT, &gpu_task(device));
        let postponed = |seconds: u32| {
            assert_eq!(host.run(&[], &[settings]), Some(0));
            let file = host.read("boinc_temporary_exit");
            let lines: Vec<&str> = file.lines().collect();
            assert!(lines.len() == 2 && lines[0] == seconds.to_string() && lines[1].contains(cause), "{file}");
            assert!(host.client.result().is_none() && !host.client.has("boinc_finish_called"));
        };
        [60, 120].into_iter().for_each(postponed);
        // Progress starts the count again.
        host.run_one_trial(&["--backend", "cpu"]);
        [60, 120, 240, 480].into_iter().for_each(postponed);
        host.assert_failed(host.run(&[], &[settings]), status, cause);
        host.assert_failed(host.run(&["-standalone", "-device", &device.to_string()], &[settings]), status, cause);
        assert!(host.devices().iter().all(|&used| used == device));
    }
}

#[test]
fn a_failed_launch_or_a_wrong_value_at_the_start_fails_at_once() {
    for (settings, status, cause) in
        [(("FAIL_LAUNCH", "1"), 11, "cuLaunchKernel"), (("CORRUPT", "transform"), 12, "computes wrongly")]
    {
        let host = Host::new(&UNIT, &gpu_task(0));
        host.assert_failed(host.run(&[], &[settings]), status, cause);
        assert!(!host.client.log().contains("Searching"));
    }
}

#[test]
fn in_mid_search_a_failed_launch_keeps_the_checkpoint_and_a_wrong_value_does_not() {
    let host = Host::new(&UNIT, &gpu_task(0));
    host.run_one_trial(&["--backend", "cpu"]);
    // A task that is suspended before its first trial makes just the launches of the known-answer test.
    let command = host.command(&[], &[]);
    host.client.send("<suspend/>");
    let mut task = Task::start(command);
    host.client.wait_for_status(|_| true);
    let launches = host.read("launches");
    let after_the_test = |name: &str| (launches.lines().filter(|line| line.contains(name)).count() + 1).to_string();
    host.client.send("<quit/>");
    task.wait();
    let saved = host.read("state.sah");

    let first = (host.read("calls").matches("cuLaunchKernel").count() + 1).to_string();
    host.assert_failed(host.run(&[], &[("FAIL_AFTER_LAUNCH", &first)]), 11, "CUDA error 719");
    assert_eq!(host.read("state.sah"), saved);

    // A block's first store is to bin 0, which no search reads.
    let corrupt = [("CORRUPT", "transform"), ("CORRUPT_STORE", "2"), ("CORRUPT_FROM", &after_the_test("transform"))];
    host.assert_failed(host.run(&[], &corrupt), 12, "the true score is");
    assert_eq!(host.client.log().matches("Searching on CUDA").count(), 3);
    assert!(!host.client.has("state.sah") && host.client.has("state.sah.old"));
}

#[test]
fn short_autocorrelations_finish_on_both_back_ends() {
    for length in ["0", "8", "16", "2048"] {
        let unit = with_field(&UNIT, "autocorr_fftlen", length);
        let host = Host::new(&unit, &gpu_task(0));
        assert_eq!(host.run(&[], &[]), Some(0), "{}", host.client.log());
        assert_eq!(host.client.result(), result_on_cpu(&unit));
        assert_eq!(host.client.log().contains("Best autocorr"), length != "0");
    }
}

#[test]
fn buffers_fit_the_tasks_share_of_the_card() {
    const MEMORY: usize = 64 << 20;
    let most_allocated = |share: f64| {
        let host = Host::new(&endless(), &format!("<gpu_usage>{share}</gpu_usage>\n{}", gpu_task(0)));
        let command = host.command(&[], &[("MEMORY", &MEMORY.to_string())]);
        host.client.send("<quit/>");
        assert_eq!(Task::start(command).wait().code(), Some(0));
        assert!(host.client.has("state.sah"), "{}", host.client.log());
        host.read("calls").lines().filter_map(|line| line.rsplit_once("allocated=")?.1.parse::<usize>().ok()).max()
    };
    let (whole, quarter) = (most_allocated(1.0).unwrap(), most_allocated(0.25).unwrap());
    assert!(quarter < whole && quarter <= MEMORY / 4, "{quarter} and {whole} bytes");
}
