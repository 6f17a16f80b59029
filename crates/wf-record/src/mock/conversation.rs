//! Reads the messages of a request.

use serde_json::Value;

/// What a tool call gave, as the model sees it.
#[derive(Debug, Clone)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

fn messages(request: &Value) -> &[Value] {
    request["messages"].as_array().map_or(&[], Vec::as_slice)
}

/// How many times the model has replied.
pub fn replies(request: &Value) -> usize {
    messages(request).iter().filter(|message| message["role"] == "assistant").count()
}

/// The `[role …]` in an agent's system prompt, which an agent type's definition may put there.
pub fn role(request: &Value) -> &str {
    let mut texts = request["system"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    texts.find_map(super::work::role_in).unwrap_or_default()
}

/// Whether the model has called StructuredOutput.
pub fn has_answered(request: &Value) -> bool {
    blocks(request).any(|block| block["type"] == "tool_use" && block["name"] == "StructuredOutput")
}

fn blocks(request: &Value) -> impl Iterator<Item = &Value> {
    messages(request).iter().filter_map(|message| message["content"].as_array()).flatten()
}

pub fn tool_results(request: &Value) -> Vec<ToolResult> {
    let results = blocks(request).filter(|block| block["type"] == "tool_result");
    results.map(|block| ToolResult { text: texts(block).concat(), is_error: block["is_error"] == true }).collect()
}

/// All that the model has been told since its last reply.
pub fn news(request: &Value) -> Vec<String> {
    let since = messages(request).rsplit(|message| message["role"] == "assistant").next().unwrap_or_default();
    since.iter().flat_map(texts).collect()
}

/// The texts in a message or a block, at any depth.
fn texts(part: &Value) -> Vec<String> {
    match part.get("content").unwrap_or(&part["text"]) {
        Value::String(text) => vec![text.clone()],
        Value::Array(blocks) => blocks.iter().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
