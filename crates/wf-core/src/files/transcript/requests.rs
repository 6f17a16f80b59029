//! Counts each API request once.
//!
//! One reply spans several rows, not always next to each other. Each repeats the usage, and the early ones
//! hold a placeholder for the output. So rows are grouped by message, and each field's maximum counts.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::row::{Row, Str};
use crate::usage::{Speed, Tokens, Usage};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct WrittenUsage<'a> {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation: Option<CacheWrites>,
    speed: Option<Str<'a>>,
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
}

struct Request {
    model: Arc<str>,
    speed: Speed,
    counts: Counts,
    /// Steps that are billed besides `counts`, each with its model.
    extras: Vec<(Arc<str>, Counts)>,
    is_final: bool,
}

#[derive(Default)]
pub struct Requests {
    in_order: Vec<Request>,
    by_id: FxHashMap<Box<str>, usize>,
    has_gap: bool,
}

impl Requests {
    /// Something that may have held usage could not be read.
    pub fn note_gap(&mut self) {
        self.has_gap = true;
    }

    pub fn take(&mut self, row: &Row<'_>) {
        let model = row.message.model.as_ref().map_or("", |model| &model.0);
        // The client makes these up, for errors and the like.
        if model == "<synthetic>" {
            return;
        }
        let request = self.request(row.message.id.as_ref().or(row.request_id.as_ref()), model);
        let Some(usage) = &row.message.usage else { return };
        request.is_final |= row.message.stop_reason.is_some();
        request.counts.raise_to(usage);
        if usage.speed.as_ref().is_some_and(|speed| speed.0 == "fast") {
            request.speed = Speed::Fast;
        }
        // The totals leave out these two kinds of step, and hold all others.
        let extras = usage.iterations.iter().flatten().filter_map(|step| match &*step.kind.as_ref()?.0 {
            "advisor_message" => Some((step, step.model.as_ref().or(row.advisor_model.as_ref()).map_or("", |m| &m.0))),
            "compaction" => Some((step, model)),
            _ => None,
        });
        for (offset, (step, model)) in extras.enumerate() {
            if offset == request.extras.len() {
                request.extras.push((model.into(), Counts::default()));
            }
            request.extras[offset].1.raise_to(step);
        }
    }

    /// A row with no id is a request of its own.
    fn request(&mut self, id: Option<&Str<'_>>, model: &str) -> &mut Request {
        let known = id.and_then(|id| self.by_id.get(&*id.0).copied());
        let offset = known.unwrap_or_else(|| {
            let same_model = self.in_order.last().map(|last| &last.model).filter(|last| ***last == *model);
            let model = same_model.cloned().unwrap_or_else(|| model.into());
            self.by_id.extend(id.map(|id| ((*id.0).into(), self.in_order.len())));
            let (speed, counts) = (Speed::Standard, Counts::default());
            self.in_order.push(Request { model, speed, counts, extras: Vec::new(), is_final: false });
            self.in_order.len() - 1
        });
        &mut self.in_order[offset]
    }

    pub fn finish(self) -> Usage {
        let mut usage = Usage { batches: Vec::new(), is_lower_bound: self.has_gap };
        for request in self.in_order {
            usage.is_lower_bound |= !request.is_final;
            usage.add_request(&request.model, request.speed, request.counts.tokens());
            for (model, counts) in request.extras {
                usage.add_request(&model, Speed::Standard, counts.tokens());
            }
        }
        usage
    }
}
