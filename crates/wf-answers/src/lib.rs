//! Answers questions about Claude Code workflow runs.
//!
//! Ask a [`Wfx`] one question, and get one owned answer that serializes to the JSON of the `wfx` command. Each answer
//! holds its [`Verdict`], its figures, the [`Caveats`] that limit it and, where there is something to do, [`Remedy`]s.
//!
//! ```
//! use wf_answers::{PlanQuestion, Verdict, Wfx};
//!
//! let demo = concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpus/demo/wide-fan-out");
//! let plan = Wfx::new(demo, format!("{demo}/project")).plan(&PlanQuestion::default())?;
//! assert_eq!(plan.outlook.verdict, Verdict::Finding);
//! assert_eq!(plan.outlook.explanation.counts.paid_again, 37);
//! # Ok::<(), wf_answers::Error>(())
//! ```
//!
//! | Ask | For |
//! |---|---|
//! | [`Wfx::runs`], [`Wfx::show`], [`Wfx::results`], [`Wfx::args`] | What ran, and what it gave |
//! | [`Wfx::plan`], [`Wfx::why_miss`], [`Wfx::diff`], [`Wfx::replay`] | What a launch misses, and why |
//! | [`Wfx::cost`], [`Wfx::cost_of_script`], [`Wfx::cost_of_all`], [`Wfx::backtest`] | What was spent, and what will be |
//! | [`Wfx::salvage`] | A new run that serves every result that is still good |
//! | [`Wfx::guard`] | Whether a launch that is about to start should be stopped |
//! | [`Wfx::overview`], [`Wfx::doctor`] | What to do next in a project, and whether wfx is set up there |
//! | [`Wfx::freeze`] | A run as a regression test for its script |
//! | [`Wfx::report`] | A whole run, launch by launch and call by call |
//! | [`Wfx::check`], [`Wfx::test`] | What would go wrong with a script, and whether it still does what its fixtures hold |
//! | [`Wfx::simulate`] | How long a launch would take with more or fewer agents at once |
//!
//! [`words`] and [`money`] put figures as the answers' own sentences do.

#![warn(missing_docs)]

mod args;
mod args_fault;
mod calls;
mod caveats;
mod check;
mod cost;
mod diff;
mod doctor;
mod error;
mod freeze;
mod guard;
pub mod money;
mod next_launch;
mod outlook;
mod overview;
mod plan;
mod predict;
mod replay;
mod report;
mod runs;
mod salvage;
mod settings;
mod show;
mod simulate;
mod stale;
mod test;
mod under_plugin;
mod verdict;
mod wfx;
mod why_miss;
pub mod words;
mod workflow_call;

pub use args::{ArgsQuestion, LaunchArgs};
pub use args_fault::ArgsFault;
pub use calls::{CallFate, CallRow};
pub use caveats::{Caveat, Caveats, EvidenceCaveat, Unverified};
pub use check::{CheckCaveat, CheckQuestion, CheckedScript, Checks, PricedFinding};
pub use cost::{
    AllCosts, AllCostsQuestion, Backtest, Blame, Breakdown, BreakdownGroup, CallCost, CallCount, CostCaveat,
    CostQuestion, Coverage, Forecast, ForecastCall, ForecastGroup, LaunchCost, ModelForecast, ModelRule, NamedForecast,
    PhaseCost, PhaseForecast, Portion, PriceList, Reason, RepeatedEffects, RunCost, RunCostRow, ScriptCost,
    SpendingLimits,
};
pub use diff::{Diff, DiffQuestion};
pub use doctor::{Checkup, DoctorQuestion, Finding, Health, Topic, can_be_started};
pub use error::{Error, Result};
pub use freeze::{FreezeCaveat, FreezeQuestion, FrozenRun};
pub use guard::{
    Decision, Explained, Fingerprint, HookEntry, Launching, Objection, Repeated, Session, StoredArgs, Swap, Threshold,
    Unfinished,
};
pub use next_launch::{ArgsSource, NextLaunch};
pub use outlook::{Action, Doomed, Flaw, Outlook, PastLaunch, Price, Remedy, RemedyPrice};
pub use overview::{NewestRun, NextStep, Overview};
pub use plan::{Plan, PlanQuestion, PlannedCall, PlannedState};
pub use predict::{Throw, ensure_it_ran};
pub use replay::{ReplayEnding, ReplayQuestion, Replayed};
pub use report::{
    CallMark, CallPlace, CallTimes, EarlierCall, LaneEntry, LaneRow, LaunchEnd, MarkCount, ModelSpend, Payer, Report,
    ReportedCall, ReportedLaunch, ScriptLine,
};
pub use runs::{Progress, RunList, RunRow, RunsQuestion};
pub use salvage::{EVERY_CHANGE, SalvageCaveat, SalvageHint, SalvageQuestion, Salvaged, SalvagedCall, Saving, WayOut};
pub use settings::Settings;
pub use show::{
    ChangedPart, EffectOfDeaths, Gate, LaunchRow, PaidResult, Problem, ProblemKind, Results, Shown, ShownCall,
};
pub use simulate::{
    BarrierRow, Gain, MOST_SLOTS, PathStep, RecordedTimes, Scenario, SimulateQuestion, Simulated, SimulationCaveat,
};
pub use stale::{ResultCaveat, StaleResult};
pub use test::{TestQuestion, TestStatus, Tested, Tests};
pub use under_plugin::{CallUnderPlugin, ServedCalls, UnderPlugin};
pub use verdict::Verdict;
pub use wfx::{RunTitle, Wfx, is_script};
pub use why_miss::{AskedCall, WhyMiss, WhyMissQuestion};
pub use workflow_call::WorkflowCall;
