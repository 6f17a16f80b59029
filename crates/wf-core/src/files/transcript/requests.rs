//! Counts each API request once.
//!
//! One reply spans several rows, not always next to each other. Each repeats the usage, and the early ones
//! hold a placeholder for the output. So rows are grouped by message, and each field's maximum counts.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::row::{Row, Str};
use crate::models::region_in;
use crate::usage::{Region, Speed, Tariff, Tokens, Usage};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct WrittenUsage<'a> {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation: Option<CacheWrites>,
    speed: Option<Str<'a>>,
    inference_geo: Option<Str<'a>>,
    /// The steps that the API took within the request. The last two fields are theirs.
    iterations: Option<Vec<WrittenUsage<'a>>>,
    #[serde(rename = "type")]
    kind: Option<Str<'a>>,
    model: Option<Str<'a>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct CacheWrites {
    ephemeral_5m_input_tokens: Option<u64>,
    ephemeral_1h_input_tokens: Option<u64>,
}

/// Tokens as the API reports them: the writes for an hour are a part of all writes.
#[derive(Clone, Copy, Default)]
struct Counts {
    input: u64,
    output: u64,
    written: u64,
    written_for_an_hour: u64,
    read: u64,
}

impl Counts {
    fn raise_to(&mut self, usage: &WrittenUsage<'_>) {
        let raise = |count: &mut u64, written: Option<u64>| *count = written.unwrap_or(0).max(*count);
        let CacheWrites { ephemeral_5m_input_tokens: short, ephemeral_1h_input_tokens: long } =
            usage.cache_creation.unwrap_or_default();
        raise(&mut self.input, usage.input_tokens);
        raise(&mut self.output, usage.output_tokens);
        raise(&mut self.read, usage.cache_read_input_tokens);
        raise(&mut self.written, usage.cache_creation_input_tokens);
        raise(&mut self.written, Some(short.unwrap_or(0).saturating_add(long.unwrap_or(0))));
        raise(&mut self.written_for_an_hour, long);
    }

    fn tokens(self) -> Tokens {
        Tokens {
            input: self.input,
            output: self.output,
            cache_write_5m: self.written - self.written_for_an_hour,
            cache_write_1h: self.written_for_an_hour,
            cache_read: self.read,
        }
    }

    /// What it wrote because the prompt cache lacked it. `cached` is what the agent's previous request left there.
    fn cold_writes(self, cached: Option<u64>) -> Tokens {
        let written = match cached {
            None if self.written > self.read => self.written,
            Some(cached) if self.read < cached / 2 => self.written.min(cached - self.read),
            _ => 0,
        };
        Self { written, written_for_an_hour: self.written_for_an_hour.min(written), ..Self::default() }.tokens()
    }
}

struct Request {
    model: Arc<str>,
    speed: Speed,
    region: Region,
    counts: Counts,
    /// The steps that are billed each by itself.
    steps: Vec<Step>,
    is_final: bool,
    is_refusal: bool,
    is_first_of_its_agent: bool,
}

struct Step {
    kind: StepKind,
    model: Arc<str>,
    counts: Counts,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StepKind {
    /// The request's totals leave out this kind and the next.
    Advice,
    Compaction,
    /// In a request that fell back: a try by a model that then declined.
    Declined,
    /// A try by the model that it fell back to. The totals repeat these, under either model's name.
    Fallback,
}

#[derive(Default)]
pub struct Requests {
    in_order: Vec<Request>,
    by_id: FxHashMap<Box<str>, usize>,
    has_gap: bool,
    compactions: usize,
    /// How many requests came before the transcript at hand.
    before_this_agent: usize,
}

/// What [`Requests`] add up to.
pub struct Totals {
    pub usage: Usage,
    pub cold_writes: Usage,
    pub has_uncounted_compaction: bool,
}

impl Requests {
    /// Something that may have held usage could not be read.
    pub fn note_gap(&mut self) {
        self.has_gap = true;
    }

    /// The client summarised the conversation, with a request for which it writes no row.
    pub fn note_compaction(&mut self) {
        self.compactions += 1;
    }

    pub fn begin_transcript(&mut self) {
        self.before_this_agent = self.in_order.len();
    }

