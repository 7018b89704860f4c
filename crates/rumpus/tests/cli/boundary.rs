//! Promise 1: only the project. Each canary is first shown to be visible without the box.

use crate::world;

#[test]
fn the_real_home_and_other_projects_are_unseen() {
    let world = world();
    for canary in ["~/.ssh/id_ed25519", "~/src/other/notes", "~/.config/rumpus/note"] {
        world.write(canary, "canary");
        assert_eq!(world.on_host(&format!("cat {canary}")).ok(), "canary");
        world.in_box(&format!("cat {canary}")).says("No such file").fails(1);
    }
}
