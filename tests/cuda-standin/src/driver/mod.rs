//! The driver's state, and the faults that settings plant in it.

mod context;
mod model;

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

pub use context::{Context, Event, Handle};

use crate::counters::Counters;
use crate::error::Error;
use crate::machine::{self, Options, Shape};
use crate::settings::Settings;
use model::{MODELS, Model};

const LAUNCH_MILLISECONDS: f64 = 5e-3;
const INSTRUCTION_MILLISECONDS: f64 = 1e-8;

thread_local! {
    /// The device whose context is current on this thread.
    pub static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// A page of pinned memory.
#[derive(Clone)]
#[repr(align(4096))]
pub struct Page {
    _bytes: [u8; 4096],
}

impl Page {
    pub const ZEROED: Self = Self { _bytes: [0; _] };
}

pub struct Device {
    pub ordinal: usize,
    pub model: &'static Model,
    pub total_memory: usize,
    pub flags: u32,
    pub context: Context,
}

impl Device {
    pub fn free_memory(&self) -> usize {
        self.total_memory.saturating_sub(self.context.memory.allocated())
    }
}

pub struct Driver {
    pub settings: Settings,
    /// Pinned memory, by address.
    pub pinned: HashMap<usize, Vec<Page>>,
    /// The bytes that each of cuFFT's plans transforms.
    pub fft_plans: HashMap<i32, usize>,
    initialised: bool,
    devices: Vec<Device>,
    /// The device that the present call has used, for the log.
    touched: Option<usize>,
    next_handle: Handle,
    allocations: u64,
    launches: u64,
    corruptible_launches: u64,
    waits: u64,
    log: Option<File>,
    counters: Option<File>,
}

impl Driver {
    pub fn new(settings: Settings) -> Self {
        let device = |ordinal| {
            let model: &Model = &MODELS[ordinal % MODELS.len()];
            let total_memory = settings.memory.unwrap_or(model.memory);
            Device { ordinal, model, total_memory, flags: 0, context: Context::default() }
        };
        Self {
            pinned: HashMap::new(),
            fft_plans: HashMap::new(),
            initialised: false,
            devices: (0..settings.devices).map(device).collect(),
            touched: None,
            next_handle: context::FIRST_HANDLE,
            allocations: 0,
            launches: 0,
            corruptible_launches: 0,
            waits: 0,
            log: settings.log.as_deref().map(open),
            counters: settings.counters.as_deref().map(open),
            settings,
        }
    }

    pub fn initialise(&mut self) -> Result<(), Error> {
        self.initialised = !self.devices.is_empty();
        if self.initialised { Ok(()) } else { Err(Error::NoDevice) }
    }

    pub fn device_count(&self) -> Result<usize, Error> {
        if self.initialised { Ok(self.devices.len()) } else { Err(Error::NotInitialised) }
    }

    pub fn device(&mut self, ordinal: i32) -> Result<&mut Device, Error> {
        let count = self.device_count()?;
        let ordinal = usize::try_from(ordinal).ok().filter(|&ordinal| ordinal < count).ok_or(Error::InvalidDevice)?;
        self.touched = Some(ordinal);
        Ok(&mut self.devices[ordinal])
    }

    /// The device whose context is current.
    pub fn current(&mut self) -> Result<&mut Device, Error> {
        self.device_count()?;
        let device = self.device(CURRENT.get().ok_or(Error::InvalidContext)? as i32)?;
        if device.context.references > 0 { Ok(device) } else { Err(Error::InvalidContext) }
    }

    pub fn context(&mut self) -> Result<&mut Context, Error> {
        Ok(&mut self.current()?.context)
    }

    /// The current context, if work may be queued on `stream`.
    pub fn queue(&mut self, stream: Handle) -> Result<&mut Context, Error> {
        let context = self.context()?;
        context.check_stream(stream)?;
        Ok(context)
    }

    pub fn new_handle(&mut self) -> Handle {
        self.next_handle += 1;
        self.next_handle - 1
    }

    pub fn release(&mut self, ordinal: i32) -> Result<(), Error> {
        let context = &mut self.device(ordinal)?.context;
        context.references = context.references.checked_sub(1).ok_or(Error::InvalidContext)?;
        if context.references == 0 {
            *context = Context::default();
            append(&mut self.counters, || format!("total launches={} waits={}", self.launches, self.waits));
        }
        Ok(())
    }

    pub fn allocate(&mut self, len: usize) -> Result<u64, Error> {
        self.allocations += 1;
        let planted = self.settings.fail_allocation == Some(self.allocations);
        self.queue(0)?;
        let device = self.current()?;
        match len {
            0 => Err(Error::InvalidValue),
            _ if planted || len > device.free_memory() => Err(Error::OutOfMemory),
            _ => device.context.memory.allocate(len).ok_or(Error::OutOfMemory),
        }
    }

    /// Counts a wait by the host, and returns any fault that a kernel has made.
    pub fn wait(&mut self, call: &str) -> Result<(), Error> {
        let ordinal = self.current()?.ordinal;
        self.waits += 1;
        append(&mut self.counters, || format!("wait call={call} device={ordinal}"));
        self.context()?.report_fault()
    }

    pub fn launch(&mut self, function: Handle, shape: Shape, stream: Handle, parameters: &[u8]) -> Result<(), Error> {
        let ordinal = self.current()?.ordinal;
        let function = self.queue(stream)?.function(function)?;
        let kernel = function.kernel.clone();
        if !model::accepts(&kernel, &shape, function.max_dynamic_shared_bytes) {
            eprintln!("cuda-standin: kernel {} cannot be launched with {shape:?}", kernel.name);
            return Err(Error::InvalidValue);
        }

        let settings = &self.settings;
        let chosen = |name_part: &Option<String>| name_part.as_ref().is_some_and(|part| kernel.name.contains(part));
        self.launches += 1;
        self.corruptible_launches += u64::from(chosen(&settings.corrupt));
        if settings.fail_launch == Some(self.launches) {
            return Err(Error::OutOfResources);
        }
        let context = &mut self.devices[ordinal].context;
        if settings.fail_after_launch == Some(self.launches) {
            context.fault.get_or_insert(Error::LaunchFailed);
        }

        let mut counters = Counters::default();
        if context.fault.is_none() && !chosen(&settings.skip) {
            let corrupted = chosen(&settings.corrupt) && self.corruptible_launches >= settings.corrupt_from;
            let options = Options {
                checks: settings.checks,
                sampled: chosen(&settings.sample),
                count_traffic: self.counters.is_some(),
                corruption: corrupted.then_some(settings.corruption),
            };
            match machine::run(&kernel, &shape, parameters, &mut context.memory, options) {
                Ok(counted) => counters = counted,
                Err(fault) => {
                    eprintln!("cuda-standin: {}", fault.message);
                    context.fault = Some(fault.error);
                }
            }
        }
        context.modelled_milliseconds +=
            LAUNCH_MILLISECONDS + INSTRUCTION_MILLISECONDS * counters.warp_instructions as f64;
        append(&mut self.counters, || {
            let [grid, block] = [shape.grid, shape.block].map(|[x, y, z]| format!("{x},{y},{z}"));
            let (name, shared) = (&kernel.name, kernel.static_shared_bytes() + shape.dynamic_shared_bytes as usize);
            format!("launch kernel={name} device={ordinal} grid={grid} block={block} shared_bytes={shared} {counters}")
        });
        Ok(())
    }

    /// Logs a call that has just ended.
    pub fn log_call(&mut self, call: &str, result: u32) {
        let touched = self.touched.take();
        append(&mut self.log, || {
            let device = touched.map_or("-".to_owned(), |ordinal| ordinal.to_string());
            let allocated: usize = self.devices.iter().map(|device| device.context.memory.allocated()).sum();
            format!("{call} device={device} result={result} allocated={allocated}")
        });
    }
}

fn open(path: &Path) -> File {
    let file = File::options().create(true).append(true).open(path);
    file.unwrap_or_else(|error| panic!("cannot open {}: {error}", path.display()))
}

/// Adds a line in one write, so that several processes may share the file.
fn append(file: &mut Option<File>, line: impl FnOnce() -> String) {
    if let Some(file) = file
        && let Err(error) = file.write_all((line() + "\n").as_bytes())
    {
        eprintln!("cuda-standin: cannot write a record: {error}");
    }
}
