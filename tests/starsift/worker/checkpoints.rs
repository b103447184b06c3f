//! Whatever becomes of a process or its checkpoint, the result has the bytes of an unbroken run.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::thread;
use std::time::Instant;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustix::process::{Pid, Signal, kill_process};

use super::mock_client::{CPU_TASK, Client, Links, Task, wait_for};
use super::units::{SHORT, ending, endless, folder_with, limited, recipe, result_in, text, work};
use crate::support::{starsift, testdata};

/// The checkpoint of a unit after this many trials.
pub fn checkpoint_after(unit: &str, trials: usize) -> Vec<u8> {
    let client = Client::new(unit.as_bytes(), Links::Copied, CPU_TASK);
    for _ in 0..trials {
        let command = client.command(&[]);
        client.send("<quit/>");
        Task::start(command).wait();
    }
    fs::read(client.path("state.sah")).unwrap()
}

/// The size of each partial file in a folder.
fn partial_files(folder: &Path) -> Vec<u64> {
    let entries = fs::read_dir(folder).unwrap().flatten();
    let partial = entries.filter(|entry| entry.file_name().to_string_lossy().ends_with(".partial"));
    partial.filter_map(|entry| Some(entry.metadata().ok()?.len())).collect()
}

#[test]
fn a_hundred_kills_change_no_byte() {
    let new_task = || Client::new(SHORT.0.as_bytes(), Links::Soft, CPU_TASK);
    let flags = |threads| ["--checkpoint-every", "0", "--threads", threads];
    let began = Instant::now();
    new_task().start(&flags("1")).wait();
    let unbroken = began.elapsed();

    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut kills, mut in_writes) = (0, [0, 0]);
    while kills < 100 {
        let client = new_task();
        let folders = [client.path(""), client.result_path().with_file_name("")];
        let is_writing = |file: usize| partial_files(&folders[file]).iter().any(|&len| len > 0);
        while !client.has("boinc_finish_called") {
            let littered = [0, 1].map(is_writing);
            let mut task = client.start(&flags(["1", "2", "3"][random.random_range(0..3)]));
            thread::sleep(unbroken.mul_f64(random.random_range(0.0..0.6)));
            // Half of the kills then wait for a write of the checkpoint or of the result.
            let aim = Some(random.random_range(0..4)).filter(|&file| file < 2 && !littered[file]);
            while aim.is_some_and(|file| !is_writing(file)) && !task.has_ended() {
                thread::yield_now();
            }
            task.0.kill().unwrap();
            let status = task.wait();
            assert!(status.success() || status.signal() == Some(9), "{status}: {}", client.log());
            kills += usize::from(!status.success());
            (0..2).for_each(|file| in_writes[file] += usize::from(!littered[file] && is_writing(file)));
            assert!(client.result().is_none_or(|result| result == SHORT.1));
        }
        assert_eq!(client.result().as_ref(), Some(&SHORT.1));
        assert!(!client.log().contains("starts again"), "{}", client.log());
        assert!(folders.iter().all(|folder| partial_files(folder).is_empty()));
    }
    println!("{kills} kills: {} in a checkpoint's write, {} in the result's", in_writes[0], in_writes[1]);
}

#[test]
fn a_full_disk_or_death_in_mid_write_keeps_the_last_checkpoint() {
    let saved = checkpoint_after(&SHORT.0, 3);
    // A limit on the size of files makes a write fail part way, or kills the writer there.
    for (setup, wanted) in [("trap '' XFSZ; ulimit -f 1", Some(253)), ("ulimit -c 0; ulimit -f 1", None)] {
        for (period, failed) in [("0", "state.sah"), ("1000", "result.sah")] {
            let folder = folder_with(&SHORT.0);
            let state = folder.path().join("state.sah");
            fs::write(&state, &saved).unwrap();
            let (status, log) = ending(limited(&folder, setup).args(["--checkpoint-every", period]));
            assert_eq!((status, result_in(&folder)), (wanted, None), "{log}");
            assert!(status.is_none() || log.contains(&format!("cannot write {failed}")), "{log}");
            assert_eq!(fs::read(&state).unwrap(), saved);

            assert!(work(&folder, &["--backend", "cpu"]).1.contains("Restarted at"));
            assert_eq!((result_in(&folder).as_ref(), partial_files(folder.path())), (Some(&SHORT.1), vec![]));
        }
    }
}

