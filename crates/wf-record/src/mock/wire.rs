//! The Messages API on the wire: one request a connection, answered with server-sent events.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::case::Fault;
use crate::{Usage, json};

pub enum Block {
    Text(String),
    /// The tool's name, and its input as JSON text.
    ToolUse(String, String),
}

/// The body of a POST. Any other request is answered here.
pub fn read_request(stream: &mut TcpStream) -> io::Result<Option<Value>> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(&*stream);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && reader.read_until(b'\n', &mut head)? > 0 {}
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    if request.method != Some("POST") {
        let status = if request.method == Some("HEAD") { "200 OK" } else { "501 Not Implemented" };
        return send_head(stream, status, "").map(|()| None);
    }
    let length = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let mut body = vec![0; length.map_or(Ok(0), |header| serde_json::from_slice(header.value))?];
    reader.read_exact(&mut body)?;
    Ok(Some(json::parse(&body)?))
}

fn send_head(stream: &mut TcpStream, status: &str, headers: &str) -> io::Result<()> {
    stream.write_all(format!("HTTP/1.0 {status}\r\n{headers}\r\n").as_bytes())
}

pub fn refuse(mut stream: TcpStream, fault: Fault) -> io::Result<()> {
    let (status, kind, headers) = match fault {
        Fault::UsageLimit | Fault::SubscriptionLimit => (
            "429 Too Many Requests",
            "rate_limit_error",
            "x-should-retry: false\r\n\
             anthropic-ratelimit-unified-status: rejected\r\n\
             anthropic-ratelimit-unified-representative-claim: five_hour\r\n",
        ),
        _ => ("400 Bad Request", "invalid_request_error", ""),
    };
    let mut headers = format!("content-type: application/json\r\n{headers}");
    if fault == Fault::SubscriptionLimit {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        headers += &format!("anthropic-ratelimit-unified-reset: {}\r\n", now + 7200);
    }
    send_head(&mut stream, status, &headers)?;
    let body = json!({ "type": "error", "error": { "type": kind, "message": "mock refusal" } });
    stream.write_all(body.to_string().as_bytes())
}

/// A message of which only the first event has been sent.
pub struct Reply {
    stream: TcpStream,
    output_tokens: u64,
    pub message_id: String,
}

impl Reply {
    pub fn begin(mut stream: TcpStream, request: &Value, usage: Usage) -> io::Result<Self> {
        send_head(&mut stream, "200 OK", &format!("content-type: text/event-stream\r\nrequest-id: {}\r\n", id("req")))?;
        let mut early_usage = json!(Usage { output_tokens: 1, ..usage });
        early_usage["cache_creation"] =
            json!({ "ephemeral_5m_input_tokens": usage.cache_creation_input_tokens, "ephemeral_1h_input_tokens": 0 });
        let mut reply = Self { stream, output_tokens: usage.output_tokens, message_id: id("msg") };
        reply.send(json!({ "type": "message_start", "message": {
            "id": reply.message_id, "type": "message", "role": "assistant", "model": request["model"],
            "content": [], "stop_reason": null, "usage": early_usage,
        } }))?;
        Ok(reply)
    }

    pub fn end(mut self, blocks: &[Block]) -> io::Result<()> {
        for (index, block) in blocks.iter().enumerate() {
            let (start, delta) = match block {
                Block::Text(text) => {
                    (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }))
                }
                Block::ToolUse(name, input) => (
                    json!({ "type": "tool_use", "id": id("toolu"), "name": name, "input": {} }),
                    json!({ "type": "input_json_delta", "partial_json": input }),
                ),
            };
            self.send(json!({ "type": "content_block_start", "index": index, "content_block": start }))?;
            self.send(json!({ "type": "content_block_delta", "index": index, "delta": delta }))?;
            self.send(json!({ "type": "content_block_stop", "index": index }))?;
        }
        let stop_reason = if matches!(blocks.last(), Some(Block::ToolUse(..))) { "tool_use" } else { "end_turn" };
        let usage = json!({ "output_tokens": self.output_tokens });
        self.send(json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }))?;
        self.send(json!({ "type": "message_stop" }))
    }

    fn send(&mut self, event: Value) -> io::Result<()> {
        let kind = event["type"].as_str().unwrap_or_default();
        self.stream.write_all(format!("event: {kind}\ndata: {event}\n\n").as_bytes())
    }
}

fn id(kind: &str) -> String {
    format!("{kind}_{:024x}", fastrand::u128(..1 << 96))
}
