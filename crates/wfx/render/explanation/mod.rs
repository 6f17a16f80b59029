//! An explanation as text: the one cause, what follows from it.

mod bytes;
pub mod causes;
pub mod origins;

use wf_diff::explain::{CallRef, Cause, Detail, Followers, LaterChange, Origin};
use wf_diff::{Explanation, Miss, Tally};

pub use origins::{script_edit, value_change};

use super::{Page, Tone, words};

const MOST_LATER_CHANGES: usize = 3;

#[derive(clap::Args, Clone, Copy, Default)]
pub struct ByteOptions {
    /// Show the bytes around a difference in hexadecimal
    #[arg(long)]
    pub hex: bool,
}

/// Such as `call 3 "draft:email"`.
pub fn title(call: &CallRef) -> String {
    format!("call {} \"{}\"", call.index, words::shortened(&call.label, 40))
}

/// Everything between the verdict and the counts.
pub fn write(page: &mut Page, explanation: &Explanation, options: ByteOptions) {
    let (Some(lead), Some(first)) = (explanation.lead(), &explanation.first_miss) else { return };
    if lead.call.index == first.call.index {
        write_miss(page, "First miss", lead, options);
    } else {
        write_miss(page, "Miss that ends reuse", lead, options);
        page.line(format!(
            "  Before it, {} runs live without ending reuse: {}.",
            title(&first.call),
            causes::headline(first)
        ));
    }
    write_followers(page, explanation, lead);
    write_later_changes(page, &explanation.later_changes);
}

/// One miss under a heading: its cause, its bytes and where they came from.
pub fn write_miss(page: &mut Page, heading: &str, miss: &Miss, options: ByteOptions) {
    let place = miss.call.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
    page.gap();
    let headline = format!(" {}{place}: {}", title(&miss.call), causes::headline(miss));
    page.spans([(Tone::Strong, &*format!("{heading}:")), (Tone::Plain, &headline)]);
    match &miss.detail {
        // Bytes that come from a stand-in would tell the reader nothing.
        Detail::Prompt { .. } if quotes_stand_in(miss) => {}
        Detail::Prompt { change, .. } => bytes::write(page, change, options),
        _ => {}
    }
    causes::sentences(miss).iter().for_each(|sentence| page.line(format!("  {sentence}")));
    origins::write(page, miss);
}

fn quotes_stand_in(miss: &Miss) -> bool {
    miss.origins.iter().any(|origin| matches!(origin, Origin::Result { is_stand_in: true, .. }))
}

fn write_followers(page: &mut Page, explanation: &Explanation, lead: &Miss) {
    let Followers { all, unchanged, unreached, .. } = explanation.followers;
    if lead.cause == Cause::NoJournal || all + unreached == 0 {
        return;
    }
    page.gap();
    if all > 0 {
        let of_them = match unchanged {
            0 => String::new(),
            _ if unchanged == all => ", with unchanged input".into(),
            _ => format!(", {unchanged} of them with unchanged input"),
        };
        let (calls, run) = (words::count(all, "finished call"), if all == 1 { "runs" } else { "run" });
        let why = match &explanation.reuse_ended {
            Some(ended) if ended.call.index == lead.call.index => "Nothing is reused after this miss".into(),
            Some(ended) => format!("Nothing is reused after {}, which is new work", title(&ended.call)),
            None => "Later keys are hashed from this one".into(),
        };
        page.line(format!("{why}, so {calls} {run} again too{of_them}."));
    }
    if unreached > 0 {
        let calls = words::count(unreached, "finished call");
        page.line(format!("If the real results lead that far, {calls} further down the script will run again."));
    }
}

pub fn write_later_changes(page: &mut Page, changes: &[LaterChange]) {
    if changes.is_empty() {
        return;
    }
    page.gap();
    page.toned(Tone::Strong, "Changed as well, and would still miss without it:");
    for change in changes.iter().take(MOST_LATER_CHANGES) {
        let place = change.call.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        let alike =
            if change.alike > 0 { format!(", like {} more from that line", change.alike) } else { String::new() };
        page.line(format!(
            "  {}{place}: {}{alike}",
            title(&change.call),
            causes::name(change.cause, change.byte_offset)
        ));
    }
    if changes.len() > MOST_LATER_CHANGES {
        page.line(format!("  and {} more, which --json lists", changes.len() - MOST_LATER_CHANGES));
    }
}

/// Such as `6 cached, 0 paid again, 1 new`.
pub fn counts(tally: &Tally) -> String {
    let retried = if tally.retried > 0 { format!(", {} retried", tally.retried) } else { String::new() };
    let served =
        if tally.served_by_wfx > 0 { format!(", {} served by wfx", tally.served_by_wfx) } else { String::new() };
    format!("{} cached{served}, {} paid again{retried}, {} new", tally.cached, tally.paid_again, tally.new)
}

/// Such as `With args.post as it was`, for the launch in [`Explanation::if_restored`].
pub fn restored_title(explanation: &Explanation) -> Option<String> {
    explanation.if_restored.as_ref()?;
    let names = origins::names(&explanation.lead()?.origins);
    Some(format!("With {names} as before"))
}

/// One paragraph with no commands, for a reader who cannot run any. Empty if nothing misses. Not escaped.
pub fn brief(explanation: &Explanation) -> String {
    let Some(lead) = explanation.lead() else { return String::new() };
    let change = match &lead.detail {
        Detail::Prompt { change, .. } if !quotes_stand_in(lead) => Some(change),
        _ => None,
    };
    let what = change.map(|change| format!(": {}", bytes::summary(change).join(", "))).unwrap_or_default();
    let mut sentences = vec![format!("Reuse ends at {}, {}{what}.", title(&lead.call), causes::headline(lead))];
    sentences.extend(change.and_then(|change| change.lookalike).map(|kind| bytes::lookalike(kind).to_owned()));
    sentences.extend(causes::sentences(lead));
    sentences.extend(lead.origins.iter().take(3).map(|origin| origins::sentences(origin, lead).join(" ")));
    let restored = restored_title(explanation).zip(explanation.if_restored.as_ref());
    sentences.extend(restored.map(|(title, restored)| format!("{title}: {}.", counts(&restored.counts))));
    sentences.join(" ")
}
