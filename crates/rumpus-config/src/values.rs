//! Checks of single values. Each gives the value's normal spelling, which is what trust is recorded for.

use std::fmt::Display;
use std::str::FromStr;

use rumpus_error::{Error, Result};

use crate::{Endpoint, Hosts, NetworkMode, suggest};

pub(crate) fn wrong(text: &str, what: &str, hint: &str) -> Error {
    Error::new(format_args!("`{text}` is not {what}")).hint(hint)
}

pub(crate) fn normal<T: FromStr<Err = Error> + Display>(text: &str) -> Result<String> {
    Ok(text.parse::<T>()?.to_string())
}

pub(crate) fn any(text: &str) -> Result<String> {
    Ok(text.to_owned())
}

pub(crate) fn flag(text: &str) -> Result<String> {
    let flag = text.trim().to_ascii_lowercase();
    if flag == "true" || flag == "false" {
        Ok(flag)
    } else {
        Err(wrong(text, "a boolean", "use true or false"))
    }
}

pub(crate) fn mode(text: &str) -> Result<String> {
    normal::<NetworkMode>(text)
        .map_err(|error| suggest::word(error, text, &["none", "allowlist", "public", "lan"]))
}

/// The name of an agent, a project or a run, which is also a folder's name.
pub(crate) fn label(text: &str) -> Result<String> {
    let name = text.trim();
    let fits = name.len() <= 64
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let hint = "use up to 64 letters, digits, `-`, `_` and `.`, starting with a letter or digit";
    if fits { Ok(name.to_owned()) } else { Err(wrong(text, "a valid name", hint)) }
}

pub(crate) fn agent_name(text: &str) -> Result<String> {
    label(&text.to_lowercase())
}

/// An image, a tool or a package, which other programs get as an argument.
pub(crate) fn word(text: &str) -> Result<String> {
    let word = text.trim();
    if word.is_empty()
        || word.starts_with('-')
        || word.contains(|c: char| c.is_whitespace() || c.is_control())
    {
        return Err(wrong(text, "a valid name", "write one name, with no spaces and no leading `-`"));
    }
    Ok(word.to_owned())
}

pub(crate) fn variable(text: &str) -> Result<String> {
    let name = text.trim();
    if let Some((name, _secret)) = name.split_once('=') {
        return Err(wrong(&format!("{name}=..."), "a variable's name", "leave out the value"));
    }
    let fits = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let hint = "use letters, digits and `_`, with no digit first";
    if fits { Ok(name.to_owned()) } else { Err(wrong(text, "a variable's name", hint)) }
}

pub(crate) fn machine(text: &str) -> Result<String> {
    match text.trim().parse()? {
        Hosts::Name(name) => Ok(name),
        Hosts::Address(address) => Ok(address.to_string()),
        _ => Err(wrong(text, "one machine", "write a name like vm.local, or an address")),
    }
}

/// People write the secret itself here by mistake: a long word is no host, and the error repeats nothing.
pub(crate) fn secret_host(text: &str) -> Result<String> {
    let is_token = text.trim().len() >= 24 && !text.contains(['.', ':']);
    normal::<Endpoint>(text).ok().filter(|_| !is_token).ok_or_else(not_a_secret_host)
}

pub(crate) fn not_a_secret_host() -> Error {
    Error::new("a secret takes a list of the hosts that may receive it")
        .hint("a host is HOST[:PORT], *.HOST[:PORT] or http://HOST[:PORT]")
        .hint("the secret's value is read from your environment")
}

pub(crate) fn port(text: &str) -> Result<u16> {
    let port = text.trim().parse().ok().filter(|port| *port > 0);
    port.ok_or_else(|| wrong(text, "a port", "use a number from 1 to 65535"))
}

pub(crate) fn processes(text: &str) -> Result<u32> {
    let count = text.trim().parse().ok().filter(|count| *count > 0);
    count.ok_or_else(|| wrong(text, "a number of processes", "use a whole number above 0"))
}

pub(crate) fn cpus(text: &str) -> Result<f64> {
    let cpus = text.trim().parse().ok().filter(|cpus| (0.01..=1e6).contains(cpus));
    cpus.ok_or_else(|| wrong(text, "a number of CPUs", "use a number like 2 or 0.5, at least 0.01"))
}

const UNITS: [(char, u64); 4] = [('t', 1 << 40), ('g', 1 << 30), ('m', 1 << 20), ('k', 1 << 10)];

/// Bytes. Every unit is a power of 1024, as for the container engines.
pub(crate) fn memory(text: &str) -> Result<u64> {
    let lower = text.trim().to_ascii_lowercase();
    let digits = lower.trim_end_matches(char::is_alphabetic);
    let scale = match &lower[digits.len()..] {
        "" | "b" => Some(1),
        unit => UNITS
            .into_iter()
            .find(|(letter, _)| matches!(unit.strip_prefix(*letter), Some("" | "b" | "i" | "ib")))
            .map(|(_, scale)| scale),
    };
    let bytes = scale.zip(digits.trim().parse::<f64>().ok()).map(|(scale, number)| number * scale as f64);
    let bytes = bytes.filter(|bytes| (2f64.powi(20)..2f64.powi(53)).contains(bytes));
    bytes.map(|bytes| bytes as u64).ok_or_else(|| {
        wrong(text, "a usable amount of memory", "give a unit, as in \"512m\" or \"4g\"; the least is \"1m\"")
    })
}

pub(crate) fn memory_text(bytes: u64) -> String {
    let unit = UNITS.into_iter().find(|(_, scale)| bytes.is_multiple_of(*scale));
    unit.map_or_else(|| bytes.to_string(), |(letter, scale)| format!("{}{letter}", bytes / scale))
}
