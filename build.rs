//! Turns the kernels' interface into Rust, and refuses PTX that is older than its sources. It never needs nvcc.
//!
//! The constants and structs come from `kernels/interface.h`. Each kernel's argument type and its size come from the
//! PTX itself, so a launch with the wrong arguments does not compile.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=kernels");
    if source_hash()? != fs::read_to_string("kernels/ptx/sources.sha256")?.trim() {
        println!("cargo::error=kernels/ptx is older than the kernels' sources; run kernels/build.sh");
        return Ok(());
    }
    let mut rust = interface(&fs::read_to_string("kernels/interface.h")?)?;
    let mut modules = String::new();
    for path in files("kernels/ptx", &["ptx"])? {
        let entries = entries(&fs::read_to_string(&path)?, &mut rust)?;
        let path = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join(path);
        writeln!(modules, "(concat!(include_str!({path:?}), \"\\0\"), &{entries:?}),")?;
    }
    writeln!(rust, "/// Each module's PTX, with a zero byte at its end, and the symbols of its kernels.")?;
    writeln!(rust, "pub const MODULES: &[(&str, &[&str])] = &[{modules}];")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("kernels.rs"), rust)?)
}

fn files(folder: &str, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| extensions.iter().any(|extension| path.extension() == Some(extension.as_ref())));
    paths.sort();
    Ok(paths)
}

/// The same hash as `kernels/build.sh` takes. It leaves out carriage returns, which a checkout may add.
fn source_hash() -> Result<String> {
    let mut hash = Sha256::new();
    for path in files("kernels", &["cu", "cuh", "h"])? {
        hash.update(fs::read_to_string(path)?.replace('\r', ""));
    }
    Ok(format!("{:x}", hash.finalize()))
}

/// Translates the header a line at a time. Deriving `Pod` fails on a struct with padding.
fn interface(header: &str) -> Result<String> {
    let mut rust = String::new();
    for line in header.lines().map(str::trim) {
        let words: Vec<&str> = line.trim_end_matches(';').split(' ').filter(|word| *word != "const").collect();
        match words[..] {
            ["" | "//" | "///" | "#pragma" | "using", ..] => {}
            ["constexpr", "u32", name, "=", value] => writeln!(rust, "pub const {name}: u32 = {value};")?,
            ["struct", name, "{"] => {
                writeln!(rust, "#[repr(C)] #[derive(Clone, Copy, Debug, Pod, Zeroable)] pub struct {name} {{")?;
            }
            ["}"] => writeln!(rust, "}}")?,
            [kind, name] => writeln!(rust, "pub {name}: {},", rust_type(kind))?,
            _ => return Err(format!("kernels/interface.h: cannot translate `{line}`").into()),
        }
    }
    Ok(rust)
}

fn rust_type(kind: &str) -> String {
    match (kind, kind.strip_suffix('*')) {
        (_, Some(target)) => format!("Address<{}>", rust_type(target)),
        ("float", _) => "f32".to_owned(),
        ("float2", _) => "Complex32".to_owned(),
        _ => kind.to_owned(),
    }
}

/// Adds a type for each kernel of a module, and gives their symbols.
fn entries(ptx: &str, rust: &mut String) -> Result<Vec<String>> {
    let mut symbols = Vec::new();
    for entry in ptx.split(".entry ").skip(1) {
        let Signature { symbol, name, arguments, bytes, threads } = Signature::parse(entry).ok_or_else(|| {
            format!(
                "{} must take one struct of interface.h, and have launch bounds",
                entry.lines().next().unwrap_or("")
            )
        })?;
        let kernel: String = name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        writeln!(
            rust,
            "#[derive(Debug)] pub enum {kernel} {{}}
            impl Kernel for {kernel} {{
                const NAME: &str = {name:?};
                const SYMBOL: &str = {symbol:?};
                const THREADS: usize = {threads};
                type Arguments = {arguments};
            }}
            const _: () = assert!(size_of::<{arguments}>() == {bytes});"
        )?;
        symbols.push(symbol.to_owned());
    }
    Ok(symbols)
}

struct Signature<'a> {
    symbol: &'a str,
    name: &'a str,
    arguments: &'a str,
    bytes: usize,
    threads: usize,
}

impl<'a> Signature<'a> {
    /// Reads `_Z11find_spikes10PeakSearch( .param .align 8 .b8 NAME[64] ) .maxntid 256, 1, 1`.
    fn parse(entry: &'a str) -> Option<Self> {
        let (symbol, rest) = entry.split_once('{')?.0.split_once('(')?;
        let (name, rest_of_symbol) = counted(symbol.strip_prefix("_Z")?)?;
        let (arguments, _) = counted(rest_of_symbol).filter(|(_, others)| others.is_empty())?;
        let number = |after: &str, before: char| rest.split_once(after)?.1.split_once(before)?.0.parse().ok();
        Some(Self { symbol, name, arguments, bytes: number("[", ']')?, threads: number(".maxntid ", ',')? })
    }
}

/// Splits off a name that follows its own length, as in a C++ symbol.
fn counted(text: &str) -> Option<(&str, &str)> {
    let (len, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
    rest.split_at_checked(len.parse().ok()?)
}
