//! `init_data.xml`: what the client tells a task at each start. Only the fields that are needed are kept.

use std::time::Duration;

use memchr::memmem;

use super::BoincError;
use crate::xml::Element;

/// The largest file that is read. Real ones are under 64 KiB.
pub(super) const MAX_BYTES: usize = 1 << 20;

/// What the client has set aside for the task.
#[derive(Debug, Clone, PartialEq)]
pub enum Processor {
    /// The file does not say, as old clients' did not. They give a GPU task `--device N`.
    Unstated,
    Cpu,
    Gpu {
        is_nvidia: bool,
        /// The driver's number for the card.
        device: usize,
        /// The share of the card, above 0 and up to 1.
        share: f64,
    },
}

/// The fields of `init_data.xml` that an application needs.
#[derive(Debug, Clone, PartialEq)]
pub struct InitData {
    pub processor: Processor,
    /// The cores budgeted, which can be below 1.
    pub cores: f64,
    /// The least time between checkpoints, where the client gives one.
    pub checkpoint_period: Option<Duration>,
    /// The CPU time of earlier starts, up to their last checkpoint.
    pub earlier_cpu_time: Duration,
    /// The client's process, or 0.
    pub client_pid: u32,
    /// On Unix, the key of a System V segment, -1 for a mapped file, or 0 for neither.
    pub shm_key: i32,
    /// On Windows, the name of the shared memory.
    pub comm_obj_name: String,
}

impl InitData {
    pub fn parse(bytes: &[u8]) -> Result<Self, BoincError> {
        let refuse = |problem: &str| BoincError::InitData(problem.to_owned());
        if bytes.len() > MAX_BYTES {
            return Err(refuse(&format!("is over {} MiB", MAX_BYTES >> 20)));
        }
        // Projects fill these two with any text they like.
        let bytes = without(&without(bytes, "project_preferences"), "app_preferences");
        let root = Element::parse(&bytes).map_err(|_| refuse("is garbled or cut short"))?;
        let fields = root.find("app_init_data").ok_or_else(|| refuse("has no <app_init_data>"))?;
        let number = |name: &str| match fields.text_at(name) {
            "" => Ok(None),
            text => match text.parse::<f64>() {
                Ok(number) if number.is_finite() => Ok(Some(number)),
                _ => Err(refuse(&format!("has no number in <{name}>"))),
            },
        };
        let seconds = |name: &str| Ok(number(name)?.filter(|seconds| *seconds > 0.0).map(bounded_duration));

        let gpu_type = fields.text_at("gpu_type");
        let processor = match number("gpu_device_num")? {
            None => Processor::Unstated,
            Some(..0.0) => Processor::Cpu,
            Some(_) if gpu_type.is_empty() => Processor::Cpu,
            Some(device) => Processor::Gpu {
                is_nvidia: ["NVIDIA", "CUDA"].contains(&gpu_type),
                device: device as usize,
                share: number("gpu_usage")?.filter(|share| *share > 0.0).map_or(1.0, |share| share.min(1.0)),
            },
        };
        Ok(Self {
            processor,
            cores: number("ncpus")?.unwrap_or(1.0),
            checkpoint_period: seconds("checkpoint_period")?,
            earlier_cpu_time: seconds("wu_cpu_time")?.unwrap_or_default(),
            client_pid: number("client_pid")?.unwrap_or(0.0) as u32,
            shm_key: number("shm_key")?.unwrap_or(0.0) as i64 as i32,
            comm_obj_name: fields.text_at("comm_obj_name").to_owned(),
        })
    }
}

/// At most some thirty years, so that adding to it cannot overflow.
fn bounded_duration(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.min(1e9))
}

/// The text less the element with this name.
fn without(bytes: &[u8], name: &str) -> Vec<u8> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    match (memmem::find(bytes, open.as_bytes()), memmem::rfind(bytes, close.as_bytes())) {
        (Some(start), Some(end)) if start < end => [&bytes[..start], &bytes[end + close.len()..]].concat(),
        _ => bytes.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(fields: &str) -> InitData {
        InitData::parse(format!("<app_init_data>\n{fields}\n</app_init_data>\n").as_bytes()).unwrap()
    }

    #[test]
    fn reads_its_own_fields_and_not_a_projects() {
        let data = parse(
            "<project_preferences><ncpus>9</ncpus><br>1 < 2</project_preferences><host_info><ncpus>8</ncpus></host_info>
             <ncpus>0.500000</ncpus><shm_key>-559038737</shm_key><checkpoint_period>0.000000</checkpoint_period>
             <gpu_type>NVIDIA</gpu_type><gpu_device_num>1.000000</gpu_device_num><gpu_usage>0.333000</gpu_usage>",
        );
        assert_eq!(data.processor, Processor::Gpu { is_nvidia: true, device: 1, share: 0.333 });
        assert_eq!((data.cores, data.shm_key, data.checkpoint_period), (0.5, -559038737, None));
    }

    #[test]
    fn tells_a_cpu_task_from_an_old_clients() {
        assert_eq!(parse("<gpu_type></gpu_type><gpu_device_num>-1</gpu_device_num>").processor, Processor::Cpu);
        assert_eq!(parse("").processor, Processor::Unstated);
    }
}
