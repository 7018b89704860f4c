//! Whether the work may start sandboxes that have mounts of their own, as bubblewrap's do.
//!
//! The kernel keeps a covered file from being renamed or removed only for processes in whose own mount
//! namespace it is covered. So a box that can make one could move a hidden file or the git hooks aside.

use rumpus_config::PROJECT_FILE;

use super::Plan;
use crate::Line;

pub(super) fn decide(plan: &mut Plan) {
    let policy = plan.policy();
    let confines_itself = !policy.yolo && plan.agents.iter().any(|(agent, _)| agent.own_sandbox);
    // A box can write `yolo = false` into the project's file, and must gain nothing by that.
    let is_users_choice = || {
        plan.settings
            .entries()
            .iter()
            .any(|entry| entry.key == "yolo" && !entry.origin.contains(PROJECT_FILE))
    };
    plan.sandbox.nested_sandboxes = policy.nested_sandboxes || confines_itself && is_users_choice();
    if confines_itself && !plan.sandbox.nested_sandboxes {
        plan.notices.push(Line::note(
            "note",
            "the agent's own sandbox cannot start in this box",
            "add `--no-yolo`",
        ));
    }
}
