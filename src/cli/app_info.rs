//! `starsift app-info`: the file that tells a BOINC client to run this binary.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use quick_xml::escape::escape;
use starsift::boinc;

/// Print the app_info.xml that has a BOINC client run this binary
#[derive(clap::Args)]
#[command(after_help = "Example, in the project's folder:\n  ./starsift app-info --tasks-per-card 2 > app_info.xml")]
pub struct AppInfo {
    /// Which tasks to ask for
    #[arg(long, value_enum, default_value_t)]
    tasks: Tasks,
    /// How many GPU tasks share a card
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=16))]
    tasks_per_card: u32,
    /// How many threads a CPU task uses
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1024))]
    threads: u32,
    /// The project's name for its application
    #[arg(long, value_name = "NAME", default_value = "setiathome_v8")]
    app_name: String,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Tasks {
    #[default]
    Both,
    Cpu,
    Gpu,
}

impl AppInfo {
    pub fn execute(self) -> Result<ExitCode> {
        let binary = std::env::current_exe().context("cannot find this binary's name")?;
        let file = escape(binary.file_name().unwrap_or_default().to_string_lossy());
        let (app, api) = (escape(&self.app_name), boinc::api_version());
        let version = |resources: String| {
            format!(
                "  <app_version>
    <app_name>{app}</app_name>
    <version_num>800</version_num>
    <api_version>{api}</api_version>
    {resources}
    <file_ref>
      <file_name>{file}</file_name>
      <main_program/>
    </file_ref>
  </app_version>
"
            )
        };
        let cpu = (self.tasks != Tasks::Gpu).then(|| version(format!("<avg_ncpus>{}</avg_ncpus>", self.threads)));
        // Rounded down, since shares that add up to over 1 would leave a task out.
        let share = f64::from(1000 / self.tasks_per_card) / 1000.0;
        let gpu = (self.tasks != Tasks::Cpu).then(|| {
            version(format!(
                "<plan_class>cuda</plan_class>
    <avg_ncpus>0.5</avg_ncpus>
    <coproc>
      <type>NVIDIA</type>
      <count>{share}</count>
    </coproc>"
            ))
        });
        let versions: String = cpu.into_iter().chain(gpu).collect();
        writeln!(
            io::stdout(),
            "<app_info>
  <app>
    <name>{app}</name>
  </app>
  <file_info>
    <name>{file}</name>
    <executable/>
  </file_info>
{versions}</app_info>"
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
