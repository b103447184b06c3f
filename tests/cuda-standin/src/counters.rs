//! What launches cost, and the file in which that is reported.

use std::path::Path;
use std::{fmt, fs, io};

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The work that a launch asked for. These count requests, not caches or time, and repeat exactly.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Counters {
            pub(crate) fn scaled(self, times: u64, over: u64) -> Self {
                Self { $($name: (u128::from(self.$name) * u128::from(times) / u128::from(over)) as u64,)* }
            }

            fn parse(line: &str) -> Option<Self> {
                Some(Self { $($name: field(line, stringify!($name))?.parse().ok()?,)* })
            }
        }

        impl fmt::Display for Counters {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(&[$(format!("{}={}", stringify!($name), self.$name)),*].join(" "))
            }
        }

        impl std::iter::Sum for Counters {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self::default(), |sum, part| Self { $($name: sum.$name + part.$name,)* })
            }
        }
    };
}

counters! {
    /// PTX instructions issued, once for each warp or diverged part of one.
    warp_instructions,
    /// Those that compute or convert in double precision.
    f64_instructions,
    /// Bytes that threads loaded from global memory.
    global_load_bytes,
    /// The 32-byte sectors that each such load touched, summed.
    global_load_sectors,
    /// Bytes that threads stored to global memory, atomics included.
    global_store_bytes,
    /// The 32-byte sectors that each such store touched, summed.
    global_store_sectors,
    /// Passes through the banks of shared memory.
    shared_passes,
    /// The passes that the same accesses would take at 128 distinct bytes a pass.
    shared_fewest_passes,
    /// Bytes loaded from and stored to local memory.
    local_bytes,
}

/// One launch in a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub kernel: String,
    pub counters: Counters,
}

/// The contents of the file that `CUDA_STANDIN_COUNTERS` names.
///
/// ```text
/// launch kernel=scale device=0 grid=4,1,1 block=64,1,1 shared_bytes=0 warp_instructions=96 f64_instructions=0 ...
/// wait call=cuStreamSynchronize device=0
/// total launches=1 waits=1
/// ```
///
/// A wait is a call that synchronises, or a copy that makes the host wait. The totals so far are written whenever a
/// context is released.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub launches: Vec<Launch>,
    pub waits: u64,
}

impl Report {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut report = Self::default();
        for line in fs::read_to_string(path)?.lines() {
            if line.starts_with("launch ") {
                let (kernel, counters) = field(line, "kernel")
                    .zip(Counters::parse(line))
                    .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, format!("unreadable line: {line}")))?;
                report.launches.push(Launch { kernel: kernel.to_owned(), counters });
            } else if line.starts_with("wait ") {
                report.waits += 1;
            }
        }
        Ok(report)
    }

    /// The sum over the kernels whose names contain `name_part`.
    pub fn total(&self, name_part: &str) -> Counters {
        self.launches.iter().filter(|launch| launch.kernel.contains(name_part)).map(|launch| launch.counters).sum()
    }
}

fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}
