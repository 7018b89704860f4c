//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{DONE, Reply, items, shell_call};

pub(super) fn answer(request: &Value, command: &str) -> Reply {
    let mut blocks = items(&request["messages"]).flat_map(|message| items(&message["content"]));
    let ran = blocks.any(|block| block["type"] == "tool_result");
    let (start, delta, stop) = match shell_call(items(&request["tools"]), command).filter(|_| !ran) {
        Some((name, arguments)) => (
            json!({"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
            "tool_use",
        ),
        None => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": DONE}), "end_turn")
        }
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let mut message = json!({
        "id": format!("msg_{stop}"), "type": "message", "role": "assistant", "model": request["model"],
        "content": [], "stop_reason": null, "usage": usage,
    });
    if request["stream"] != true {
        message["content"] = json!([{"type": "text", "text": DONE}]);
        message["stop_reason"] = json!("end_turn");
        return Reply::Json(message);
    }
    Reply::Events(vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": start}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}
