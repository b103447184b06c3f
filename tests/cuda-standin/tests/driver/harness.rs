//! Runs a test in a child process that loads the stand-in, and wraps snippets of PTX into kernels.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, thread};

use cuda_standin::Report;
use cudarc::driver::{CudaContext, DriverError, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

const FOLDER_VARIABLE: &str = "STANDIN_TEST_FOLDER";

/// Runs `body` in a copy of the calling test, whose standard error must contain each of `messages`.
pub fn with_standin(settings: &[(&str, &str)], messages: &[&str], body: impl FnOnce()) {
    if env::var_os(FOLDER_VARIABLE).is_some() {
        return body();
    }
    let folder = tempfile::tempdir().unwrap();
    cuda_standin::install(folder.path()).unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
        .envs(["LD_LIBRARY_PATH", FOLDER_VARIABLE].map(|name| (name, folder.path())))
        .envs(["LOG", "COUNTERS"].map(|name| (format!("CUDA_STANDIN_{name}"), folder.path().join(name))))
        .envs(settings.iter().map(|(name, value)| (format!("CUDA_STANDIN_{name}"), value)))
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && folder.path().join("LOG").exists(), "{stderr}");
    for message in messages {
        assert!(stderr.contains(message), "no `{message}` in: {stderr}");
    }
}

fn record(name: &str) -> PathBuf {
    PathBuf::from(env::var_os(FOLDER_VARIABLE).unwrap()).join(name)
}

pub fn log() -> String {
    fs::read_to_string(record("LOG")).unwrap()
}

pub fn report() -> Report {
    Report::read(&record("COUNTERS")).unwrap()
}

pub fn code(error: DriverError) -> u32 {
    error.0 as u32
}

/// A kernel around `body`, in which `%index` is the thread, and `%own` and `%slot` address its word of `%words` and of
/// the shared array `tile`. The kernel's first 64 words start as 0, 1, 2 and so on, and `%blank` is uninitialised.
pub fn kernel(body: &str) -> Ptx {
    Ptx::from_src(format!(
        ".version 8.0
        .target sm_50
        .address_size 64
        .const .align 4 .b8 table[8] = {{1, 0, 0, 0, 254, 255}};
        .extern .shared .align 16 .b8 dynamic[];
        .visible .entry probe(.param .u64 words, .param .u64 blank) .maxntid 128, 1, 1 {{
            .reg .b32 %index, %slot, %r<8>; .reg .b64 %words, %blank, %own, %rd<4>; .reg .pred %p<4>;
            .shared .align 16 .b8 tile[256];
            ld.param.u64 %words, [words]; ld.param.u64 %blank, [blank];
            mov.u32 %index, %tid.x; mad.wide.u32 %own, %index, 4, %words;
            mov.u32 %slot, tile; mad.lo.s32 %slot, %index, 4, %slot;
            {body}
            ret;
        }}"
    ))
}

pub fn shape(blocks: u32, threads: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 }
}

#[derive(Debug, PartialEq)]
pub enum Failure {
    Load(u32),
    Launch(u32),
    Wait(u32),
}

/// Runs a snippet in a fresh context on device 1, and returns the words.
pub fn launch(body: &str, shape: LaunchConfig) -> Result<Vec<u32>, Failure> {
    let context = CudaContext::new(1).unwrap();
    let stream = context.new_stream().unwrap();
    let module = context.load_module(kernel(body)).map_err(code).map_err(Failure::Load)?;
    let function = module.load_function("probe").unwrap();
    let mut words = stream.clone_htod(&Vec::from_iter(0..64u32)).unwrap();
    // SAFETY: the host never reads it, and the stand-in refuses a kernel's reads.
    let mut blank = unsafe { stream.alloc::<u32>(32) }.unwrap();
    // SAFETY: the arguments match the kernel's, and the stand-in checks every access.
    let launched = unsafe { stream.launch_builder(&function).arg(&mut words).arg(&mut blank).launch(shape) };
    launched.map_err(code).map_err(Failure::Launch)?;
    stream.synchronize().map_err(code).map_err(Failure::Wait)?;
    Ok(stream.clone_dtoh(&words).unwrap())
}

/// Runs a snippet as one block of two warps.
pub fn run(body: &str) -> Result<Vec<u32>, Failure> {
    launch(body, shape(1, 64))
}

pub fn words(word: impl Fn(u32) -> u32) -> Result<Vec<u32>, Failure> {
    Ok((0..64).map(word).collect())
}
