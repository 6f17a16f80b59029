//! Which releases may have made a launch, when no file names its client.

use super::{Changes, History, Inputs, Resume};
use crate::files::journal::{Event, Row};
use crate::{ClientVersion, Launch, Rules, Trace};

impl History<'_> {
    /// The launch's client or, where no file names it, one release for each set of rules that the journal allows.
    /// The likeliest come first.
    pub(super) fn possible_clients(&self, launch: &Launch) -> Vec<ClientVersion> {
        if let Some(client) = launch.client {
            return vec![client];
        }
        let neighbour = self.run.launches.iter().rev().find_map(|other| other.client);
        let (before, own) = (self.run.rows_before(launch), &self.run.journal.rows[launch.rows.clone()]);
        let mut others = ClientVersion::one_per_rule_set();
        if let Some(first) = before.first() {
            // A resume may be by a newer release than the one that began the journal, but seldom is.
            others.sort_by_key(|client| !could_begin_with(&Rules::of(*client), first));
        }
        let all: Vec<_> = self.settings.likely_client.into_iter().chain(neighbour).chain(others).collect();
        let began_journal = before.is_empty() && self.run.journal.damage.is_empty() && !was_upgraded(own);
        let first_row = if began_journal { own.first() } else { None };
        let could_write = |client: &ClientVersion| {
            let rules = Rules::of(*client);
            before.iter().take(1).chain(own).all(|row| is_known_to(&rules, row))
                && first_row.is_none_or(|first| could_begin_with(&rules, first))
        };
        let allowed: Vec<_> = all.iter().copied().filter(could_write).collect();
        if allowed.is_empty() { all } else { allowed }
    }

    /// For a resume whose release is a guess: another that fits the files as well, and how many calls it serves, if
    /// that is not as many as in `plan`.
    pub fn release_that_differs(&self, resume: &Resume, plan: &Trace) -> Option<(ClientVersion, usize)> {
        if !resume.client_is_guess {
            return None;
        }
        let last = self.run.last_launch();
        let mut tried = vec![how_it_serves(resume.inputs.client)];
        for client in self.possible_clients(last) {
            if tried.contains(&how_it_serves(client)) {
                continue;
            }
            tried.push(how_it_serves(client));
            let replay = self.replay(last, &Changes { client: Some(client), ..Changes::default() });
            if !replay.is_ok_and(|replay| replay.keys_are_proven()) {
                continue;
            }
            let other = self.plan_against(self.rows_for(resume), &Inputs { client, ..resume.inputs.clone() });
            if other.counts().cached != plan.counts().cached {
                return Some((client, other.counts().cached));
            }
        }
        None
    }
}

/// Only the rules that decide what a journal serves.
fn how_it_serves(client: ClientVersion) -> Rules {
    let rules = Rules::of(client);
    Rules {
        in_flight_keeps_reuse: rules.in_flight_keeps_reuse,
        lanes: rules.lanes,
        failure_marks_later_calls: rules.failure_marks_later_calls,
        journal_order_delivery: rules.journal_order_delivery,
        ..Rules::default()
    }
}

/// Whether the release is new enough to have written the row.
fn is_known_to(rules: &Rules, row: &Row) -> bool {
    match row.event {
        Event::Launched { input_hash } => rules.launched_row && (input_hash.is_none() || rules.journal_order_delivery),
        Event::Failed { marks_later_calls: true, .. } | Event::Result { follows_failure: true, .. } => {
            rules.failure_marks_later_calls
        }
        Event::Failed { .. } => rules.failed_rows,
        Event::Started { .. } | Event::Result { .. } => true,
    }
}

/// Whether the release is old enough to have begun a journal so.
fn could_begin_with(rules: &Rules, first: &Row) -> bool {
    match first.event {
        Event::Launched { input_hash } => input_hash.is_some() || !rules.journal_order_delivery,
        _ => !rules.launched_row,
    }
}

/// Rows that stand for several launches may be by several releases. Only newer ones write labels.
fn was_upgraded(rows: &[Row]) -> bool {
    let has_label = |row: &Row| matches!(row.event, Event::Started { label: Some(_), .. });
    rows.first().is_some_and(|first| first.key().is_some()) && rows.iter().any(has_label)
}
