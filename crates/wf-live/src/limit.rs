//! Whether more may be spent.
//!
//! | Before | A launch is held if | And then |
//! |---|---|---|
//! | Any request | `max_usd` is spent, a model has no price under it, or a window is at `max_window_percent` | It pauses |
//! | A paid call | The calls that are certain to come pass `max_calls`, or `max_usd` even at the low estimate | It pauses |
//! | A paid call | With the calls that are running, it is expected to pass `max_usd` | It waits for those |
//! | A paid call | Those to come are expected to pass `max_usd`, and as many run as have finished | It waits too |
//! | A paid call | No limit is set, somebody is there, and the launch is heading past $25 | They are asked, once |

use wf_cost::{Cost, Usd};

use crate::{Policy, Window};

/// With no limit set, a person is asked before a launch heads past this.
const WORTH_A_QUESTION: Usd = Usd::cents(2500);

/// The limits of one launch. An answer to a question changes them for that launch alone.
#[derive(Clone, Debug)]
pub(crate) struct Limits {
    usd: Option<Usd>,
    calls: Option<usize>,
    window_percent: Option<f64>,
    asks_when_dear: bool,
}

/// What a launch has spent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spending<'a> {
    pub spent: Cost,
    pub paid_calls: usize,
    pub windows: &'a [Window],
}

/// What is still to be paid for, as far as the results so far decide it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ahead {
    /// Calls that the script has made and that have not started.
    pub calls: usize,
    /// What their labels share, such as `verify`.
    pub name: Option<String>,
    /// What they are expected to cost.
    pub expected: Usd,
    /// The low end of that estimate.
    pub low: Usd,
    /// What the calls that are running are expected to cost from here on.
    pub running: Usd,
    /// What the calls that the script has not made yet are expected to cost.
    pub later: Usd,
    pub(crate) running_calls: usize,
    /// Of the next call.
    pub(crate) finished_siblings: usize,
}

/// Why a launch is held.
#[derive(Clone, Debug, PartialEq)]
pub struct Breach {
    /// The limit at stake.
    pub limit: Limit,
    /// What the launch has spent.
    pub spent: Usd,
    /// How many calls it has paid for.
    pub paid_calls: usize,
    /// What would come next.
    pub ahead: Ahead,
}

/// The limit that a launch has met.
#[derive(Clone, Debug, PartialEq)]
pub enum Limit {
    /// `max_usd` is spent.
    UsdSpent(Usd),
    /// The calls ahead would pass `max_usd`.
    UsdAhead(Usd),
    /// A model has no price, so nothing shows that `max_usd` holds.
    UsdUnknown(Usd),
    /// The calls ahead would pass `max_calls`.
    Calls(usize),
    /// This window is at `max_window_percent`, the number.
    Window(Window, f64),
    /// None is set, and the launch is heading past this.
    Unset(Usd),
}

/// What a person can choose.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Choice {
    GoOn,
    AllowUsd(Usd),
    AllowCalls(usize),
    Pause,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Admission {
    Go,
    Wait,
    Meets(Limit),
}

impl Limits {
    pub fn new(policy: &Policy, has_person: bool) -> Self {
        let asks_when_dear = has_person && policy.max_usd.is_none() && policy.max_calls.is_none();
        Self { usd: policy.max_usd, calls: policy.max_calls, window_percent: policy.max_window_percent, asks_when_dear }
    }

    /// Whether [`Self::admit_call`] looks at what is ahead.
    pub fn look_ahead(&self) -> bool {
        self.usd.is_some() || self.calls.is_some() || self.asks_when_dear
    }

    pub fn admit_request(&self, now: &Spending<'_>) -> Admission {
        if let Some(most) = self.window_percent
            && let Some(window) = now.windows.iter().find(|window| window.percent_used >= most)
        {
            return Admission::Meets(Limit::Window(window.clone(), most));
        }
        match self.usd {
            Some(most) if now.spent.usd >= most => Admission::Meets(Limit::UsdSpent(most)),
            Some(most) if now.spent.unpriced_tokens > 0 => Admission::Meets(Limit::UsdUnknown(most)),
            _ => Admission::Go,
        }
    }

