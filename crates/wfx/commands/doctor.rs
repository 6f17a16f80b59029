use wf_answers::DoctorQuestion;

use crate::context::{Context, Verdict, search_path};
use crate::error::Result;
use crate::pricing::PriceOptions;
use crate::render::doctor;

/// Check that wfx is set up to protect your runs
///
/// Checks the release of Claude Code, whether the plugin or the hook is installed and can run, the settings, when wfx
/// last acted, and the age of the prices. Each problem comes with its fix. Exits with 1 if there is a problem.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx doctor"))]
pub struct Args {
    #[command(flatten)]
    prices: PriceOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let question = DoctorQuestion { search_path: search_path(), ..DoctorQuestion::default() };
        let checkup = context.wfx(Some(&self.prices), None)?.doctor(&question);
        context.render(&checkup, doctor::write)?;
        Ok(checkup.verdict)
    }
}
