//! List prices by model: the built-in list, and a user's file on top of it.

mod file;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wf_core::Usage;
use wf_core::models::{plain_id, region_in};
use wf_core::usage::{Batch, Region, Speed};

pub use file::PriceError;
use file::{Decimal, Entry, PriceFile};

use crate::{Cost, Usd};

/// What tokens cost. It remembers which models it has priced, for [`Self::remarks`]; clones share that memory.
#[derive(Clone, Debug)]
pub struct Prices {
    /// The day on which they held: that of the user's file, if there is one.
    pub as_of: Option<String>,
    /// Where they were published.
    pub sources: Vec<String>,
    fast_multiplier: Decimal,
    regional_multiplier: Decimal,
    government_multiplier: Decimal,
    /// The user's, which win, then the built-in ones.
    entries: Vec<Entry>,
    users_entries: usize,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Debug, Default)]
struct Seen {
    models: BTreeMap<Arc<str>, Option<Match>>,
    has_unknown_region: bool,
}

/// A model's place in the list.
#[derive(Clone, Copy, Debug)]
struct Match {
    entry: usize,
    /// `None` if the model costs the same everywhere.
    regional_multiplier: Option<Decimal>,
}

/// Something to know about the dollars that a [`Prices`] has given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PriceRemark {
    /// Entries of the user's file priced nothing.
    UnusedEntries {
        /// The first id of each.
        entries: Vec<String>,
        /// The models that kept the built-in price.
        built_in: Vec<String>,
    },
    /// Requests to a cloud were priced as global, and cost more if their endpoint was regional.
    UnknownRegion,
}

impl Prices {
    /// The list that ships with wfx.
    pub fn builtin() -> Self {
        const TESTED: &str = "a test reads it";
        let file: PriceFile = serde_json::from_str(include_str!("../../prices.json")).expect(TESTED);
        Self {
            as_of: file.as_of,
            sources: file.sources,
            fast_multiplier: file.fast_multiplier.expect(TESTED),
            regional_multiplier: file.regional_multiplier.expect(TESTED),
            government_multiplier: file.government_multiplier.expect(TESTED),
            entries: file.models,
            users_entries: 0,
            seen: Arc::default(),
        }
    }

    /// The file's prices, and the built-in ones for models that it leaves out.
    pub fn read(path: &Path) -> Result<Self, PriceError> {
        Self::parse(&wf_core::files::read_text(path)?, path)
    }

    fn parse(text: &str, path: &Path) -> Result<Self, PriceError> {
        let (file, builtin) = (PriceFile::parse(text, path)?, Self::builtin());
        Ok(Self {
            as_of: file.as_of,
            sources: file.sources,
            fast_multiplier: file.fast_multiplier.unwrap_or(builtin.fast_multiplier),
            regional_multiplier: file.regional_multiplier.unwrap_or(builtin.regional_multiplier),
            government_multiplier: file.government_multiplier.unwrap_or(builtin.government_multiplier),
            users_entries: file.models.len(),
            entries: [file.models, builtin.entries].concat(),
            seen: builtin.seen,
        })
    }

    /// Each request at the price of its own model.
    pub fn cost(&self, usage: &Usage) -> Cost {
        let batches = usage.batches.iter().map(|batch| self.cost_of_batch(batch));
        Cost { is_lower_bound: usage.is_lower_bound, ..batches.sum() }
    }

    pub(crate) fn cost_of_batch(&self, batch: &Batch) -> Cost {
        let unpriced = Cost { tokens: batch.tokens, unpriced_tokens: batch.tokens.total(), ..Cost::default() };
        let Some(found) = self.find(&batch.model) else { return unpriced };
        let entry = &self.entries[found.entry];
        let rates = [entry.input, entry.output, entry.cache_write_5m, entry.cache_write_1h, entry.cache_read];
        let by_class = batch.tokens.by_class().into_iter().zip(rates);
        let mut usd = Usd(by_class.map(|(tokens, rate)| u128::from(tokens) * u128::from(rate.0)).sum());
        let mut multiply = |by: Decimal| usd = usd.scaled(by.0, Decimal::ONE.0);
        if let Some(long) = entry.long_prompt
            && batch.prompt_over >= long.over_tokens
        {
            multiply(long.multiplier);
        }
        if batch.speed == Speed::Fast {
            multiply(self.fast_multiplier);
        }
        // Stored usage may name its region only in its model's id.
        let region = region_in(&batch.model).unwrap_or(batch.region);
        match (region, found.regional_multiplier) {
            (Region::Global, _) | (_, None) => {}
            (Region::Regional, Some(multiplier)) => multiply(multiplier),
            (Region::Government, Some(_)) => multiply(self.government_multiplier),
            (Region::Unknown, Some(_)) => self.seen().has_unknown_region = true,
        }
        Cost { usd, unpriced_tokens: 0, ..unpriced }
    }

    /// The models in `usage` that no list names.
    pub fn unpriced_models<'a>(&self, usage: &'a Usage) -> impl Iterator<Item = &'a Arc<str>> {
        usage.batches.iter().map(|batch| &batch.model).filter(|model| self.find(model).is_none())
    }

    /// About all that has been priced so far.
    pub fn remarks(&self) -> Vec<PriceRemark> {
        let (seen, mut remarks) = (self.seen(), Vec::new());
        let matches = || seen.models.iter().filter_map(|(model, found)| Some((model, found.as_ref()?.entry)));
        let unused = (0..self.users_entries).filter(|offset| matches().all(|(_, entry)| entry != *offset));
        let entries: Vec<String> = unused.filter_map(|offset| self.entries[offset].ids.first().cloned()).collect();
        if !entries.is_empty() && !seen.models.is_empty() {
            let built_in = matches().filter(|(_, entry)| *entry >= self.users_entries);
            let built_in = built_in.map(|(model, _)| model.to_string()).collect();
            remarks.push(PriceRemark::UnusedEntries { entries, built_in });
        }
        if seen.has_unknown_region {
            remarks.push(PriceRemark::UnknownRegion);
        }
        remarks
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, model: &Arc<str>) -> Option<Match> {
        *self.seen().models.entry(model.clone()).or_insert_with(|| self.search(model))
    }

    fn search(&self, model: &str) -> Option<Match> {
        let (users, builtin) = self.entries.split_at(self.users_entries);
        let listing = |entries: &[Entry], is_it: &dyn Fn(&str) -> bool| {
            entries.iter().position(|entry| entry.ids.iter().any(|id| is_it(id)))
        };
        let plain = plain_id(model);
        let exact = listing(users, &|id| id.eq_ignore_ascii_case(model));
        let usual = listing(builtin, &|id| id == plain).map(|offset| users.len() + offset);
        let entry = exact
            .or_else(|| listing(users, &|id| id.eq_ignore_ascii_case(&plain)))
            .or_else(|| listing(users, &|id| id.replace('.', "-").eq_ignore_ascii_case(&plain)))
            .or(usual)?;
        // A price that the user gives for a regional id is that region's already.
        if exact.is_some() && region_in(model).is_some() {
            return Some(Match { entry, regional_multiplier: None });
        }
        let own = [Some(entry), usual].into_iter().flatten().find_map(|it| self.entries[it].regional_multiplier);
        let multiplier = own.unwrap_or(self.regional_multiplier);
        Some(Match { entry, regional_multiplier: (multiplier != Decimal::ONE).then_some(multiplier) })
    }
}
