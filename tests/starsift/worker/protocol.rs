//! The worker under a mock client.

use std::fs;
use std::process::Command;

use super::mock_client::{CPU_TASK, Client, Links, SECRET, Task, init_data};
use super::units::{SHORT, endless};
use crate::support::{starsift, succeed};

fn cpu_task(unit: &str, fields: &str) -> Client {
    Client::new(unit.as_bytes(), Links::Soft, &format!("{fields}\n{CPU_TASK}"))
}

/// Starts a task that will not finish, and waits until it is at work.
fn at_work(fields: &str) -> (Client, Task) {
    let client = cpu_task(&endless(), fields);
    let task = client.start(&[]);
    client.wait_for_status(|status| status.fraction_done > 0.0);
    (client, task)
}

#[test]
fn finishes_through_each_kind_of_link() {
    for links in [Links::Soft, Links::Symbolic, Links::Copied] {
        let client = Client::new(SHORT.0.as_bytes(), links, &format!("<wu_cpu_time>500.0</wu_cpu_time>\n{CPU_TASK}"));
        assert_eq!(client.start(&["-verbose"]).wait().code(), Some(0), "{}", client.log());
        assert_eq!(client.result().as_ref(), Some(&SHORT.1), "{links:?}");
        assert_eq!(fs::read_to_string(client.path("boinc_finish_called")).unwrap(), "0\n");
        let last = client.status().unwrap();
        assert!(last.fraction_done == 1.0 && last.cpu_time > 500.0 && last.checkpoint_cpu_time == 500.0, "{last:?}");
        assert!(client.log().is_ascii() && !client.log().contains(SECRET));
    }
}

#[test]
fn suspend_stops_the_work_and_resume_goes_on() {
    let (client, mut task) = at_work("");
    client.send("<suspend/>");
    let (idle, _) = client.wait_until_idle();
    client.send("<resume/>");
    client.wait_for_status(|status| status.fraction_done > idle.fraction_done);

    client.send("<suspend/>");
    let (idle, _) = client.wait_until_idle();
    client.send("<quit/>");
    assert_eq!(task.wait().code(), Some(0));
    assert_eq!(client.status().unwrap().fraction_done, idle.fraction_done);
    assert!(client.has("state.sah"));
}

#[test]
fn quit_saves_everything_and_takes_back_an_old_finish_file() {
    let client = cpu_task(&endless(), "");
    fs::write(client.path("boinc_finish_called"), "0\n").unwrap();
    let mut task = client.start(&[]);
    assert_eq!(client.wait_for_status(|status| status.fraction_done > 0.0).checkpoint_cpu_time, 0.0);
    client.send("<quit/>");
    assert_eq!(task.wait().code(), Some(0));
    let last = client.status().unwrap();
    assert!(last.checkpoint_cpu_time > 0.0 && !client.has("boinc_finish_called") && client.result().is_none());

    let _again = client.start(&[]);
    assert!(client.wait_for_status(|_| true).fraction_done >= last.fraction_done);
    assert!(client.log().contains(&format!("Restarted at {:.2} percent.", 100.0 * last.fraction_done)));
}

#[test]
fn told_to_quit_at_every_start_it_still_finishes() {
    let client = cpu_task(&SHORT.0, "");
    let mut fractions = Vec::new();
    while !client.has("boinc_finish_called") {
        let command = client.command(&[]);
        client.send("<quit/>");
        assert_eq!(Task::start(command).wait().code(), Some(0));
        fractions.push(client.status().unwrap().fraction_done);
        assert!(fractions.is_sorted_by(|one, next| one < next || *next == 1.0), "{fractions:?}");
        assert!(fractions.len() < 500);
    }
    assert!(fractions.len() > 10);
    assert_eq!(client.result().as_ref(), Some(&SHORT.1));
}

#[test]
fn checkpoints_at_the_clients_period_and_aborts_with_194() {
    let (client, mut task) = at_work("<checkpoint_period>0.010000</checkpoint_period>");
    let first = client.wait_for_status(|status| status.checkpoint_cpu_time > 0.0);
    client.wait_for_status(|status| status.checkpoint_cpu_time > first.checkpoint_cpu_time);
    assert!(client.has("state.sah"));
    client.send("<abort/>");
    assert_eq!(task.wait().code(), Some(194));
    assert!(!client.has("boinc_finish_called"));
}

