//! Why a launch missed the cache.

use serde::{Serialize, Serializer};
use wf_core::CallIndex;
use wf_core::files::RunSelector;
use wf_core::history::Changes;
use wf_core::trace::MissReason;
use wf_diff::Miss;
use wf_diff::explain::CallRef;

use crate::outlook::{Analysis, Asker, Offers};
use crate::{Error, NextLaunch, Outlook, Result, SpendingLimits, Wfx, predict};

/// Which launch to explain. The default is the last of the project's newest run.
#[derive(Clone, Debug, Default)]
pub struct WhyMissQuestion {
    /// The run, and perhaps one of its launches.
    pub run: RunSelector,
    /// If it changes anything, the next launch is explained instead.
    pub next: NextLaunch,
    /// A call to explain besides the first miss.
    pub call: Option<CallIndex>,
}

/// Why a launch missed the cache.
#[derive(Clone, Debug, Serialize)]
pub struct WhyMiss {
    /// The cause, what it cost, and what to do.
    #[serde(flatten)]
    pub outlook: Outlook,
    /// The call that was asked about. It is serialized only if it has a miss of its own.
    #[serde(skip_serializing_if = "has_no_miss", serialize_with = "as_miss")]
    pub call: Option<AskedCall>,
}

/// What there is to say of one call.
#[derive(Clone, Debug)]
pub enum AskedCall {
    /// It did not miss.
    Cached(CallRef),
    /// Its input is as before, and it is live only because reuse had ended.
    AfterReuseEnded {
        /// The call.
        call: CallRef,
        /// The miss that ended reuse.
        ended_at: CallIndex,
    },
    /// It has a cause of its own.
    Missed(Box<Miss>),
}

impl Wfx {
    /// Explains why a launch missed the cache, down to the byte and where it came from.
    pub fn why_miss(&self, question: &WhyMissQuestion) -> Result<WhyMiss> {
        if question.next.is_empty() {
            let run = self.open(&question.run)?;
            let history = self.history(&run, &Changes::default());
            return self.conclude(question, self.analyse_launch(&history, run.launch(question.run.launch)?), None);
        }
        let (run, changes) = self.open_to_resume(&question.run, &question.next)?;
        let history = self.history(&run, &changes);
        let (resume, plan) = predict::resume(&history, &changes)?;
        self.conclude(question, self.analyse_plan(&history, &resume, &plan, SpendingLimits::default()), Some(&changes))
    }

    /// `changes` are those of a launch that has not happened yet.
    fn conclude(
        &self,
        question: &WhyMissQuestion,
        analysis: Analysis<'_>,
        changes: Option<&Changes>,
    ) -> Result<WhyMiss> {
        let call = question.call.map(|index| AskedCall::of(&analysis, index)).transpose()?;
        let run_word = self.word_for(&question.run, analysis.history.run);
        let asker = Asker { run_word, options: question.next.options() };
        let outlook = match changes {
            Some(changes) => self.advise(analysis, &asker, &question.next, changes)?,
            None => analysis.advise_with(&asker, &Offers::default()),
        };
        Ok(WhyMiss { outlook, call })
    }
}

impl AskedCall {
    fn of(analysis: &Analysis<'_>, index: CallIndex) -> Result<Self> {
        let trace = analysis.subject.side.trace;
        let call =
            trace.calls.get(index.offset()).ok_or(Error::NoSuchCall { asked: index, calls: trace.calls.len() })?;
        let is_unchanged = analysis.counterparts.of(index).is_some_and(|it| it.finished && it.identical);
        Ok(match (call.miss(), trace.reuse_ended) {
            (None, _) => Self::Cached(CallRef::of(trace, call)),
            (Some(reason), Some(ended_at))
                if ended_at < index && (is_unchanged || reason == MissReason::ReuseEnded) =>
            {
                Self::AfterReuseEnded { call: CallRef::of(trace, call), ended_at }
            }
            _ => Self::Missed(Box::new(analysis.subject.miss(index))),
        })
    }
}

fn has_no_miss(call: &Option<AskedCall>) -> bool {
    !matches!(call, Some(AskedCall::Missed(_)))
}

fn as_miss<S: Serializer>(call: &Option<AskedCall>, serializer: S) -> Result<S::Ok, S::Error> {
    match call {
        Some(AskedCall::Missed(miss)) => miss.serialize(serializer),
        _ => serializer.serialize_none(),
    }
}
