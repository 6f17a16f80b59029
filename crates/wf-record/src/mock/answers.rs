//! What the mock's agents say. It follows from the prompt, so a case can be recorded again.

use serde_json::{Map, Value, json};

use super::wire::Block;
use crate::case::{Fault, Rule, ToolUse};
use crate::digest;

/// An agent that spends more makes more requests, since the client compacts a context that grows much past this.
const MOST_TOKENS_A_REQUEST: u64 = 100_000;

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

/// A tool call gets a preamble, so that one message spans two rows of the transcript, as real ones do.
pub fn call(tool: &ToolUse) -> Vec<Block> {
    vec![Block::Text("Working.".into()), Block::ToolUse(tool.name.clone(), tool.input.to_string())]
}

/// The tool calls that a rule fixes in advance.
pub fn scripted_calls(rule: &Rule, seed: &str) -> Vec<ToolUse> {
    let read = |n| ToolUse { name: "Read".into(), input: json!({ "file_path": format!("notes-{n}.txt") }) };
    let to_spend = rule.workload.map_or(0, |workload| workload.draw(seed).total() / MOST_TOKENS_A_REQUEST);
    rule.tools.iter().cloned().chain((0..rule.tool_calls.max(to_spend as usize)).map(read)).collect()
}

/// An agent's answer, through StructuredOutput if it is given a `schema`.
pub fn answer(rule: &Rule, schema: Option<&Value>, seed: &str) -> Vec<Block> {
    match (schema, &rule.reply) {
        (Some(schema), reply) if rule.fail != Some(Fault::NoStructuredOutput) => {
            let input = reply.clone().unwrap_or_else(|| instance_of(schema, seed));
            call(&ToolUse { name: "StructuredOutput".into(), input })
        }
        (_, Some(Value::String(text))) => vec![Block::Text(text.clone())],
        _ => vec![Block::Text(text_answer(seed))],
    }
}

pub fn text_answer(seed: &str) -> String {
    format!("r-{}", &digest(seed)[..8])
}

pub fn number_from(seed: &str) -> u64 {
    u64::from_str_radix(&digest(seed)[..8], 16).expect("a digest is hex")
}

/// A small value that satisfies `schema`, the same for the same seed.
pub fn instance_of(schema: &Value, seed: &str) -> Value {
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