    /// `ahead` counts this call, which is expected to cost `expected`.
    pub fn admit_call(&self, now: &Spending<'_>, ahead: &Ahead, expected: Usd) -> Admission {
        if let Admission::Meets(limit) = self.admit_request(now) {
            return Admission::Meets(limit);
        }
        if let Some(most) = self.calls
            && now.paid_calls + ahead.calls > most
        {
            return Admission::Meets(Limit::Calls(most));
        }
        let spent = now.spent.usd;
        match self.usd {
            Some(most) if spent + ahead.low > most => Admission::Meets(Limit::UsdAhead(most)),
            // An agent that is cut off at the limit may have to start over, so few are let near it at once.
            Some(most) if ahead.running > Usd::ZERO && spent + ahead.running + expected > most => Admission::Wait,
            // A few calls show what the rest will cost, before most of the money is gone.
            Some(most)
                if spent + ahead.running + ahead.expected > most
                    && ahead.running_calls >= ahead.finished_siblings.max(1) =>
            {
                Admission::Wait
            }
            None if self.asks_when_dear && spent + ahead.total() > WORTH_A_QUESTION => {
                Admission::Meets(Limit::Unset(WORTH_A_QUESTION))
            }
            _ => Admission::Go,
        }
    }

    /// Says whether the launch goes on. An answer that is not understood pauses it.
    pub fn take_answer(&mut self, breach: &Breach, answer: &str) -> bool {
        match (breach.choice_in(answer), &breach.limit) {
            (Choice::Pause, _) => return false,
            (Choice::AllowUsd(most), _) => self.usd = Some(most),
            (Choice::AllowCalls(most), _) => self.calls = Some(most),
            (Choice::GoOn, Limit::Calls(_)) => self.calls = None,
            (Choice::GoOn, Limit::Window(..)) => self.window_percent = None,
            (Choice::GoOn, _) => self.usd = None,
        }
        self.stop_asking();
        true
    }

    pub fn stop_asking(&mut self) {
        self.asks_when_dear = false;
    }
}

impl Ahead {
    /// All that is expected to be spent from here on.
    pub fn total(&self) -> Usd {
        self.running + self.expected + self.later
    }
}

impl Breach {
    /// What the user is offered. The first is the one that a stray Enter picks.
    pub fn options(&self) -> Vec<String> {
        self.choices().into_iter().map(Choice::label).collect()
    }

    /// What the launch is expected to spend in all, and half as much again of what is left, in whole dollars.
    fn enough_usd(&self) -> Usd {
        let needed = self.spent.to_f64() + 1.5 * self.ahead.total().to_f64();
        Usd::cents((needed.floor() as u64 + 1).saturating_mul(100))
    }

    /// The paid calls that are certain.
    fn enough_calls(&self) -> usize {
        self.paid_calls + self.ahead.calls
    }

    fn choices(&self) -> Vec<Choice> {
        match self.limit {
            Limit::UsdUnknown(_) | Limit::Window(..) => vec![Choice::Pause, Choice::GoOn],
            Limit::Calls(_) => vec![Choice::Pause, Choice::AllowCalls(self.enough_calls()), Choice::GoOn],
            _ => vec![Choice::Pause, Choice::AllowUsd(self.enough_usd()), Choice::GoOn],
        }
    }

    fn choice_in(&self, answer: &str) -> Choice {
        if let Some(choice) = self.choices().into_iter().find(|choice| choice.label() == answer) {
            return choice;
        }
        let typed = match self.limit {
            Limit::UsdUnknown(_) | Limit::Window(..) => None,
            Limit::Calls(_) => answer.trim().parse().ok().map(Choice::AllowCalls),
            _ => answer.parse().ok().map(Choice::AllowUsd),
        };
        typed.unwrap_or(Choice::Pause)
    }
}

impl Choice {
    fn label(self) -> String {
        match self {
            Self::Pause => "Pause".into(),
            Self::AllowUsd(most) => format!("Allow up to {most}"),
            Self::AllowCalls(most) => format!("Allow up to {most} calls"),
            Self::GoOn => "Go on without a limit".into(),
        }
    }
}
