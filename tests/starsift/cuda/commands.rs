//! `devices` and `self-test`, on healthy and on faulty cards.

use std::collections::BTreeSet;
use std::process::Command;

use cuda_standin::Report;

use crate::standin::StandIn;
use crate::support::succeed;

const UNAVAILABLE: i32 = 10;
const FAILED: i32 = 11;
const MISCOMPUTED: i32 = 12;
const OUT_OF_MEMORY: i32 = 252;

fn printed(command: &mut Command) -> String {
    String::from_utf8(succeed(command).stdout).unwrap()
}

/// Runs the known-answer test with faults planted, and holds it to a status and to words in its message.
fn fails(settings: &[(&str, &str)], device: &str, status: i32, words: &str) {
    let standin = StandIn::install();
    let mut command = standin.starsift(".");
    command.args(["self-test", "--backend", "cuda", "--device", device]);
    let output = command.envs(settings.iter().map(|(name, value)| (format!("CUDA_STANDIN_{name}"), value))).output();
    let output = output.unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && message.contains(words), "{settings:?}: {output:?}");
}

#[test]
fn devices_lists_each_card_or_what_is_missing() {
    let standin = StandIn::install();
    let listed = printed(standin.starsift(".").arg("devices"));
    assert!(listed.contains("CUDA device 1: Stand-in Maxwell, compute capability 5.2, 2048 MiB, ready"), "{listed}");
    let listed = printed(standin.starsift(".").arg("devices").env("CUDA_STANDIN_DEVICES", "0"));
    assert!(listed.contains("CPU") && listed.contains("finds no card"), "{listed}");
}

#[test]
fn faults_are_sorted_and_named() {
    fails(&[("DEVICES", "0")], "0", UNAVAILABLE, "finds no card");
    fails(&[], "2", UNAVAILABLE, "no CUDA device 2");
    fails(&[("DRIVER_VERSION", "11080")], "0", UNAVAILABLE, "serves CUDA 11.8");
    fails(&[("MEMORY", "100000")], "0", OUT_OF_MEMORY, "out of memory");
    fails(&[("FAIL_LAUNCH", "3")], "0", FAILED, "cuLaunchKernel");
    fails(&[("FAIL_AFTER_LAUNCH", "3")], "0", FAILED, "error 719");
}

#[test]
fn one_wrong_value_in_a_transform_is_caught() {
    for (kernel, with, space) in [
        ("transform_short", "high", "global"),
        ("transform_columns", "zero", "global"),
        ("transform_8192", "high", "shared"),
        ("cosine_columns", "high", "shared"),
    ] {
        let settings = [("CORRUPT", kernel), ("CORRUPT_WITH", with), ("CORRUPT_SPACE", space)];
        fails(&settings, "0", MISCOMPUTED, "computes wrongly");
    }
}

#[test]
fn the_known_answer_test_needs_every_kernel_and_frees_everything() {
    let (standin, folder) = (StandIn::install(), tempfile::tempdir().unwrap());
    let mut command = standin.starsift(&folder);
    command
        .args(["self-test", "--device", "0"])
        .env("CUDA_STANDIN_COUNTERS", "counters")
        .env("CUDA_STANDIN_LOG", "log");
    assert!(printed(&mut command).contains("Stand-in Hopper passed"));

    let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
    let calls = |name: &str| log.lines().filter(|line| line.starts_with(name)).count();
    for (make, free) in [
        ("cuMemAlloc", "cuMemFree_"),
        ("cuMemHostAlloc", "cuMemFreeHost"),
        ("cuEventCreate", "cuEventDestroy"),
        ("cuStreamCreate", "cuStreamDestroy"),
        ("cuModuleLoad", "cuModuleUnload"),
        ("cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease"),
    ] {
        assert!(calls(make) > 0 && calls(make) == calls(free), "{make}");
    }
    assert!(log.lines().all(|line| line.contains(" result=0 ") && !line.contains("device=1")));

    let launches = Report::read(&folder.path().join("counters")).unwrap().launches;
    let kernels: BTreeSet<String> = launches.into_iter().map(|launch| launch.kernel).collect();
    assert_eq!(kernels.len(), calls("cuModuleGetFunction"), "{kernels:?}");
    for kernel in &kernels {
        fails(&[("SKIP", kernel), ("CHECKS", "off")], "0", MISCOMPUTED, "computes wrongly");
    }
}

#[test]
#[ignore = "slow"]
fn the_full_check_passes_with_and_without_cufft() {
    for (standin, device, words) in [
        (StandIn::install().with_cufft(), "0", "The whole search takes"),
        (StandIn::install(), "1", "No comparison with cuFFT"),
    ] {
        let report = printed(standin.starsift(".").args(["self-test", "--full", "--small", "--device", device]));
        for words in [words, "FFT length 131072", "the same bytes", "find_pulses", "passed the full check"] {
            assert!(report.contains(words), "{report}");
        }
    }
}
