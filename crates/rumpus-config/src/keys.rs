//! Every key, one row each. The rows drive parsing, options, suggestions, merging, trust and the listing.
//!
//! Within one layer, keys apply in this order. A row with no `judged` always needs trust.

use rumpus_error::Result;

use crate::key::Kind::{Flag, Loose, Number, Text};
use crate::key::Shape::{One, Rules, Set, Steps, Whole};
use crate::key::{Effect, Key, Kind};
use crate::layer::Assignment;
use crate::paths::{self, Places};
use crate::values::{self, agent_name, any, normal, variable, word, wrong};
use crate::{CustomAgent, Endpoint, HostPattern, Policy, Publish, Runtime, Vm};

const HOST: Kind = Text(normal::<HostPattern>);
const PATTERN: Kind = Text(paths::pattern);
const PORT: Kind = Number(|text| Ok(values::port(text)?.to_string()));
const CPUS: Kind = Number(|text| Ok(values::cpus(text)?.to_string()));
const MEMORY: Kind = Number(|text| values::memory(text).map(values::memory_text));
const PROCESSES: Kind = Number(|text| Ok(values::processes(text)?.to_string()));

#[rustfmt::skip]
pub(crate) static KEYS: &[Key] = &[
    Key::new("agent", One, Text(agent_name), |p, v, _| put(&mut p.agent, v.string())),
    Key::new("runtime", One, Text(normal::<Runtime>), |p, v, _| put(&mut p.runtime, v.parse::<Runtime>()?))
        .judged(judge_runtime),
    Key::new("image", One, Text(word), |p, v, _| put(&mut p.image, v.string())),
    Key::new("yolo", One, Flag, |p, v, _| put(&mut p.yolo, v.flag()))
        .judged(|p, v, _| Effect::of(v.flag(), p.yolo)),
    // Even the first entry needs trust: it would add to those of the private file.
    Key::new("trusted_dirs", Set, Text(paths::absolute), |p, v, at| add(&mut p.trusted_dirs, at.path(v.text())))
        .judged(|p, _, _| Effect::both_if(p.trusted_dirs.is_empty())),
    Key::new("readonly_project", One, Flag, |p, v, _| put(&mut p.readonly_project, v.flag()))
        .judged(|p, v, _| Effect::of(!v.flag(), !p.readonly_project)),
    Key::new("mounts", Rules, Text(paths::mount), |p, v, at| add(&mut p.mounts, at.mount(v.text(), &v.origin)?))
        .judged(judge_mount),
    Key::new("passthrough_vars", Set, Text(variable), |p, v, _| add(&mut p.passthrough_vars, v.string())),
    Key::new("hide", Set, PATTERN, |p, v, at| add(&mut p.hide, at.pattern(v.text())?))
        .judged(|_, _, _| Ok(Effect::Narrows)),
    Key::new("reveal", Set, PATTERN, |p, v, at| add(&mut p.reveal, at.pattern(v.text())?)),
    Key::new("ssh_agent", One, Flag, |p, v, _| put(&mut p.ssh_agent, v.flag()))
        .judged(|p, v, _| Effect::of(v.flag(), p.ssh_agent)),
    Key::new("ssh_identity", One, Flag, |p, v, _| put(&mut p.ssh_identity, v.flag()))
        .judged(|p, v, _| Effect::of(v.flag(), p.ssh_identity)),
    Key::new("git_config", One, Flag, |p, v, _| put(&mut p.git_config, v.flag()))
        .judged(|p, v, _| Effect::of(v.flag(), p.git_config)),
    Key::new("nested_sandboxes", One, Flag, |p, v, _| put(&mut p.nested_sandboxes, v.flag()))
        .judged(|p, v, _| Effect::of(v.flag(), p.nested_sandboxes)),
    Key::new("claude_config", One, Flag, |p, v, _| link(p, "claude", v.flag()))
        .judged(|p, v, _| Effect::of(v.flag(), p.link.iter().any(|agent| agent == "claude"))),
    Key::new("link", Rules, Text(agent_name), |p, v, _| link(p, v.text(), true)),
    // Not yet asked lies between no and yes.
    Key::new("bring_instructions", One, Flag, |p, v, _| put(&mut p.bring_instructions, v.flag()))
        .judged(|p, v, _| Effect::of(v.flag(), p.bring_instructions.unwrap_or(!v.flag()))),
    Key::new("skills_dir", One, Text(paths::path), |p, v, at| put(&mut p.skills_dir, at.path(v.text()))),
    Key::new("environment.*", One, Loose(any), |p, v, _| put(p.environment.entry(v.name.clone()).or_default(), v.string()))
        .named(variable),
    Key::new("tools.*", One, Loose(any), |p, v, _| put(p.tools.entry(v.name.clone()).or_default(), v.text().trim()))
        .named(word),
    Key::new("secrets.*", Whole, Text(values::secret_host), |p, v, _| put(p.secrets.entry(v.name.clone()).or_default(), endpoints(v)?))
        .named(variable)
        .judged(judge_secret),

    Key::new("network.mode", One, Text(values::mode), |p, v, _| put(&mut p.network.mode, v.parse::<crate::NetworkMode>()?))
        .judged(|p, v, _| Effect::of(v.parse()?, p.network.mode)),
    Key::new("network.allow", Set, HOST, |p, v, _| add(&mut p.network.allow, v.parse()?)),
    Key::new("network.deny", Set, HOST, |p, v, _| add(&mut p.network.deny, v.parse()?))
        .judged(|_, _, _| Ok(Effect::Narrows)),
    Key::new("network.host_ports", Set, PORT, |p, v, _| add(&mut p.network.host_ports, values::port(v.text())?)),
    Key::new("network.publish", Set, Number(normal::<Publish>), |p, v, _| add(&mut p.network.publish, v.parse()?)),
    Key::new("network.local", One, Flag, |p, v, _| put(&mut p.network.local, v.flag()))
        .judged(|p, v, _| Effect::of(v.flag(), p.network.local)),
    Key::new("network.vm.enabled", One, Flag, |p, v, _| put(&mut vm(p).enabled, v.flag()))
        .judged(|p, v, _| Effect::of(v.flag(), p.network.vm.as_ref().is_some_and(|vm| vm.enabled))),
    Key::new("network.vm.host", One, Text(values::machine), |p, v, _| put(&mut vm(p).host, v.string())),
    Key::new("network.vm.ports", Set, PORT, |p, v, _| add(&mut vm(p).ports, values::port(v.text())?)),

    Key::new("limits.cpus", One, CPUS, |p, v, _| put(&mut p.limits.cpus, values::cpus(v.text())?))
        .judged(|p, v, _| Effect::of_limit(values::cpus(v.text())?, p.limits.cpus)),
    Key::new("limits.memory", One, MEMORY, |p, v, _| put(&mut p.limits.memory, values::memory(v.text())?))
        .judged(|p, v, _| Effect::of_limit(values::memory(v.text())?, p.limits.memory)),
    Key::new("limits.processes", One, PROCESSES, |p, v, _| put(&mut p.limits.processes, values::processes(v.text())?))
        .judged(|p, v, _| Effect::of_limit(values::processes(v.text())?, p.limits.processes)),

    Key::new("checkpoint.enabled", One, Flag, |p, v, _| put(&mut p.checkpoint.enabled, v.flag()))
        .judged(|p, v, _| Effect::of(!v.flag(), !p.checkpoint.enabled)),
    Key::new("checkpoint.exclude", Set, PATTERN, |p, v, at| add(&mut p.checkpoint.exclude, at.pattern(v.text())?)),

    Key::new("build.packages", Set, Text(word), |p, v, _| add(&mut p.build.packages, v.string())),
    Key::new("build.root_steps", Steps, Text(any), |p, v, _| append(&mut p.build.root_steps, v)),
    Key::new("build.custom_steps", Steps, Text(any), |p, v, _| append(&mut p.build.custom_steps, v)),

    Key::new("agents.*.command", Whole, Text(any), |p, v, _| put(&mut agent(p, v).command, command(v)?)).named(agent_name),
    Key::new("agents.*.yolo_args", Whole, Text(any), |p, v, _| put(&mut agent(p, v).yolo_args, v.values.clone())).named(agent_name),
    Key::new("agents.*.secrets", Set, Text(variable), |p, v, _| add(&mut agent(p, v).secrets, v.string())).named(agent_name),
    Key::new("agents.*.hosts", Set, HOST, |p, v, _| add(&mut agent(p, v).hosts, v.parse()?)).named(agent_name),

    Key::new("backlog.setup", One, Text(any), |p, v, _| put(&mut p.backlog.setup, v.string())),
    Key::new("backlog.verify", One, Text(any), |p, v, _| put(&mut p.backlog.verify, v.string())),
];

