//! What the mock's agents say and spend. Both follow from the prompt, so a case can be recorded again.

use serde_json::{Map, Value, json};

use super::wire::Block;
use crate::case::{Fault, Rule};
use crate::{Usage, digest};

/// The script's prompt in an agent's first message, less the frame that newer clients put around it.
pub fn unframed(message: &Value) -> String {
    let content = &message["content"];
    let text = content.as_array().and_then(|blocks| blocks.last()).map_or(content, |block| &block["text"]);
    let text = text.as_str().unwrap_or_default();
    match text.strip_prefix("[Workflow harness").and_then(|framed| framed.split_once("follows:\n")) {
        Some((_, indented)) => {
            indented.split('\n').map_while(|line| line.strip_prefix("  ")).collect::<Vec<_>>().join("\n")
        }
        None => text.to_owned(),
    }
}

/// One reply. A tool call gets a preamble, so that one message spans two rows of the transcript, as real ones do.
pub fn blocks(rule: &Rule, round_trip: usize, schema: Option<&Value>, seed: &str) -> Vec<Block> {
    let call =
        |tool: &str, input: Value| vec![Block::Text("Working.".into()), Block::ToolUse(tool.into(), input.to_string())];
    if let Some(tool) = rule.tools.get(round_trip) {
        return call(&tool.name, tool.input.clone());
    }
    let round_trip = round_trip - rule.tools.len();
    if round_trip < rule.tool_calls {
        return call("Read", json!({ "file_path": format!("notes-{round_trip}.txt") }));
    }
    match (schema, &rule.reply) {
        (Some(schema), reply) if round_trip == rule.tool_calls && rule.fail != Some(Fault::NoStructuredOutput) => {
            call("StructuredOutput", reply.clone().unwrap_or_else(|| instance_of(schema, seed)))
        }
        (_, Some(Value::String(text))) => vec![Block::Text(text.clone())],
        _ => vec![Block::Text(format!("r-{}", &digest(seed)[..8]))],
    }
}

pub fn usage_of(prompt: &str, rule: &Rule) -> serde_json::Result<Usage> {
    let n = number_from(prompt);
    let mut usage = json!(Usage {
        input_tokens: 5 + n % 50,
        cache_creation_input_tokens: 4000 + n % 3000 + prompt.chars().count() as u64 / 4,
        cache_read_input_tokens: 20000 + n % 9000,
        output_tokens: 200 + n % 1500,
    });
    for (kind, count) in &rule.usage {
        usage[kind] = count.clone();
    }
    serde_json::from_value(usage)
}

fn number_from(seed: &str) -> u64 {
    u64::from_str_radix(&digest(seed)[..8], 16).expect("a digest is hex")
}

/// A small value that satisfies `schema`, the same for the same seed.
fn instance_of(schema: &Value, seed: &str) -> Value {
    let n = number_from(seed);
    let properties = schema["properties"].as_object();
    if let Some(constant) = schema.get("const") {
        return constant.clone();
    }
    if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.is_empty()) {
        return choices[n as usize % choices.len()].clone();
    }
    if let Some(choices) = schema.get("anyOf").or(schema.get("oneOf")).filter(|_| properties.is_none()) {
        return instance_of(&choices[0], seed);
    }
    let count = |name: &str, default: usize| schema[name].as_u64().map_or(default, |count| count as usize);
    let kind = schema["type"].as_str().or(schema["type"][0].as_str());
    match kind.unwrap_or(if properties.is_some() { "object" } else { "string" }) {
        "object" => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let names = required.chain(properties.into_iter().flat_map(Map::keys).map(String::as_str));
            names.map(|name| (name, instance_of(&schema["properties"][name], &format!("{seed}.{name}")))).collect()
        }
        "array" => {
            let length = count("minItems", 0).max(2).min(count("maxItems", 99));
            (0..length).map(|index| instance_of(&schema["items"], &format!("{seed}[{index}]"))).collect()
        }
        "number" | "integer" => {
            let lowest = schema["minimum"].as_f64().unwrap_or(0.0);
            let value = (lowest + (n % 10) as f64).min(schema["maximum"].as_f64().unwrap_or(f64::MAX));
            if value.fract() == 0.0 { json!(value as i64) } else { json!(value) }
        }
        "boolean" => n.is_multiple_of(2).into(),
        "null" => Value::Null,
        _ => {
            let mut text =
                format!("s-{:x<width$}", &digest(seed)[..6], width = count("minLength", 0).saturating_sub(2));
            text.truncate(count("maxLength", usize::MAX));
            text.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Corpus;

    #[test]
    fn the_bill_of_a_recorded_launch_follows_from_its_prompts() {
        let scratch = tempfile::tempdir().unwrap();
        let seen = Corpus::unpacked_in(scratch.path()).step("args-unicode", "2.1.358", 1).unwrap().observed;
        let bill: Usage = seen.live_prompts.iter().map(|prompt| usage_of(prompt, &Rule::default()).unwrap()).sum();
        assert_eq!(bill, seen.billed);
    }

    #[test]
    fn an_instance_keeps_to_its_schema() {
        let schema = json!({ "required": ["n"], "properties": {
            "words": { "type": "array", "minItems": 3, "items": { "minLength": 12 } },
            "n": { "type": ["integer", "null"], "minimum": 7, "maximum": 7 },
        } });
        let value = instance_of(&schema, "seed");
        assert_eq!(value["n"], 7);
        assert_eq!(value["words"][2].as_str().map(str::len), Some(12));
    }
}
