//! Whether wfx is set up to do its job here.
//!
//! | File | Job |
//! |---|---|
//! | `finding` | Each thing that can be found, with its sentence and its fix |
//! | `installation` | What Claude Code's settings say of the plugin and the hook |

mod finding;
mod installation;

use std::path::PathBuf;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;
use wf_core::ClientVersion;
use wf_core::files::setup;
use wf_live::Notes;

pub use finding::{Finding, Health, Topic};
pub use installation::can_be_started;

use crate::{Settings, Verdict, Wfx};
use installation::Installation;

/// Prices older than this have probably missed a model or a change.
const PRICES_GOOD_FOR_DAYS: i32 = 120;

/// What a checkup needs to know of this machine.
#[derive(Clone, Debug)]
pub struct DoctorQuestion {
    /// The folders of `PATH`, in which Claude Code would look for `wfx`.
    pub search_path: Vec<PathBuf>,
    /// The organisation's settings file.
    pub managed_settings: PathBuf,
}

impl Default for DoctorQuestion {
    fn default() -> Self {
        Self { search_path: Vec::new(), managed_settings: setup::MANAGED_SETTINGS.into() }
    }
}

/// Whether wfx is set up to do its job here.
#[derive(Clone, Debug, Serialize)]
pub struct Checkup {
    /// A finding if any check found a problem.
    pub verdict: Verdict,
    /// In the order of [`Topic`].
    pub checks: Vec<Finding>,
}

impl Wfx {
    /// Checks the client's release, the plugin and the hook, the settings and the prices. It starts no program.
    pub fn doctor(&self, question: &DoctorQuestion) -> Checkup {
        let client = setup::last_client(&self.store.config_dir);
        let installation = Installation::read(&self.store, question);
        let settings = Settings::read(&self.store);
        let last_sign = Notes::new(&self.store.config_dir).last_sign();

        let mut checks = vec![client_finding(client)];
        checks.extend(installation.findings(client));
        match settings {
            Ok(settings) => {
                let has_limit =
                    settings.max_usd.is_some() || settings.max_calls.is_some() || settings.max_window_percent.is_some();
                let of_project = settings.files.iter().find(|file| file.parent() != Some(&self.store.config_dir));
                checks.extend(installation.for_teammates(of_project));
                checks.push(Finding::SettingsValid { files: settings.files });
                if has_limit && !installation.can_pause_a_launch(client) {
                    checks.push(Finding::LimitsNotKept);
                }
            }
            Err(error) => checks.push(Finding::SettingsInvalid { why: error.to_string() }),
        }
        checks.push(match last_sign {
            None => Finding::NeverActed,
            Some(sign) => {
                let ago = wf_core::Millis::between(sign.at, self.now);
                match sign.failure {
                    Some(why) => Finding::LastFailed { ago, why },
                    None => Finding::LastActed { ago, run: sign.run },
                }
            }
        });
        checks.push(self.prices_finding());
        checks.sort_by_key(Finding::topic);
        Checkup { verdict: Verdict::finding_if(checks.iter().any(|it| it.health() == Health::Problem)), checks }
    }

    fn prices_finding(&self) -> Finding {
        let Some(as_of) = self.prices.as_of.as_ref().and_then(|date| date.parse::<Date>().ok()) else {
            return Finding::PricesUndated;
        };
        let days = (TimeZone::UTC.to_datetime(self.now).date() - as_of).get_days().max(0);
        if days > PRICES_GOOD_FOR_DAYS {
            Finding::PricesOld { as_of, days }
        } else {
            Finding::PricesRecent { as_of, days }
        }
    }
}

fn client_finding(client: Option<ClientVersion>) -> Finding {
    let Some(client) = client else { return Finding::ClientUnknown };
    match client.stand_in() {
        None => Finding::ClientTested(client),
        Some(tested) if tested < client => Finding::ClientNewer { client, tested },
        Some(tested) => Finding::ClientOlder { client, tested },
    }
}
