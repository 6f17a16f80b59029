//! What counts as too much for a launch.

use wf_core::trace::Ending;
use wf_core::{Json, Trace};
use wf_cost::{Cost, Usd};

use super::CallCount;
use crate::money;

/// The most that a launch's estimate may come to. The default sets none.
///
/// Where results decide the number of calls, a limit is held against the most, and fails if that is not known.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpendingLimits {
    /// In tokens.
    pub max_tokens: Option<u64>,
    /// In dollars. An estimate with tokens that have no price fails it.
    pub max_usd: Option<Usd>,
}

impl SpendingLimits {
    pub(crate) fn are_set(&self) -> bool {
        self.max_tokens.is_some() || self.max_usd.is_some()
    }

    /// Why a launch whose estimate is within the limits may still pass them.
    pub(super) fn doubts(&self, plan: &Trace, count: Option<&CallCount>, made_up_args: Option<&Json>) -> Vec<String> {
        if !self.are_set() {
            return Vec::new();
        }
        if made_up_args.is_some() {
            return vec![
                "the args are made up, so the real launch may pass it; --args and --args-file give them".into(),
            ];
        }
        let Some(count) = count else { return Vec::new() };
        let way_out = count.how_to_assume().map(|how| format!("; {how} gives a size")).unwrap_or_default();
        match (&count.stopped, count.with_most) {
            (Some(why), _) => vec![format!("wfx cannot count the calls, so the launch may pass it: {why}")],
            (None, None) => vec![format!("the number of calls has no bound, so the launch may pass it{way_out}")],
            _ if !matches!(plan.ending, Ending::Returned(_)) => vec![format!(
                "wfx cannot count the calls, so the launch may pass it: stand-in results end the script early{way_out}"
            )],
            (None, Some(most)) => {
                let subject = format!("the launch may make {} calls, and their estimate", most.calls);
                self.breaches(&subject, &most.range.expected).into_iter().map(|breach| breach + &way_out).collect()
            }
        }
    }

    /// How an estimate, which the sentences call `subject`, fails each limit that it fails.
    pub(crate) fn breaches(&self, subject: &str, estimate: &Cost) -> Vec<String> {
        let mut breaches = Vec::new();
        let (tokens, usd) = (estimate.total_tokens(), estimate.usd);
        if let Some(most) = self.max_tokens
            && tokens > most
        {
            breaches.push(format!("{subject} of {tokens} tokens passes --max-tokens {most}"));
        }
        if let Some(most) = self.max_usd {
            if usd > most {
                breaches.push(format!("{subject} of {usd} passes --max-usd {}", most.to_f64()));
            } else if estimate.unpriced_tokens > 0 {
                let unpriced = money::count(estimate.unpriced_tokens);
                breaches.push(format!("{unpriced} tokens have no price, so --max-usd may be passed"));
            }
        }
        breaches
    }
}
