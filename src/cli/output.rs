//! Where commands put what they make.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use starsift::atomic_file;
use starsift::result::{ResultFile, Sheet};

/// Writes on standard output. A reader that has left, as `head` does, is no failure.
pub fn print(text: impl Display) -> Result<()> {
    match io::stdout().write_all(text.to_string().as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Refuses an output that is one of the inputs, by any name or link.
pub fn protect(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    for input in inputs {
        let input = input.as_ref();
        // Telling files apart opens them, which would block on a named pipe.
        let same = output.is_file() && input.is_file() && same_file::is_same_file(output, input).unwrap_or(false);
        ensure!(
            !same,
            "{} would replace its own input, {}; name another file with -o",
            output.display(),
            input.display()
        );
    }
    Ok(())
}

/// Writes a file atomically, and says so.
pub fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    atomic_file::write(path, bytes)?;
    say!("Wrote {}", path.display());
    Ok(())
}

/// Reads a result. An error names the file.
pub fn read_result(path: &Path) -> Result<ResultFile> {
    ResultFile::read(path).with_context(|| path.display().to_string())
}

/// Whether a file's name has this ending, in either case.
pub fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending))
}

/// The forms in which signals are exported.
#[derive(Clone, Copy)]
pub enum Format {
    Csv,
    Json,
}

impl Format {
    /// The format that a file's ending asks for.
    pub fn of(path: &Path) -> Option<Self> {
        [("csv", Self::Csv), ("json", Self::Json)].into_iter().find(|(ending, _)| ends_in(path, ending)).map(|it| it.1)
    }

    pub fn encode(self, sheet: &Sheet) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Csv => sheet.to_csv()?,
            Self::Json => sheet.to_json().into_bytes(),
        })
    }
}
