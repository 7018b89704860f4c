//! OpenAI's Chat Completions API, which Mistral and most local servers speak too.

use serde_json::{Value, json};

use super::{DONE, Reply, items, shell_call};

pub(super) fn answer(request: &Value, command: &str) -> Reply {
    let ran = items(&request["messages"]).any(|message| message["role"] == "tool");
    let tools = items(&request["tools"]).map(|tool| &tool["function"]);
    let (message, finish) = match shell_call(tools, command).filter(|_| !ran) {
        Some((name, arguments)) => {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"index": 0, "id": "call00001", "type": "function", "function": function});
            (json!({"role": "assistant", "content": "", "tool_calls": [call]}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": DONE}), "stop"),
    };
    let completion = |object: &str, field: &str| {
        json!({
            "id": "chat_1", "object": object, "created": 1, "model": request["model"],
            "choices": [{"index": 0, field: message, "finish_reason": finish}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        })
    };
    if request["stream"] == true {
        Reply::Events(vec![completion("chat.completion.chunk", "delta"), json!("[DONE]")])
    } else {
        Reply::Json(completion("chat.completion", "message"))
    }
}