/// The row for a path, and the name that stands for its `*`.
pub(crate) fn find<'a>(path: &[&'a str]) -> Option<(usize, &'a str)> {
    KEYS.iter().enumerate().find_map(|(row, key)| Some((row, key.matches(path)?)))
}

fn put<T>(field: &mut T, value: impl Into<T>) -> Result<()> {
    *field = value.into();
    Ok(())
}

fn add<T>(list: &mut Vec<T>, item: T) -> Result<()> {
    list.push(item);
    Ok(())
}

fn append(steps: &mut Vec<String>, more: &Assignment) -> Result<()> {
    steps.extend_from_slice(&more.values);
    Ok(())
}

fn link(policy: &mut Policy, agent: &str, linked: bool) -> Result<()> {
    policy.link.retain(|other| other != agent);
    policy.link.extend(linked.then(|| agent.to_owned()));
    Ok(())
}

fn vm(policy: &mut Policy) -> &mut Vm {
    policy.network.vm.get_or_insert_with(|| Vm { enabled: false, host: "vm.local".into(), ports: Vec::new() })
}

fn agent<'a>(policy: &'a mut Policy, given: &Assignment) -> &'a mut CustomAgent {
    policy.agents.entry(given.name.clone()).or_default()
}

fn command(given: &Assignment) -> Result<Vec<String>> {
    if given.text().is_empty() {
        return Err(wrong("", "a program", "write command = [\"PROGRAM\", \"ARGUMENT\"]"));
    }
    Ok(given.values.clone())
}

fn endpoints(given: &Assignment) -> Result<Vec<Endpoint>> {
    given.values.iter().map(|text| text.parse()).collect()
}

fn judge_runtime(policy: &Policy, given: &Assignment, _: Places<'_>) -> Result<Effect> {
    if given.parse::<Runtime>()? == policy.runtime {
        return Ok(Effect::Nothing);
    }
    Effect::both_if(policy.runtime == Runtime::Host)
}

/// A read-only mount also narrows if it covers something writable.
fn judge_mount(policy: &Policy, given: &Assignment, at: Places<'_>) -> Result<Effect> {
    let new = at.mount(given.text(), &given.origin)?;
    let covers = || {
        new.target.starts_with(at.root)
            || policy.mounts.iter().any(|old| !old.read_only && new.target.starts_with(&old.target))
    };
    Effect::both_if(new.read_only && covers())
}

/// A secret's new hosts replace the old ones, and may be fewer.
fn judge_secret(policy: &Policy, given: &Assignment, _: Places<'_>) -> Result<Effect> {
    let new = endpoints(given)?;
    Effect::both_if(policy.secrets.get(&given.name).is_some_and(|old| *old != new))
}
