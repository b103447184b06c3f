//! A slot, and the client's half of the protocol, written apart from the application's half.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const CPU_TASK: &str =
    "<gpu_type></gpu_type>\n<gpu_device_num>-1</gpu_device_num>\n<gpu_usage>0.000000</gpu_usage>";
/// What the volunteer's keys and passwords all begin with.
pub const SECRET: &str = "hunter2";

const CONTROL: u64 = 0;
const STATUS: u64 = 5120;

/// How the slot's `work_unit.sah` and `result.sah` stand for the project's files.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Links {
    Soft,
    Symbolic,
    Copied,
}

/// One message on the status channel.
#[derive(Debug, Clone, Copy)]
pub struct Status {
    pub cpu_time: f64,
    pub checkpoint_cpu_time: f64,
    pub fraction_done: f64,
}

/// A client's data folder, with one task in it.
pub struct Client {
    folder: TempDir,
    memory: File,
    links: Links,
}

/// The text of `init_data.xml`. Where `fields` repeats a default, it comes first and so counts.
pub fn init_data(fields: &str) -> String {
    format!(
        "<app_init_data>\n{fields}\n<authenticator>{SECRET}-key</authenticator>\n<shm_key>-1</shm_key>
<client_pid>{}</client_pid>\n<ncpus>1.000000</ncpus>\n<checkpoint_period>60.000000</checkpoint_period>
<wu_cpu_time>0.000000</wu_cpu_time>\n<proxy_info>\n<http_user_passwd>{SECRET}-proxy</http_user_passwd>\n</proxy_info>
</app_init_data>\n",
        std::process::id()
    )
}

/// Polls until `probe` gives something. The limit only keeps a broken build from hanging.
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(120), "never saw {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

impl Client {
    pub fn new(unit: &[u8], links: Links, fields: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (slot, project) = (folder.path().join("slots/0"), folder.path().join("projects/seti"));
        [&slot, &project].into_iter().try_for_each(fs::create_dir_all).unwrap();
        fs::write(project.join("in"), unit).unwrap();
        for (name, target) in [("work_unit.sah", "../../projects/seti/in"), ("result.sah", "../../projects/seti/out")] {
            match links {
                Links::Soft => fs::write(slot.join(name), format!("<soft_link>{target}</soft_link>\n")).unwrap(),
                Links::Symbolic => std::os::unix::fs::symlink(target, slot.join(name)).unwrap(),
                Links::Copied => fs::write(slot.join("work_unit.sah"), unit).unwrap(),
            }
        }
        fs::write(slot.join("init_data.xml"), init_data(fields)).unwrap();
        let memory = File::create_new(slot.join("boinc_mmap_file")).unwrap();
        memory.set_len(8192).unwrap();
        Self { folder, memory, links }
    }

    /// A file in the slot.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("slots/0").join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// Where the client looks for the output.
    pub fn result_path(&self) -> PathBuf {
        if self.links == Links::Copied { self.path("result.sah") } else { self.folder.path().join("projects/seti/out") }
    }

    pub fn result(&self) -> Option<Vec<u8>> {
        fs::read(self.result_path()).ok()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("stderr.txt")).unwrap()
    }

    /// Readies the slot as the client does before each start, and points `command` at it.
    pub fn prepare(&self, mut command: Command) -> Command {
        self.memory.write_all_at(&[0; 8192], 0).unwrap();
        let _ = fs::remove_file(self.path("boinc_temporary_exit"));
        let log = File::options().append(true).create(true).open(self.path("stderr.txt")).unwrap();
        command.current_dir(self.path("")).stdout(Stdio::null()).stderr(log);
        command
    }

    pub fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.prepare(Command::new(env!("CARGO_BIN_EXE_starsift")));
        command.args(flags);
        command
    }

    pub fn start(&self, flags: &[&str]) -> Task {
        Task::start(self.command(flags))
    }

    /// Sends an order, once the last has been read.
    pub fn send(&self, order: &str) {
        self.wait_until_read();
        self.memory.write_all_at(format!("{order}\0").as_bytes(), CONTROL + 1).unwrap();
        self.memory.write_all_at(&[1], CONTROL).unwrap();
    }

    pub fn wait_until_read(&self) {
        wait_for("the order read", || (!self.is_unread(CONTROL)).then_some(()));
    }

    fn is_unread(&self, channel: u64) -> bool {
        let mut flag = [0];
        self.memory.read_exact_at(&mut flag, channel).unwrap();
        flag != [0]
    }

    /// Takes the unread status, if there is one.
    pub fn status(&self) -> Option<Status> {
        self.is_unread(STATUS).then(|| {
            let mut bytes = [0; 1023];
            self.memory.read_exact_at(&mut bytes, STATUS + 1).unwrap();
            self.memory.write_all_at(&[0], STATUS).unwrap();
            let text = std::ffi::CStr::from_bytes_until_nul(&bytes).unwrap().to_str().unwrap();
            let number = |name: &str| {
                let (open, close) = (format!("<{name}>"), format!("</{name}>"));
                let value = text.lines().find_map(|line| line.strip_prefix(&open)?.strip_suffix(&close));
                value.map_or(0.0, |value| value.parse().unwrap())
            };
            Status {
                cpu_time: number("current_cpu_time"),
                checkpoint_cpu_time: number("checkpoint_cpu_time"),
                fraction_done: number("fraction_done"),
            }
        })
    }

    pub fn wait_for_status(&self, wanted: impl Fn(&Status) -> bool) -> Status {
        wait_for("the status", || self.status().filter(&wanted))
    }

    /// Waits until a task that was told to suspend has used next to no CPU between ten statuses in a row, and gives
    /// the first of them, with the time at which it came.
    pub fn wait_until_idle(&self) -> (Status, Instant) {
        let mut since = (self.wait_for_status(|_| true), Instant::now());
        let mut quiet = 0;
        wait_for("the work stop", || {
            let status = self.status()?;
            quiet += 1;
            if status.fraction_done != since.0.fraction_done || status.cpu_time > since.0.cpu_time + 0.01 {
                (since, quiet) = ((status, Instant::now()), 0);
            }
            (quiet == 10).then_some(since)
        })
    }
}

/// A running process, which is killed if a test leaves it behind.
pub struct Task(pub Child);

impl Task {
    pub fn start(mut command: Command) -> Self {
        Self(command.spawn().unwrap())
    }

    pub fn has_ended(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_for("the process end", || self.0.try_wait().unwrap())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
