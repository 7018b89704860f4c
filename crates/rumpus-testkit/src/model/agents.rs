//! How to point each real agent at the scripted model, as its user would on the host.

use super::Model;

pub struct RealAgent {
    /// What follows `rumpus`.
    pub name: &'static str,
    /// The user's arguments for one headless turn. Standard input must be closed.
    pub args: &'static [&'static str],
    /// The host variable that holds the key.
    pub key_var: &'static str,
    /// The request header that carries the key, perhaps after `Bearer `.
    pub key_header: &'static str,
    /// The other host variables; `{url}` stands for the model's address.
    vars: &'static [(&'static str, &'static str)],
}

impl RealAgent {
    /// The whole of what the host's environment needs.
    pub fn host_env(&self, model: &Model, key: &str) -> Vec<(&'static str, String)> {
        let vars = self.vars.iter().map(|(name, value)| (*name, value.replace("{url}", &model.url())));
        vars.chain([(self.key_var, key.to_owned())]).collect()
    }
}

pub const REAL_AGENTS: [RealAgent; 6] = [
    RealAgent {
        name: "claude",
        args: &["-p", "go"],
        key_var: "ANTHROPIC_API_KEY",
        key_header: "x-api-key",
        vars: &[("ANTHROPIC_BASE_URL", "{url}")],
    },
    RealAgent {
        name: "codex",
        // With no route out, Codex would wait five seconds at exit to send its analytics.
        args: &["exec", "-c", "analytics.enabled=false", "go"],
        key_var: "OPENAI_API_KEY",
        key_header: "authorization",
        vars: &[("OPENAI_BASE_URL", "{url}/v1")],
    },
    RealAgent {
        name: "gemini",
        args: &["-m", "gemini-2.5-flash", "-p", "go"],
        key_var: "GEMINI_API_KEY",
        key_header: "x-goog-api-key",
        vars: &[("GOOGLE_GEMINI_BASE_URL", "{url}")],
    },
    RealAgent {
        name: "opencode",
        args: &["run", "-m", "anthropic/claude-sonnet-4-5", "go"],
        key_var: "ANTHROPIC_API_KEY",
        key_header: "x-api-key",
        vars: &[("ANTHROPIC_BASE_URL", "{url}/v1")],
    },
    RealAgent {
        name: "copilot",
        args: &["-p", "go"],
        key_var: "COPILOT_PROVIDER_API_KEY",
        key_header: "authorization",
        vars: &[("COPILOT_PROVIDER_BASE_URL", "{url}/v1"), ("COPILOT_MODEL", "gpt-4.1")],
    },
    RealAgent {
        name: "vibe",
        args: &["-p", "go"],
        key_var: "MISTRAL_API_KEY",
        key_header: "authorization",
        vars: &[(
            "VIBE_PROVIDERS",
            r#"[{"name": "mistral", "api_base": "{url}/v1", "api_key_env_var": "MISTRAL_API_KEY"}]"#,
        )],
    },
];
