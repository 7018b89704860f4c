//! The box's variables. Of the host's, only those that describe the terminal and the locale enter
//! unasked.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::Plan;
use crate::Line;

const TERMINAL: [&str; 9] = [
    "CLICOLOR",
    "CLICOLOR_FORCE",
    "COLORFGBG",
    "COLORTERM",
    "FORCE_COLOR",
    "NO_COLOR",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "VTE_VERSION",
];
const LOCALE: [&str; 10] = [
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
    "TZ",
];
const TERMINFO: [&str; 3] = ["/lib/terminfo", "/usr/share/terminfo", "/etc/terminfo"];

fn from_host<'a>(names: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = (String, OsString)> {
    names.into_iter().filter_map(|name| Some((name.to_owned(), env::var_os(name)?)))
}

/// Some terminals keep their description in a folder that the box does not have. They all speak xterm.
pub(crate) fn terminal_variables() -> impl Iterator<Item = (String, OsString)> {
    let is_described = |name: &str| {
        TERMINFO
            .iter()
            .any(|folder| Path::new(folder).join(name.get(..1).unwrap_or_default()).join(name).exists())
    };
    let term = env::var("TERM")
        .ok()
        .map(|name| if name == "dumb" || is_described(&name) { name } else { "xterm-256color".into() });
    from_host(TERMINAL).chain(term.map(|name| ("TERM".to_owned(), name.into())))
}

pub(super) fn add_defaults(plan: &mut Plan) {
    plan.environment.extend(terminal_variables().chain(from_host(LOCALE)));
    let user = plan.sandbox.user.clone();
    plan.set_variable("HOME", user.home);
    plan.set_variable("USER", &user.name);
    plan.set_variable("LOGNAME", user.name);
    plan.set_variable("SHELL", user.shell);
    plan.set_variable("XDG_RUNTIME_DIR", format!("/run/user/{}", user.uid));
    plan.set_variable("RUMPUS_BOX", plan.id.clone());
}

/// What the user hands over on purpose has the last word, and is named in the report.
pub(super) fn add_users(plan: &mut Plan) {
    let policy = &plan.settings.policy;
    let mut handed_over = Vec::new();
    for name in &policy.passthrough_vars {
        match env::var_os(name) {
            Some(value) => {
                plan.environment.insert(name.clone(), value);
                handed_over.push(name.clone());
            }
            None => plan.notices.push(Line::note("unset", name, "not set on the host, so not passed in")),
        }
    }
    if !policy.environment.is_empty() {
        let from_options = plan.settings.entries().into_iter().filter(|entry| entry.origin == "--env");
        handed_over.extend(
            from_options.filter_map(|entry| Some(entry.key.strip_prefix("environment.")?.to_owned())),
        );
        plan.environment.extend(policy.environment.iter().map(|(name, value)| (name.clone(), value.into())));
    }
    if !handed_over.is_empty() {
        plan.report.push(Line::note(
            "passed",
            handed_over.join(", "),
            "the box had the real value; `--secret` keeps one outside",
        ));
    }
}
