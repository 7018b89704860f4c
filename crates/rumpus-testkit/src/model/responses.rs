//! OpenAI's Responses API as Codex speaks it: its shell is a script given to the `exec` tool.

use serde_json::{Value, json};

use super::{DONE, Reply, items};

pub(super) fn answer(request: &Value, command: &str) -> Reply {
    let item = if items(&request["input"]).any(|item| item["type"] == "custom_tool_call_output") {
        let content = json!([{"type": "output_text", "text": DONE}]);
        json!({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    } else {
        let script = format!("text(await tools.exec_command({}))", json!({"cmd": command}));
        json!({"type": "custom_tool_call", "call_id": "call_1", "name": "exec", "input": script})
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    Reply::Events(vec![
        json!({"type": "response.created", "response": {"id": "resp_1"}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": "resp_1", "usage": usage}}),
    ])
}
