//! Reads Claude Code workflow runs and replays their scripts key for key.
//!
//! Everything is a function of a [`Trace`]: the calls that a script makes, with their keys and outcomes.
//!
//! | Module | Job |
//! |---|---|
//! | [`files`] | Finding runs, and reading journals, records, transcripts and conversations |
//! | [`run`] | One [`Run`] and its [`Launch`]es, put together from those files |
//! | [`usage`] | [`Tokens`] by class, and the [`Usage`] of one agent |
//! | [`models`] | Which model a call will run on |
//! | [`rules`] | What differs between client releases |
//! | [`key`] | The cache's keys, and the position-free [`Identity`] of a call |
//! | [`script`] | Parsing a [`Script`], and what the client refuses |
//! | [`engine`] | Running a script against a cache, an agent and a schedule |
//! | [`history`] | The trace of each past launch, and the prediction of the next |
//! | [`save`] | Writing a file whole or not at all |
//! | [`simulation`] | The times of a launch, as recorded and with other limits on concurrency |
//!
//! ```
//! use wf_core::engine::{Engine, NoCache, Stub, VirtualTime};
//! use wf_core::{Rules, Script};
//!
//! let script = Script::new(
//!     "export const meta = { name: 'demo', description: 'Two calls' }
//!      return await agent(`Polish ${await agent('Draft a haiku.')}`)",
//! );
//! let trace = Engine::new(Rules::newest()).run(&script, None, &mut NoCache, &mut Stub::new(7), &mut VirtualTime);
//! assert_eq!(trace.calls.len(), 2);
//! assert_eq!(trace.calls[1].prev, trace.calls[0].key.into());
//! ```

pub mod engine;
mod error;
#[warn(missing_docs)]
pub mod files;
pub mod history;
mod ids;
mod journaling;
mod json;
pub mod key;
mod limits;
pub mod matching;
pub mod models;
mod restringify;
pub mod rules;
#[warn(missing_docs)]
pub mod run;
mod sandbox;
#[warn(missing_docs)]
pub mod save;
mod scheduler;
pub mod script;
pub mod simulation;
pub mod trace;
pub mod usage;

pub use error::{Error, Result};
pub use history::History;
pub use ids::{AgentId, CallIndex, LaunchNumber, Millis, RunId, SessionId};
pub use journaling::JournalWriter;
pub use json::{Json, Text};
pub use key::{Identity, Key, Options};
pub use limits::{Abort, Limits, Overruns, Watchdog};
pub use rules::{ClientVersion, Rules};
pub use run::{Junk, Launch, Run};
pub use script::Script;
pub use trace::{Call, Outcome, Trace};
pub use usage::{Tokens, Usage};
