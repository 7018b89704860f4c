//! Turns a refusal by the kernel into its likely cause, and the command that lifts it.

use std::io;
use std::path::Path;

use rumpus_error::Error;
use rumpus_wire::Failure;

pub(super) const START_INIT: &str = "start the box's init";

pub(super) fn explain(failure: &Failure) -> Error {
    let setting =
        |name: &str| std::fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/"))).ok();
    let program = std::env::current_exe().unwrap_or_default();
    let error = Error::cannot(&failure.action, io::Error::from_raw_os_error(failure.errno));
    hints(failure, &setting, &program).into_iter().fold(error, Error::hint)
}

fn hints(failure: &Failure, setting: &dyn Fn(&str) -> Option<String>, program: &Path) -> Vec<String> {
    let is = |name, value| setting(name).is_some_and(|text| text.trim() == value);
    let sysctl = |cause: &str, assignment: &str| vec![cause.to_owned(), format!("sudo sysctl {assignment}")];
    let about_a_path = failure.action.contains('/')
        && !failure.action.ends_with(" /proc")
        && !failure.action.ends_with(" /sys");
    match failure.errno {
        libc::ENOSYS => vec!["the native runtime needs Linux 5.12 or later".into()],
        libc::EACCES if failure.action == START_INIT && is("vm.memfd_noexec", "2") => {
            sysctl("this system forbids programs that run from memory; to allow those that ask, run:", "vm.memfd_noexec=1")
        }
        libc::ELOOP | libc::ENOTDIR | libc::EINVAL if about_a_path => vec![
            "a symbolic link or a file is in the way, and rumpus follows no link that a box could have made".into(),
        ],
        libc::EROFS if about_a_path => vec!["a mount inside a read-only folder needs its target to exist; choose another".into()],
        _ if about_a_path => Vec::new(),
        libc::ENOSPC => {
            let kinds = ["user", "pid", "net", "mnt", "ipc", "uts", "cgroup"].map(|kind| format!("user.max_{kind}_namespaces"));
            let none = kinds.iter().find(|name| setting(name).is_some_and(|text| text.trim() == "0"));
            sysctl("this system allows you no more namespaces; to allow more, run:", &format!("{}=16384", none.unwrap_or(&kinds[0])))
        }
        libc::EPERM | libc::EACCES if is("kernel.unprivileged_userns_clone", "0") => {
            sysctl("this system lets only root make user namespaces; to allow them, run:", "kernel.unprivileged_userns_clone=1")
        }
        libc::EPERM | libc::EACCES if is("kernel.apparmor_restrict_unprivileged_userns", "1") => {
            vec!["AppArmor keeps programs without a profile from using user namespaces; to give rumpus one, run:".into(), apparmor_command(program)]
        }
        libc::EPERM | libc::EACCES => vec![
            "a container or sandbox around rumpus forbids nested namespaces or mounts".into(),
            "run rumpus outside it; for Docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`".into(),
        ],
        _ => Vec::new(),
    }
}

fn apparmor_command(program: &Path) -> String {
    let mut pattern = String::new();
    for c in program.to_string_lossy().chars() {
        pattern.extend(r#"\"*?[]{}^"#.contains(c).then_some('\\').into_iter().chain([c]));
    }
    let profile = format!("abi <abi/4.0>, profile rumpus \"{pattern}\" flags=(unconfined) {{ userns, }}");
    let script = "cat >/etc/apparmor.d/rumpus && apparmor_parser -r /etc/apparmor.d/rumpus";
    format!("printf '%s\\n' {} | sudo sh -c '{script}'", shlex::try_quote(&profile).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_hint(action: &str, errno: i32, (name, value): (&str, &str)) -> String {
        let setting = |asked: &str| (asked == name).then(|| format!("{value}\n"));
        hints(&Failure { action: action.into(), errno }, &setting, Path::new("/my bin/rumpus"))
            .pop()
            .unwrap_or_default()
    }

    #[test]
    fn each_restriction_gets_its_own_fix() {
        let make = "make the box's network";
        assert_eq!(
            last_hint(make, libc::ENOSPC, ("user.max_net_namespaces", "0")),
            "sudo sysctl user.max_net_namespaces=16384"
        );
        assert_eq!(
            last_hint(make, libc::EPERM, ("kernel.unprivileged_userns_clone", "0")),
            "sudo sysctl kernel.unprivileged_userns_clone=1"
        );
        let apparmor = ("kernel.apparmor_restrict_unprivileged_userns", "1");
        assert!(
            last_hint(make, libc::EPERM, apparmor)
                .contains(r#"profile rumpus "/my bin/rumpus" flags=(unconfined) { userns, }"#)
        );
        assert_eq!(last_hint("mount /srv/private", libc::EACCES, apparmor), "");
    }
}
