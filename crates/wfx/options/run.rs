//! `RUN`: which run and launch a command is about.

use wf_core::files::RunSelector;

#[derive(clap::Args)]
pub struct RunArg {
    /// A run's id, a unique prefix of it, `latest`, or the path of its folder, journal or record. RUN@N is its Nth launch
    #[arg(value_name = "RUN", default_value = "latest")]
    pub selector: RunSelector,
}
