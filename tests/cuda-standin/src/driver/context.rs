//! A device's primary context, and everything that lives in it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::model::{self, DEFAULT_SHARED_BYTES, Model};
use crate::error::Error;
use crate::machine::GlobalMemory;
use crate::ptx::{Kernel, Module};

/// What the caller holds in place of a stream, event, module or function.
pub type Handle = usize;

/// Handles below this one name the default streams.
pub const FIRST_HANDLE: Handle = 3;

pub struct Function {
    pub kernel: Arc<Kernel>,
    pub module: Handle,
    pub max_dynamic_shared_bytes: usize,
}

pub struct Event {
    pub timed: bool,
    pub recorded_at: Option<f64>,
}

#[derive(Default)]
pub struct Context {
    pub references: usize,
    /// The fault that has made this context useless.
    pub fault: Option<Error>,
    /// Whether a wait has yet returned that fault.
    pub fault_reported: bool,
    pub modelled_milliseconds: f64,
    pub memory: GlobalMemory,
    pub streams: HashSet<Handle>,
    pub events: HashMap<Handle, Event>,
    pub modules: HashMap<Handle, Module>,
    pub functions: HashMap<Handle, Function>,
}

impl Context {
    /// Returns a kernel's fault, as a call that waits for the device does.
    pub fn report_fault(&mut self) -> Result<(), Error> {
        self.fault_reported = self.fault.is_some();
        self.fault.map_or(Ok(()), Err)
    }

    /// Checks that work may be queued on `stream`.
    pub fn check_stream(&self, stream: Handle) -> Result<(), Error> {
        match self.fault {
            Some(error) if self.fault_reported => Err(error),
            _ if stream < FIRST_HANDLE || self.streams.contains(&stream) => Ok(()),
            _ => Err(Error::InvalidHandle),
        }
    }

    pub fn event(&mut self, event: Handle) -> Result<&mut Event, Error> {
        self.events.get_mut(&event).ok_or(Error::InvalidHandle)
    }

    pub fn function(&mut self, function: Handle) -> Result<&mut Function, Error> {
        self.functions.get_mut(&function).ok_or(Error::InvalidHandle)
    }

    pub fn load_module(&mut self, handle: Handle, text: &str) -> Result<(), Error> {
        let refuse = |reason: String| {
            eprintln!("cuda-standin: {reason}");
            Error::InvalidPtx
        };
        let module = Module::load(text, &mut self.memory).map_err(refuse)?;
        if let Some(kernel) = module.kernels.iter().find(|kernel| kernel.static_shared_bytes() > DEFAULT_SHARED_BYTES) {
            let reason = format!("kernel {} has too much static shared memory", kernel.name);
            module.unload(&mut self.memory);
            return Err(refuse(reason));
        }
        self.modules.insert(handle, module);
        Ok(())
    }

    pub fn unload_module(&mut self, module: Handle) -> Result<(), Error> {
        self.modules.remove(&module).ok_or(Error::InvalidHandle)?.unload(&mut self.memory);
        self.functions.retain(|_, function| function.module != module);
        Ok(())
    }

    /// The handle of a kernel, which is `unused` unless it has been asked for before.
    pub fn find_function(&mut self, module: Handle, name: &str, unused: Handle) -> Result<Handle, Error> {
        let kernels = &self.modules.get(&module).ok_or(Error::InvalidHandle)?.kernels;
        let kernel = kernels.iter().find(|kernel| kernel.name == name).ok_or(Error::NotFound)?.clone();
        if let Some((&known, _)) = self.functions.iter().find(|(_, function)| Arc::ptr_eq(&function.kernel, &kernel)) {
            return Ok(known);
        }
        let max_dynamic_shared_bytes = DEFAULT_SHARED_BYTES - kernel.static_shared_bytes();
        self.functions.insert(unused, Function { kernel, module, max_dynamic_shared_bytes });
        Ok(unused)
    }
}

const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
const PREFERRED_CARVEOUT: u32 = 9;

impl Function {
    /// The value of a `CUfunction_attribute`. Only an assembler could tell the registers, so they are a token 32.
    pub fn attribute(&self, attribute: u32, model: &Model) -> Result<i32, Error> {
        Ok(match attribute {
            0 => model::max_threads(&self.kernel) as i32,
            1 => self.kernel.static_shared_bytes() as i32,
            2 | 7 => 0, // constant memory, cache mode
            3 => self.kernel.local_bytes as i32,
            4 => 32, // registers
            5 => 50, // PTX target
            6 => 10 * model.capability.0 + model.capability.1,
            MAX_DYNAMIC_SHARED_BYTES => self.max_dynamic_shared_bytes as i32,
            PREFERRED_CARVEOUT => -1,
            _ => return Err(Error::InvalidValue),
        })
    }

    pub fn set_attribute(&mut self, attribute: u32, value: i32, model: &Model) -> Result<(), Error> {
        let room = (model.max_shared_bytes - self.kernel.static_shared_bytes()) as i32;
        match attribute {
            MAX_DYNAMIC_SHARED_BYTES if (0..=room).contains(&value) => self.max_dynamic_shared_bytes = value as usize,
            PREFERRED_CARVEOUT if (-1..=100).contains(&value) => {}
            _ => return Err(Error::InvalidValue),
        }
        Ok(())
    }
}
