//! The memory shared with the client, and the thread that tends it: orders come in, and status goes out.
//!
//! The memory is eight channels of 1024 bytes. A channel's first byte is set while its message is unread, and the
//! message follows as NUL-terminated text.

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::InitData;
use super::system::{self, SharedMemory};

const CHANNEL_BYTES: usize = 1024;
pub(super) const MEMORY_BYTES: usize = 8 * CHANNEL_BYTES;
const CONTROL: usize = 0;
const HEARTBEAT: usize = 4;
const STATUS: usize = 5;

const TICK: Duration = Duration::from_millis(50);
/// Thirty seconds. Counted in ticks, a silence leaves out the time for which the whole machine slept.
const MAX_SILENT_TICKS: u32 = 600;

/// What the client wants of the task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Run,
    Suspend,
    /// Save, and exit with status 0 and no finish file.
    Quit,
    /// As for `Quit`: the client has died.
    Orphaned,
    /// Exit with [`ABORTED`](super::ABORTED).
    Abort,
}

impl Order {
    /// Whether the process is to end. No later message takes that back.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Run | Self::Suspend)
    }
}

/// A live link to the client. Dropping it sends a last status.
pub struct Connection {
    shared: Arc<Shared>,
    /// The thread ends when the sender is dropped.
    tender: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    memory: SharedMemory,
    state: Mutex<State>,
    ticked: Condvar,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tick(&self) {
        self.state().tick(self.memory.bytes());
        self.ticked.notify_all();
    }
}

impl Connection {
    /// Attaches the memory that the client made for the slot in `folder`.
    pub fn open(folder: &Path, init_data: &InitData) -> io::Result<Self> {
        let state = State {
            client_pid: init_data.client_pid,
            earlier_cpu_time: init_data.earlier_cpu_time,
            checkpoint_cpu_time: init_data.earlier_cpu_time,
            ..State::default()
        };
        let memory = SharedMemory::attach(folder, init_data)?;
        let shared = Arc::new(Shared { memory, state: Mutex::new(state), ticked: Condvar::new() });
        shared.tick();
        let ((sender, closed), tended) = (mpsc::channel(), Arc::clone(&shared));
        let thread = thread::Builder::new().name("boinc".to_owned()).spawn(move || {
            while closed.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                tended.tick();
            }
        })?;
        Ok(Self { shared, tender: Some((sender, thread)) })
    }

    pub fn order(&self) -> Order {
        self.shared.state().order
    }

    /// Sleeps while the order is to suspend. It returns the order that woke it, or `None` where it did not sleep.
    /// `interrupted` is asked at each tick, and ends the sleep too.
    pub fn sleep_while_suspended(&self, interrupted: impl Fn() -> bool) -> Option<Order> {
        let state = Some(self.shared.state()).filter(|state| state.order == Order::Suspend)?;
        let woken = self.shared.ticked.wait_while(state, |state| state.order == Order::Suspend && !interrupted());
        Some(woken.unwrap_or_else(PoisonError::into_inner).order)
    }

    pub fn report_progress(&self, fraction_done: f64) {
        self.shared.state().fraction_done = Some(fraction_done);
    }

    pub fn report_checkpoint(&self) {
        let mut state = self.shared.state();
        state.checkpoint_cpu_time = state.cpu_time();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.tender.take() {
            drop(sender);
            let _ = thread.join();
        }
        // The client reads once more after the process ends, so this may overwrite an unread status. A dead client's
        // successor must hear only from its own child.
        let state = self.shared.state();
        if state.order != Order::Orphaned {
            Channel::at(self.shared.memory.bytes(), STATUS).overwrite(&state.status());
        }
    }
}

#[derive(Default)]
struct State {
    order: Order,
    client_pid: u32,
    silent_ticks: u32,
    /// Unknown until the task has read its checkpoint.
    fraction_done: Option<f64>,
    earlier_cpu_time: Duration,
    checkpoint_cpu_time: Duration,
}