    pub fn take(&mut self, row: &Row<'_>) {
        let model = text(&row.message.model);
        // The client makes these up, for errors and the like.
        if model == "<synthetic>" || row.is_served() {
            return;
        }
        let request = self.request(row.message.id.as_ref().or(row.request_id.as_ref()), model);
        let Some(usage) = &row.message.usage else { return };
        request.is_final |= row.message.stop_reason.is_some();
        request.is_refusal |= text(&row.message.stop_reason) == "refusal";
        request.counts.raise_to(usage);
        if text(&usage.speed) == "fast" {
            request.speed = Speed::Fast;
        }
        if let Some(region) = region_of(row, usage) {
            request.region = region;
        }
        let steps = usage.iterations.as_deref().unwrap_or_default();
        let fell_back = steps.iter().any(|step| text(&step.kind) == "fallback_message");
        let mut offset = 0;
        for step in steps {
            let (kind, usual_model) = match text(&step.kind) {
                "advisor_message" => (StepKind::Advice, text(&row.advisor_model)),
                "compaction" => (StepKind::Compaction, model),
                "message" if fell_back => (StepKind::Declined, model),
                "fallback_message" => (StepKind::Fallback, model),
                _ => continue,
            };
            if offset == request.steps.len() {
                let model = step.model.as_ref().map_or(usual_model, |model| &model.0).into();
                request.steps.push(Step { kind, model, counts: Counts::default() });
            }
            request.steps[offset].counts.raise_to(step);
            offset += 1;
        }
    }

    /// A row with no id is a request of its own.
    fn request(&mut self, id: Option<&Str<'_>>, model: &str) -> &mut Request {
        let known = id.and_then(|id| self.by_id.get(&*id.0).copied());
        let offset = known.unwrap_or_else(|| {
            let same_model = self.in_order.last().map(|last| &last.model).filter(|last| ***last == *model);
            let model = same_model.cloned().unwrap_or_else(|| model.into());
            self.by_id.extend(id.map(|id| ((*id.0).into(), self.in_order.len())));
            self.in_order.push(Request {
                model,
                speed: Speed::Standard,
                region: Region::Global,
                counts: Counts::default(),
                steps: Vec::new(),
                is_final: false,
                is_refusal: false,
                is_first_of_its_agent: self.in_order.len() == self.before_this_agent,
            });
            self.in_order.len() - 1
        });
        &mut self.in_order[offset]
    }

    pub fn finish(self) -> Totals {
        let steps = self.in_order.iter().flat_map(|request| &request.steps);
        let has_uncounted_compaction =
            self.compactions > steps.filter(|step| step.kind == StepKind::Compaction).count();
        let mut usage = Usage { batches: Vec::new(), is_lower_bound: self.has_gap || has_uncounted_compaction };
        let (mut cold_writes, mut cached) = (Usage::default(), None);
        for request in &self.in_order {
            request.add_to(&mut usage);
            if request.is_first_of_its_agent {
                cached = None;
            }
            let Counts { read, written, .. } = request.counts;
            cold_writes.add_part(request.tariff(), request.counts.tokens(), request.counts.cold_writes(cached));
            cached = Some(read.saturating_add(written));
        }
        Totals { usage, cold_writes, has_uncounted_compaction }
    }
}

impl Request {
    fn tariff(&self) -> Tariff<'_> {
        Tariff { model: &self.model, speed: self.speed, region: self.region }
    }

    fn add_to(&self, usage: &mut Usage) {
        usage.is_lower_bound |= !self.is_final;
        let mut add = |tariff: Tariff<'_>, counts: Counts, was_declined: bool| {
            // A refusal that comes before any output is billed for some causes only, which the API may change.
            if was_declined && counts.output == 0 {
                usage.is_lower_bound = true;
            } else {
                usage.add(tariff, counts.tokens());
            }
        };
        if !self.steps.iter().any(|step| step.kind == StepKind::Fallback) {
            add(self.tariff(), self.counts, self.is_refusal);
        }
        for step in &self.steps {
            let is_a_try = matches!(step.kind, StepKind::Declined | StepKind::Fallback);
            let speed = if is_a_try { self.speed } else { Speed::Standard };
            add(Tariff { model: &step.model, speed, ..self.tariff() }, step.counts, step.kind == StepKind::Declined);
        }
    }
}

fn text<'r>(field: &'r Option<Str<'_>>) -> &'r str {
    field.as_ref().map_or("", |text| &text.0)
}

/// A cloud answers with the plain name of the model, so the name that was asked for counts too.
fn region_of(row: &Row<'_>, usage: &WrittenUsage<'_>) -> Option<Region> {
    if text(&usage.inference_geo) == "us" {
        return Some(Region::Regional);
    }
    let is_from_a_cloud = ["msg_bdrk_", "msg_vrtx_"].iter().any(|start| text(&row.message.id).starts_with(start));
    let named = region_in(text(&row.message.model)).or_else(|| region_in(text(&row.requested_model)));
    named.or(is_from_a_cloud.then_some(Region::Unknown))
}