#[test]
fn an_unwritable_result_is_found_first_or_costs_no_work() {
    let folder = folder_with(&SHORT.0);
    let result = folder.path().join("result.sah");
    fs::create_dir(&result).unwrap();
    let (status, log) = work(&folder, &["--backend", "cpu"]);
    assert!(status == Some(255) && log.contains("cannot create result.sah") && !log.contains("Searching"), "{log}");

    fs::remove_dir(&result).unwrap();
    std::os::unix::fs::symlink("/dev/full", &result).unwrap();
    let (status, log) = work(&folder, &["--backend", "cpu"]);
    assert!(status == Some(253) && log.contains("cannot write result.sah: No space left"), "{log}");
    fs::remove_file(&result).unwrap();
    assert!(work(&folder, &["--backend", "cpu"]).1.contains("Restarted at 100.00 percent."));
    assert_eq!(result_in(&folder).as_ref(), Some(&SHORT.1));
}

#[test]
fn an_unusable_checkpoint_is_set_aside() {
    let good = String::from_utf8(checkpoint_after(&SHORT.0, 5)).unwrap();
    let other_samples = text(&starsift::synth::Recipe { seed: 4, ..recipe(8.0) });
    for (state, why) in [
        (Vec::new(), "is empty"),
        (good.as_bytes()[..good.len() / 2].to_vec(), "is damaged"),
        (good.replace("\"position\":5", "\"position\":7").into_bytes(), "is damaged"),
        (good.replace("checkpoint 1 ", "checkpoint 2 ").into_bytes(), "another version"),
        (b"<ncfft>12</ncfft>\n<cr>1.0</cr>\n<fl>8</fl>\n".to_vec(), "not written by Starsift"),
        (checkpoint_after(&other_samples, 1), "another input"),
        (checkpoint_after(&text(&recipe(9.0)), 1), "another input"),
    ] {
        let folder = folder_with(&SHORT.0);
        fs::write(folder.path().join("state.sah"), &state).unwrap();
        let (_, log) = work(&folder, &["--backend", "cpu"]);
        assert!(log.contains(why) && !log.contains("Restarted"), "{why}: {log}");
        assert_eq!(result_in(&folder).as_ref(), Some(&SHORT.1));
        assert_eq!(fs::read(folder.path().join("state.sah.old")).unwrap(), state);
    }
}

#[test]
fn run_resumes_a_version_1_checkpoint_and_removes_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(testdata("five-kinds.state"), folder.path().join("result.sah.state")).unwrap();
    let mut run = starsift(&folder);
    let (status, log) =
        ending(run.arg("run").arg(testdata("five-kinds.wu")).args(["-o", "result.sah", "--backend=cpu"]));
    assert!(status == Some(0) && log.contains("Restarted at"), "{log}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let pulses = |file: Vec<u8>| String::from_utf8(file).unwrap().matches("<pulse>").count();
    assert_eq!(pulses(result_in(&folder).unwrap()), pulses(fs::read(testdata("five-kinds.sah")).unwrap()));
}

#[test]
fn an_interrupt_saves_and_then_ends_the_process() {
    let run = ["run", "work_unit.sah", "-o", "out.sah"];
    for (arguments, state, signal) in [(&run[..], "out.sah.state", Signal::INT), (&[], "state.sah", Signal::TERM)] {
        let folder = folder_with(endless());
        let state = folder.path().join(state);
        let start = |period: &str| {
            let mut command = starsift(&folder);
            command.args(arguments).args(["--backend=cpu", "--checkpoint-every", period]).stderr(Stdio::piped());
            Task::start(command)
        };
        let first = start("0");
        wait_for("a checkpoint", || state.exists().then_some(()));
        drop(first);
        let before = fs::read(&state).unwrap();

        let mut task = start("1000");
        let lines = std::io::BufRead::lines(std::io::BufReader::new(task.0.stderr.take().unwrap()));
        assert!(lines.map_while(Result::ok).any(|line| line.starts_with("Restarted at")));
        kill_process(Pid::from_child(&task.0), signal).unwrap();
        assert_eq!(task.wait().signal(), Some(signal.as_raw()));
        assert_ne!(fs::read(&state).unwrap(), before);
    }
}
