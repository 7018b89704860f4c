//! Google's Gemini API.

use serde_json::{Value, json};

use super::{DONE, items, shell_call};

pub(super) fn answer(request: &Value, command: &str) -> Value {
    let mut parts = items(&request["contents"]).flat_map(|content| items(&content["parts"]));
    let ran = parts.any(|part| part.get("functionResponse").is_some());
    let tools = items(&request["tools"]).flat_map(|tool| items(&tool["functionDeclarations"]));
    let part = match shell_call(tools, command).filter(|_| !ran) {
        Some((name, arguments)) => json!({"functionCall": {"name": name, "args": arguments}}),
        None => json!({"text": DONE}),
    };
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    })
}
