//! The secrets whose hosts are known, and the placeholder of any secret.

use ring::digest::{SHA256, digest};
use rumpus_config::Endpoint;

const ANTHROPIC: &[&str] = &["api.anthropic.com"];
const COPILOT: &[&str] = &["api.github.com", "*.githubcopilot.com"];
const GEMINI: &[&str] = &["generativelanguage.googleapis.com"];
const GITHUB: &[&str] = &["github.com", "api.github.com", "uploads.github.com", "*.githubcopilot.com"];
const KIRO: &[&str] = &["*.kiro.dev", "q.us-east-1.amazonaws.com", "q.eu-central-1.amazonaws.com"];
const OPENAI: &[&str] = &["api.openai.com"];

/// The variable, the start that clients expect of its value, and its hosts.
const KNOWN: &[(&str, &str, &[&str])] = &[
    ("ANTHROPIC_API_KEY", "sk-ant-api03-", ANTHROPIC),
    ("ANTHROPIC_AUTH_TOKEN", "sk-ant-", ANTHROPIC),
    ("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-", ANTHROPIC),
    ("CODEX_API_KEY", "sk-", OPENAI),
    ("COPILOT_GITHUB_TOKEN", "gho_", COPILOT),
    ("DEEPSEEK_API_KEY", "sk-", &["api.deepseek.com"]),
    ("GEMINI_API_KEY", "AIza", GEMINI),
    ("GH_TOKEN", "gho_", GITHUB),
    ("GITHUB_TOKEN", "gho_", GITHUB),
    ("GITLAB_TOKEN", "glpat-", &["gitlab.com"]),
    ("GOOGLE_API_KEY", "AIza", GEMINI),
    ("GOOGLE_GENERATIVE_AI_API_KEY", "AIza", GEMINI),
    ("GROQ_API_KEY", "gsk_", &["api.groq.com"]),
    ("KIRO_API_KEY", "ksk_", KIRO),
    ("MISTRAL_API_KEY", "", &["api.mistral.ai", "codestral.mistral.ai"]),
    ("OPENAI_API_KEY", "sk-", OPENAI),
    ("OPENCODE_API_KEY", "sk-", &["opencode.ai"]),
    ("OPENROUTER_API_KEY", "sk-or-v1-", &["openrouter.ai"]),
    ("XAI_API_KEY", "xai-", &["api.x.ai"]),
];

fn row(name: &str) -> Option<(&'static str, &'static [&'static str])> {
    KNOWN.iter().find(|row| row.0 == name).map(|row| (row.1, row.2))
}

pub(crate) fn is_known(name: &str) -> bool {
    row(name).is_some()
}

/// Where the secret of this name belongs, if it is a well-known one.
pub fn known_hosts(name: &str) -> Option<Vec<Endpoint>> {
    row(name)?.1.iter().map(|host| host.parse().ok()).collect()
}

/// What the box holds in place of a secret. It depends on the name alone, since agents remember the keys that
/// they have seen, and no placeholder contains another.
pub fn placeholder(name: &str) -> String {
    let start = row(name).map_or("", |(start, _)| start);
    let hash = digest(&SHA256, name.as_bytes());
    let number = hash.as_ref()[..16].iter().fold(0u128, |number, byte| number << 8 | u128::from(*byte));
    format!("{start}rumpusplaceholder{number:032x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_has_hosts_with_tls_and_a_placeholder_of_its_own() {
        for (name, ..) in KNOWN {
            assert!(known_hosts(name).unwrap().iter().all(|endpoint| endpoint.tls), "{name}");
            assert_eq!(KNOWN.iter().filter(|row| placeholder(row.0).contains(&placeholder(name))).count(), 1);
        }
        assert_eq!(known_hosts("MY_TOKEN"), None);
    }

    #[test]
    fn a_placeholder_never_changes() {
        assert_eq!(
            placeholder("ANTHROPIC_API_KEY"),
            "sk-ant-api03-rumpusplaceholder8f2c257fa4427f3f32ba74845ab13547"
        );
    }
}