#[test]
fn saves_and_leaves_when_the_client_dies() {
    let mut sleep = Command::new("sleep");
    sleep.arg("600");
    let mortal = Task::start(sleep);
    let (client, mut task) = at_work(&format!("<client_pid>{}</client_pid>", mortal.0.id()));
    client.send("<suspend/>");
    client.wait_until_read();
    drop(mortal);
    assert_eq!(task.wait().code(), Some(0));
    assert!(client.has("state.sah") && !client.has("boinc_finish_called"));
}

#[test]
fn talks_through_system_v_memory() {
    let key = 0x5e71_0000 ^ std::process::id() as i32;
    // SAFETY: the segment is new, is attached before it is read, and is larger than what is read of it.
    let (status, message) = unsafe {
        let id = libc::shmget(key, 8192, libc::IPC_CREAT | libc::IPC_EXCL | 0o600);
        assert!(id >= 0, "{}", std::io::Error::last_os_error());
        let memory = libc::shmat(id, std::ptr::null(), 0).cast::<libc::c_char>();
        let status = cpu_task(&SHORT.0, &format!("<shm_key>{key}</shm_key>")).start(&[]).wait();
        libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut());
        (status, std::ffi::CStr::from_ptr(memory.add(5120)).to_string_lossy())
    };
    assert!(status.success() && message.contains("<fraction_done>1.0"), "{message}");
}

#[test]
fn a_second_copy_in_the_slot_does_no_harm() {
    let client = cpu_task(&SHORT.0, "");
    let command = client.command(&[]);
    client.send("<suspend/>");
    let mut first = Task::start(command);
    client.wait_until_read();

    let second = |flags: &[&str]| starsift(client.path("")).args(flags).stderr(std::process::Stdio::piped()).spawn();
    let [postponed, refused] =
        [second(&[]), second(&["-standalone"])].map(|copy| copy.unwrap().wait_with_output().unwrap());
    assert_eq!([postponed.status.code(), refused.status.code()], [Some(0), Some(1)]);
    assert!(String::from_utf8_lossy(&refused.stderr).contains("another copy"));
    assert!(fs::read_to_string(client.path("boinc_temporary_exit")).unwrap().contains("another copy"));
    assert!(client.result().is_none() && !client.has("boinc_finish_called") && !first.has_ended());

    client.send("<resume/>");
    assert_eq!(first.wait().code(), Some(0));
    assert_eq!(client.result().as_ref(), Some(&SHORT.1));
    assert!(client.has("boinc_finish_called") && !client.has("boinc_temporary_exit"));
}

#[test]
fn a_garbled_init_data_fails_by_name_and_leaks_nothing() {
    let whole = init_data(CPU_TASK);
    for text in [&whole[..whole.find("-key").unwrap()], &init_data(&format!("<ncpus>{SECRET}</ncpus>")), ""] {
        let client = cpu_task(&SHORT.0, "");
        fs::write(client.path("init_data.xml"), text).unwrap();
        assert_eq!(client.start(&[]).wait().code(), Some(1));
        assert!(client.log().contains("init_data.xml") && !client.log().contains(SECRET), "{}", client.log());
        assert_eq!(client.start(&["-standalone", "-backend", "cpu"]).wait().code(), Some(0));
    }
}

#[test]
fn the_binary_and_its_app_info_give_the_api_version() {
    let binary = fs::read(env!("CARGO_BIN_EXE_starsift")).unwrap();
    let marks = memchr::memmem::find_iter(&binary, b"API_VERSION_").map(|at| &binary[at..][..18]);
    assert_eq!(marks.collect::<Vec<_>>(), [b"API_VERSION_7.5.0\0"]);

    let text = succeed(starsift(".").args(["app-info", "--tasks-per-card", "3", "--threads", "4"])).stdout;
    let root = starsift::xml::Element::parse(&text).unwrap();
    let fields = ["api_version", "file_ref/file_name", "avg_ncpus", "coproc/count"];
    let versions = root.find("app_info").unwrap().all("app_version");
    let versions: Vec<_> = versions.map(|version| fields.map(|field| version.text_at(field))).collect();
    assert_eq!(versions, [["7.5.0", "starsift", "4", ""], ["7.5.0", "starsift", "0.5", "0.333"]]);
}

#[test]
fn threads_follow_the_clients_budget_unless_a_flag_says() {
    let two = std::thread::available_parallelism().unwrap().get().min(2);
    for (cores, flags, threads) in [("0.5", &[][..], 1), ("2.0", &[], two), ("2.0", &["--threads", "3"], 3)] {
        let client = cpu_task(&SHORT.0, &format!("<ncpus>{cores}</ncpus>"));
        client.start(flags).wait();
        assert!(client.log().contains(&format!(" {threads} thread")), "{}", client.log());
    }
}
