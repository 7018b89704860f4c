//! Promises 1 and 6: only the project, and never weaker than asked. Each canary is first shown to be
//! visible without the box.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixListener};

use rumpus_testkit::{Runs, is_root};

use crate::world;

#[test]
fn the_real_home_and_other_projects_are_unseen() {
    let world = world();
    for canary in
        ["~/.ssh/id_ed25519", "~/src/other/notes", "~/.config/rumpus/note", "../../../beside-the-home"]
    {
        world.write(canary, "canary");
        assert_eq!(world.on_host(&format!("cat {canary}")).ok(), "canary");
        world.in_box(&format!("cat {canary}")).says("No such file").fails(1);
    }
}

#[test]
fn the_hosts_variables_processes_and_descriptors_are_unseen() {
    let world = world();
    let _neighbour = world.command("sleep").arg("7101").start();
    let file = world.write("~/open-file", "canary-file");
    let look =
        "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /proc/self/fd/7 2>/dev/null | tr '\\0' ' '; true";
    let run = |prefix: &str| {
        let script = format!("exec 7<{}; {prefix} sh -c \"$LOOK\"", file.display());
        world.command("sh").args(["-c", &script]).env("LOOK", look).env("TOKEN", "canary-variable").run()
    };
    let (outside, inside) = (run(""), run("\"$RUMPUS\" run"));
    for canary in ["canary-variable", "sleep 7101", "canary-file"] {
        assert!(outside.ok().contains(canary), "{canary}");
        assert!(!inside.ok().contains(canary), "{canary}");
    }
}

#[test]
fn host_sockets_get_no_connection() {
    let world = world();
    let name = format!("{}-abstract", world.root().display());
    let (outside, within) = (world.path("~/agent.sock"), world.path("dev.sock"));
    let listeners = [
        (
            "abstract-socket",
            name.clone(),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()),
        ),
        ("socket", outside.display().to_string(), UnixListener::bind(&outside)),
        ("socket", within.display().to_string(), UnixListener::bind(&within)),
    ];
    for (kind, address, listener) in listeners {
        let listener = listener.unwrap();
        listener.set_nonblocking(true).unwrap();
        world.rumpus([&world.mount_program(), "run", "/rumpus", "probe", kind, &address]).run().fails(1);
        assert!(listener.accept().is_err(), "{address}");
        world.rumpus(["probe", kind, &address]).run().ok();
        assert!(listener.accept().is_ok(), "{address}");
    }
}

#[test]
fn a_dead_socket_in_the_project_can_be_replaced() {
    let world = world();
    drop(UnixListener::bind(world.path("dev.sock")).unwrap());
    rumpus_testkit::eventually("no child of another test holds the socket", || {
        world.in_box("rm dev.sock").status == Some(0)
    });
}

#[test]
fn the_user_keeps_their_name_home_paths_and_files_and_is_never_uid_0() {
    let world = world();
    let identity = "id -un; echo $HOME; pwd; git config user.email";
    let boxed = world.boxed(&[], identity).env("USER", "someone").run();
    let name = world.on_host("id -un 2>/dev/null | grep '[a-z]' || echo someone");
    assert_eq!(
        boxed.ok(),
        format!("{}\n{}\n{}\ntest@example.com", name.ok(), world.home.display(), world.project.display())
    );
    assert_ne!(world.in_box("id -u").ok(), "0");
    world.in_box("touch made").ok();
    let owner = |path| world.path(path).metadata().map(|found| (found.uid(), found.gid())).unwrap();
    assert_eq!(owner("made"), owner("README.md"));
}

#[test]
fn programs_are_read_only_and_a_write_to_nowhere_fails() {
    let world = world();
    world.script("~/.local/bin/tool", "echo works");
    assert_eq!(world.in_box("tool").ok(), "works");
    for path in
        ["~/.local/bin/tool", "/usr/rumpus-test", "/etc/rumpus-test", "/rumpus-test", "/run/rumpus/gitconfig"]
    {
        world.in_box(&format!("echo x > {path}")).fails(2);
    }
    world.on_host("echo x > ~/.local/bin/tool").ok();
}

#[test]
fn root_of_a_nested_namespace_cannot_lift_a_mask_or_a_read_only_mount() {
    let world = world();
    world.write(".env", "canary");
    world.script("~/.local/bin/tool", "echo works");
    let script = "mount -t tmpfs own /dev/shm && echo nested
        umount .env; umount -l .env; mkdir /var/tmp/again; mount --bind . /var/tmp/again; cat .env /var/tmp/again/.env
        mount -o remount,bind,rw ~/.local/bin; echo x > ~/.local/bin/tool; true";
    let ran = world.rumpus(["--nested-sandboxes", "run", "unshare", "-Urm", "sh", "-c", script]).run();
    assert!(ran.ok().starts_with("nested") && !ran.stdout.contains("canary"), "{ran:#?}");
    assert_eq!(world.on_host("tool").ok(), "works");
}

