//! Acts inside a running Claude Code workflow: serves results that are still good, and holds the launch to a limit.
//!
//! The plugin's relay passes each event to a [`Session`], and carries out the [`Order`]s that come back.
//!
//! | Module | Job |
//! |---|---|
//! | `event`, `order` | What passes between the relay and wfx |
//! | `session` | The launches of one Claude Code process |
//! | `launch` | One launch: its calls, serving them, holding them, and its figures |
//! | `follower` | The script, run beside the client |
//! | `question`, `stock`, `reuser` | What a call asks, what was paid for before, and which result fits |
//! | `listing` | Which files the project has, noted as calls start and end |
//! | `limit` | Whether more may be spent |
//! | `foresight` | What a launch will do from here on, and [`foresee`] for one that has not begun |
//! | `progress` | The figures, and a [`Watcher`] that reads them from outside |
//! | `notes` | What is kept on disk |

mod event;
mod follower;
mod foresight;
mod launch;
mod limit;
mod listing;
mod notes;
mod order;
mod progress;
mod question;
mod reuser;
mod session;
mod stock;

use std::path::PathBuf;

pub use event::{EventId, LaunchId, Window};
pub use foresight::{Foreseen, Foresight, Prospect, foresee};
pub use limit::{Ahead, Breach, Limit};
pub use notes::{Notes, Sign};
pub use order::{FirstLaunch, Notice, Order, Reply};
pub use progress::{Progress, Silent, Stale, State, Watcher};
use serde::{Deserialize, Serialize};
pub use session::{Session, Setup};
use wf_cost::Usd;
use wf_reuse::Exempt;

/// The user's settings, as far as they bear on a running launch.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Which launches are served earlier results.
    pub reuse: Reuse,
    /// The most that one launch may spend.
    pub max_usd: Option<Usd>,
    /// The most calls that one launch may pay for.
    pub max_calls: Option<usize>,
    /// How much of any of a subscription's windows may be used.
    pub max_window_percent: Option<f64>,
    /// Patterns of files whose changes make no result stale.
    pub ignore: Vec<String>,
    /// One of them stands for every change, to git's state too.
    pub ignores_everything: bool,
}

impl Policy {
    fn exempt(&self, own_files: Vec<PathBuf>) -> Exempt {
        Exempt { own_files, globs: self.ignore.clone(), everything: self.ignores_everything }
    }
}

/// Which launches the plugin serves earlier results to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reuse {
    /// Resumes, from their own run.
    #[default]
    Resumes,
    /// First launches too, from the project's earlier runs of the same workflow.
    Always,
    /// None.
    Never,
}
