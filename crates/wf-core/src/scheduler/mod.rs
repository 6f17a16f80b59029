//! The client's side of a launch: what becomes of each call that a script makes, and in which order. It runs no
//! JavaScript. [`engine`](crate::engine) joins it to the sandbox, and exports what is public here.

mod agent;
mod cache;
mod chains;
mod host;
mod known_calls;
mod queue;
mod rewriter;
mod schedule;
mod waits;
mod workflows;

pub use agent::{Agent, News, Reply};
pub use cache::{Cache, Hit, JournalCache, Lookup, NoCache, args_as_received};
pub(crate) use host::{Host, Parts, Request, Setup};
pub use known_calls::KnownCalls;
pub(crate) use queue::Ticket;
pub use rewriter::{Rewrite, Rewriter};
pub use schedule::{Moment, Schedule, Seeded, Task, VirtualTime};
pub(crate) use waits::WaitsId;
pub use workflows::{ChildRef, NoWorkflows, WorkflowFiles, Workflows};