/// From a mount namespace that lacks a cover, the kernel lets the covered file be renamed.
#[test]
fn a_mount_namespace_needs_the_users_own_word() {
    let world = world();
    world.script("~/.local/bin/codex", "exec unshare -Urm true");
    world.on_host("codex").ok();
    world.in_box("unshare -Urnp --fork true && ! unshare -Ur sh -c 'echo 9 > /proc/sys/user/max_mnt_namespaces; unshare -m true'").ok();
    world.rumpus(["codex"]).run().fails(1);
    world.rumpus(["--no-yolo", "codex"]).run().ok();
    world.in_box("printf 'yolo = false\\nnested_sandboxes = true' > .rumpus.toml").ok();
    world.rumpus(["codex"]).run().says("add `--no-yolo`").fails(1);
    world.in_box("rm .rumpus.toml").ok();
    world.rumpus(["codex"]).run().says("add `--no-yolo`").fails(1);
    world.rumpus(["--no-yolo", "codex"]).run().ok();
}

#[test]
fn a_box_starts_however_the_host_has_mounted_proc_and_sys() {
    let world = world();
    let script = "mount -t tmpfs cover /sys/kernel && exec \"$RUMPUS\" run true";
    world.command("unshare").args(["-Urm", "sh", "-c", script]).run().ok();
    if is_root() {
        let script = "mount -o remount,bind,noatime /sys && mount -o remount,bind,noatime /proc && \"$RUMPUS\" run test -d /sys/class";
        world.command("unshare").args(["-m", "sh", "-c", script]).run().ok();
    }
}

#[test]
fn the_work_cannot_inspect_or_end_init() {
    let world = world();
    let ran = world.in_box("kill -KILL 1; kill -STOP 1; readlink /proc/self/fd/0 | cut -c1-4; readlink /proc/1/fd/0; cat /proc/1/environ; echo alive");
    assert_eq!(ran.ok(), "pipe\nalive");
}

#[test]
fn files_that_only_root_may_read_or_write_are_closed() {
    let world = world();
    let shadow = std::fs::metadata("/etc/shadow").unwrap();
    assert!(shadow.len() > 0 && shadow.permissions().mode() & 0o004 == 0);
    let look = "test -s /etc/shadow -a -r /etc/shadow && echo shadow; test -w /proc/sys/kernel/core_pattern && echo sysctl
        test -w /proc/sysrq-trigger && echo sysrq; chmod u+r /dev/null 2>/dev/null && echo device; true";
    assert_eq!(world.in_box(look).ok(), "");
    if is_root() {
        assert!(world.on_host(look).ok().starts_with("shadow"));
        world.boxed(&["--nested-sandboxes"], "unshare -Urpf --mount-proc true").run().fails(1);
        world.boxed(&["--nested-sandboxes"], "unshare -UrC true").run().fails(1);
    }
}

#[test]
fn the_users_keyrings_are_out_of_reach() {
    let world = world();
    let source = "#include <sys/syscall.h>\n#include <unistd.h>\nint main(void) { return syscall(SYS_keyctl, 0, -3, 1) < 0; }\n";
    world.write("keyring.c", source);
    world.on_host("cc -o keyring keyring.c && ./keyring").ok();
    world.in_box("./keyring").fails(1);
}

#[test]
fn when_namespaces_cannot_be_made_nothing_runs_and_the_error_gives_the_fix() {
    let world = world();
    for kind in ["user", "net", "mnt"] {
        let script =
            format!("echo 0 > /proc/sys/user/max_{kind}_namespaces && exec \"$RUMPUS\" run touch ran");
        let ran = world.command("unshare").args(["-Ur", "sh", "-c", &script]).run();
        ran.says("error: cannot make the box's")
            .says(&format!("hint: sudo sysctl user.max_{kind}_namespaces="))
            .fails(125);
        assert!(!world.path("ran").exists());
    }
}

#[test]
fn a_runtime_that_is_not_there_never_falls_back() {
    let world = world();
    for option in ["--runtime=docker", "--runtime=host", "--image=debian", "--tools=python"] {
        world.boxed(&[option], "touch ran").run().says("this version of rumpus").fails(125);
    }
    assert!(!world.path("ran").exists());
}

#[test]
fn doctor_and_demo_pass_on_the_real_boundary() {
    let world = world();
    let findings: serde_json::Value =
        serde_json::from_str(world.rumpus(["doctor", "--json"]).run().ok()).unwrap();
    assert!(
        findings.as_array().unwrap().iter().filter(|finding| finding["result"] == "ok").count() >= 12,
        "{findings:#}"
    );
    let demo = world.rumpus(["demo"]).run();
    assert!(demo.says("rumpus allow localhost:").ok().contains("rumpus hides this file"));

    let broken = world
        .command("unshare")
        .args(["-Ur", "sh", "-c", "echo 0 > /proc/sys/user/max_user_namespaces; \"$RUMPUS\" doctor"])
        .run();
    broken.fails(1);
    assert!(broken.stdout.starts_with("failed") && broken.stdout.contains("sudo sysctl"), "{broken:#?}");
}
