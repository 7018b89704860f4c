//! The shape of a file in `agents/`. Paths are relative to the home.
//!
//! In `env`, `flags`, `answers` and `stand_in`, `{project}` stands for the project's path, `{NAME}` for a
//! variable of the box, and `{NAME:20}` for its last 20 characters. An entry that names an unset variable
//! is left out. Only the box's variables can be named, so no real key can reach a command line or a file.

use std::collections::BTreeMap;

use rumpus_config::CustomAgent;
use serde::Deserialize;
use serde_json::Value;

use crate::arguments::{Flag, Syntax};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// The file's name, or the `NAME` of `[agents.NAME]`.
    #[serde(skip)]
    pub name: String,
    pub title: String,
    pub aliases: Vec<String>,
    /// Where it looks for skills.
    pub skills: Vec<String>,
    /// Without autonomy it runs commands in a sandbox that needs mounts of its own.
    pub own_sandbox: bool,
    pub login: Option<Login>,
    pub own: Own,
    pub(crate) command: Vec<String>,
    pub(crate) install: String,
    pub(crate) syntax: Syntax,
    pub(crate) flags: Vec<Flag>,
    pub(crate) apis: Vec<Api>,
    pub(crate) providers: Option<Providers>,
    /// Host variables that hold no secret, and enter the box as they are.
    pub(crate) pass: Vec<String>,
    /// Variables to set unless a key or `pass` has set them.
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) login_hosts: Vec<String>,
    pub(crate) login_ports: Vec<u16>,
    pub(crate) publish: Vec<u16>,
    pub(crate) answers: Vec<Answer>,
    #[serde(skip)]
    pub(crate) custom: CustomAgent,
}

/// One model service.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Api {
    pub(crate) keys: Vec<String>,
    /// Tokens that open more than a model. The first that is set is used, if the agent has nothing else.
    pub(crate) last_resort: Vec<String>,
    /// The variable that replaces `hosts`.
    pub(crate) base_url: Option<String>,
    pub(crate) hosts: Vec<String>,
}

/// A variable that holds a JSON list of services, and the fields that give their URLs and key variables.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Providers {
    pub(crate) var: String,
    pub(crate) url: String,
    pub(crate) key: String,
}

/// The answer to a first-run question: values to merge into a JSON or TOML file.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    pub file: String,
    /// Tables merge, lists gain what they lack, and other values are set where they are absent.
    pub set: Value,
    /// Replace values that are present, too.
    pub force: bool,
    /// Only when the login's file exists.
    pub logged_in: bool,
    /// Only with autonomy.
    pub(crate) yolo: bool,
    /// Only when the box has this variable.
    pub(crate) needs: Option<String>,
}

/// Which part of which file is the credential. Fields inside it are named by JSON pointers.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Login {
    /// JSON, or `NAME=value` lines if it ends in `.env`.
    pub file: String,
    /// The keys that make up the credential. The rest of the file never leaves its project.
    pub keys: Vec<String>,
    /// Each top-level entry is a credential of its own, and `keys` are the entry's.
    pub each: bool,
    /// The refresh token. A credential has this or one of `lasting`.
    pub refresh: Option<String>,
    /// Keys and tokens that use does not spend.
    pub lasting: Vec<String>,
    /// When the access token expires, in milliseconds since 1970.
    pub expires: Option<String>,
    /// A credential is shared only if fields of these names, at any depth, have one of these values.
    pub only: BTreeMap<String, Vec<String>>,
    /// What to put in the file while there is no login, for an agent that takes its key from nowhere else.
    pub stand_in: Option<Value>,
}

/// The user's own files and folders, which have the same paths on the host and in the box.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Own {
    /// The file that the model reads in every project.
    pub briefing: Option<String>,
    /// Instructions, commands and sub-agents.
    pub instructions: Vec<String>,
    /// JSON or TOML files, which are brought without their secrets.
    pub settings: Vec<String>,
    /// Scripts and the like that settings refer to.
    pub extras: Vec<String>,
    /// Keys of the settings, at any depth, that make sense only on the host.
    pub host_only: Vec<String>,
}
