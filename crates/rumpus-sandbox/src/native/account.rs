//! The box's user: the host's by name, home and shell, and never uid 0.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::User;

/// Root's number in the box. Agents refuse autonomy as uid 0, and uid 0 would keep capabilities.
const IN_PLACE_OF_ROOT: u32 = 1000;

pub(super) fn user(home: &Path) -> User {
    let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let entry = |file, id: u32| {
        let text = String::from_utf8_lossy(&fs::read(file).ok()?).into_owned();
        let id = id.to_string();
        let line = text.lines().find(|line| line.split(':').nth(2) == Some(&id))?;
        Some(line.split(':').map(str::to_owned).collect::<Vec<_>>())
    };
    let account = entry("/etc/passwd", uid).unwrap_or_default();
    // An account from a directory service is in no file, and asking the service would take milliseconds.
    let name = account
        .first()
        .cloned()
        .or_else(|| env::var("USER").ok().filter(|name| fits(name)))
        .unwrap_or_else(|| "user".into());
    let shells =
        env::var("SHELL").ok().into_iter().chain(account.get(6).cloned()).chain(["/bin/bash".into()]);
    let mut shells = shells
        .filter(|shell| fits(shell) && !shell.ends_with("/nologin") && !shell.ends_with("/false"))
        .map(PathBuf::from);
    User {
        group: entry("/etc/group", gid).map_or_else(|| name.clone(), |mut fields| fields.swap_remove(0)),
        name,
        uid: if uid == 0 { IN_PLACE_OF_ROOT } else { uid },
        gid: if uid == 0 { IN_PLACE_OF_ROOT } else { gid },
        home: home.to_owned(),
        shell: shells.find(|shell| shell.is_absolute() && shell.exists()).unwrap_or_else(|| "/bin/sh".into()),
    }
}

/// Whether this can be a field of `/etc/passwd`.
fn fits(field: &str) -> bool {
    !field.is_empty() && !field.contains([':', '\n'])
}

/// Files of other users appear to belong to 65534, since the box maps only one user.
pub(super) fn passwd(User { name, uid, gid, home, shell, .. }: &User) -> String {
    let home = Some(home.to_string_lossy()).filter(|home| fits(home)).unwrap_or("/".into());
    format!(
        "{name}:x:{uid}:{gid}::{home}:{}\nroot:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
        shell.display()
    )
}

pub(super) fn group(User { group, gid, .. }: &User) -> String {
    format!("{group}:x:{gid}:\nroot:x:0:\nnogroup:x:65534:\n")
}