impl State {
    fn tick(&mut self, memory: &[AtomicU8]) {
        let heard = Channel::at(memory, HEARTBEAT).receive().is_some();
        self.silent_ticks = if heard { 0 } else { self.silent_ticks.saturating_add(1) };
        let alive = match self.client_pid {
            0 => self.silent_ticks <= MAX_SILENT_TICKS,
            pid => system::is_alive(pid),
        };
        if !alive || self.order == Order::Orphaned {
            self.order = Order::Orphaned;
            return;
        }
        let message = Channel::at(memory, CONTROL).receive().unwrap_or_default();
        for (tag, order) in [("<suspend/>", Order::Suspend), ("<resume/>", Order::Run), ("<quit/>", Order::Quit)] {
            if message.contains(tag) && !self.order.is_final() {
                self.order = order;
            }
        }
        if message.contains("<abort/>") {
            self.order = Order::Abort;
        }
        let status = Channel::at(memory, STATUS);
        if self.fraction_done.is_some() && !status.is_unread() {
            status.overwrite(&self.status());
        }
    }

    fn cpu_time(&self) -> Duration {
        self.earlier_cpu_time + system::cpu_time()
    }

    fn status(&self) -> String {
        let line = |name: &str, value: f64| format!("<{name}>{value:.9}</{name}>\n");
        line("current_cpu_time", self.cpu_time().as_secs_f64())
            + &line("checkpoint_cpu_time", self.checkpoint_cpu_time.as_secs_f64())
            + &self.fraction_done.map(|fraction| line("fraction_done", fraction)).unwrap_or_default()
    }
}

struct Channel<'a> {
    unread: &'a AtomicU8,
    text: &'a [AtomicU8],
}

impl<'a> Channel<'a> {
    fn at(memory: &'a [AtomicU8], index: usize) -> Self {
        let bytes = &memory[index * CHANNEL_BYTES..][..CHANNEL_BYTES];
        Self { unread: &bytes[0], text: &bytes[1..] }
    }

    fn is_unread(&self) -> bool {
        self.unread.load(Acquire) != 0
    }

    fn receive(&self) -> Option<String> {
        self.is_unread().then(|| {
            let bytes = self.text.iter().map(|byte| byte.load(Relaxed));
            let message = bytes.take_while(|&byte| byte != 0).map(char::from).collect();
            self.unread.store(0, Release);
            message
        })
    }

    fn overwrite(&self, message: &str) {
        let bytes = message.bytes().take(self.text.len() - 1).chain([0]);
        self.text.iter().zip(bytes).for_each(|(place, byte)| place.store(byte, Relaxed));
        self.unread.store(1, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn memory() -> Vec<AtomicU8> {
        (0..MEMORY_BYTES).map(|_| AtomicU8::new(0)).collect()
    }

    #[test]
    fn without_a_pid_thirty_seconds_of_silence_mean_that_the_client_died() {
        let (memory, mut state) = (memory(), State::default());
        let mut order_after = |seconds: u32| {
            (0..seconds * 1000 / TICK.as_millis() as u32).for_each(|_| state.tick(&memory));
            state.order
        };
        assert_eq!(order_after(29), Order::Run);
        Channel::at(&memory, HEARTBEAT).overwrite("<heartbeat/>");
        assert_eq!([order_after(29), order_after(2)], [Order::Run, Order::Orphaned]);
    }

    #[test]
    fn every_message_is_cleared_and_a_quit_stands() {
        let (memory, mut state) = (memory(), State::default());
        let orders =
            ["<suspend/>", "<reread_app_info/>", "<resume/>", "<quit/>", "<resume/>", "<abort/>"].map(|text| {
                Channel::at(&memory, CONTROL).overwrite(text);
                state.tick(&memory);
                assert!(!Channel::at(&memory, CONTROL).is_unread());
                state.order
            });
        assert_eq!(orders, [Order::Suspend, Order::Suspend, Order::Run, Order::Quit, Order::Quit, Order::Abort]);
    }
}
