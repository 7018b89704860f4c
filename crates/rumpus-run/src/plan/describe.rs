//! A plan as `--dry-run` shows it. No real value of a secret or of a passed variable appears.

use rumpus_error::Result;
use rumpus_sandbox::Content;

use super::Plan;
use crate::{Hidden, Line, quote};

impl Plan {
    pub fn describe(&self) -> Result<Vec<Line>> {
        let policy = self.policy();
        let mut lines = Vec::new();
        let mut add =
            |label: &str, subject: String, detail: String| lines.push(Line::note(label, subject, detail));
        add("runtime", self.runtime.name().into(), String::new());
        add("project", quote(&self.project.root), format!("starting in {}", quote(&self.project.cwd)));
        add("command", self.command.iter().map(quote).collect::<Vec<_>>().join(" "), String::new());
        for mount in &self.sandbox.mounts {
            let mode = if mount.read_only { "read-only" } else { "writable" };
            let from = if mount.source == mount.target {
                String::new()
            } else {
                format!(", from {}", quote(&mount.source))
            };
            add("mount", quote(&mount.target), format!("{mode}{from}"));
        }
        let hidden = Hidden::find(self, None)?;
        for cover in self.sandbox.covers.iter().chain(&crate::guard::planned_covers(self, &hidden)?) {
            let how = match cover.content {
                Content::Text(_) | Content::Appended(_) => "replaced",
                Content::ReadOnly => "read-only",
                Content::Pinned => "cannot be renamed",
            };
            add("cover", quote(&cover.path), how.into());
        }
        for path in hidden.paths() {
            add("hidden", quote(path), String::new());
        }
        let undo = if self.takes_checkpoints() { "checkpoints before and after" } else { "no checkpoint" };
        add("undo", undo.into(), String::new());
        for (name, value) in &self.environment {
            let is_passed = policy.passthrough_vars.contains(name);
            add("variable", name.clone(), if is_passed { "(the host's value)".into() } else { quote(value) });
        }
        for line in crate::network::describe(self) {
            add(&line.label, line.subject, line.advice);
        }
        if self.sandbox.nested_sandboxes {
            add("allow", "nested sandboxes".into(), String::new());
        }
        let limits = policy.limits;
        let limits = [
            limits.cpus.map(|cpus| format!("{cpus} CPUs")),
            limits.memory.map(|bytes| format!("{} MiB", bytes >> 20)),
            limits.processes.map(|count| format!("{count} processes")),
        ];
        limits.into_iter().flatten().for_each(|limit| add("limit", limit, String::new()));
        Ok(lines)
    }
}
