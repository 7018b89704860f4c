use rumpus_toolset::{looks_like_token, remove_secrets};
use serde_json::json;

/// Spliced in at run time, so that this file does not look like a leak.
const RANDOM: &str = "a1B2c3D4e5F6g7H8i9J0";

#[test]
fn tokens_are_recognised() {
    for text in [
        "use sk-ant-api03-@ for this",
        "url.https://ghp_@/x.insteadof",
        "@@",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIi.@",
        "export MY_API_KEY=\"@\"",
        "{\"clientSecret\": \"@\"}",
        "aws_secret_access_key = abcdefghijklm/@",
        "curl -H 'Authorization: Bearer @'",
        "AUTHORIZATION: basic dXNlcjpwYXNz",
        "tool --token @",
    ] {
        assert!(looks_like_token(&text.replace('@', RANDOM)), "{text}");
    }
    assert!(looks_like_token("https://me:hunter2@example.com/x"));
    assert!(looks_like_token(&format!("https://{RANDOM}@example.com")));
    assert!(looks_like_token(&format!("-----BEGIN OPENSSH PRIVATE {}", "KEY-----")));
}

#[test]
fn ordinary_text_is_not() {
    for text in [
        "",
        "Use sk-learn-in-10-easy-steps and a task-based-approach-2024.",
        "The key: sha256-based lookups. Prefer basic OAuth2-flows.",
        "curl -H \"Authorization: Bearer $TOKEN\" -H 'Authorization: Bearer YOUR_TOKEN'",
        "ssh://git@example.com/x https://me:${PASSWORD}@example.com me@example.com",
        "3f786850e387550fdab836ed7e6dc881de23001b",
        "ssh_key = /home/user1/.ssh/identity2024",
        "clé: été=naïve",
    ] {
        assert!(!looks_like_token(text), "{text}");
    }
}

#[test]
fn settings_lose_their_secrets_and_keep_the_rest() {
    let mut settings = json!({
        "model": "large", "maxTokens": 5, "env_key": "MY_KEY", "env": {"A": "1"}, "apiKeyHelper": "pass show x",
        "servers": {"a": {"args": ["run", "--api-key", "short"], "http_headers": {"x": "y"}, "password": "pw"}},
        "allow": ["ls", format!("curl ghp_{RANDOM}")],
    });
    let removed = remove_secrets(&mut settings);
    assert_eq!(
        removed,
        [
            "env",
            "apiKeyHelper",
            "servers.a.args.2",
            "servers.a.http_headers",
            "servers.a.password",
            "allow.1"
        ]
    );
    let servers = json!({"a": {"args": ["run", "--api-key"]}});
    let kept =
        json!({"model": "large", "maxTokens": 5, "env_key": "MY_KEY", "servers": servers, "allow": ["ls"]});
    assert_eq!(settings, kept);
}
