//! What counts as too much for a launch.

use wf_cost::{Cost, Usd};

use crate::money;

/// The most that a launch's estimate may come to. The default sets none.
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
