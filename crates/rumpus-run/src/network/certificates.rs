//! Has the box trust what the host does, and the gateway's authority, which vouches only for hosts with a
//! secret. Of the user's files, nothing but certificates enters.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rumpus_gateway::{ROOT_VARIABLES, certificates_pem};
use rumpus_sandbox::{Content, Cover, File};

use crate::{Line, Plan, quote};

/// Debian and Arch, Fedora, openSUSE, Alpine.
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
/// These hold what the bundle does, a file each.
const FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/// Settles which files hold the user's extra roots: those that variables name, and `from_settings`.
pub(super) fn find(plan: &mut Plan, from_settings: Vec<PathBuf>) {
    let named: BTreeSet<_> =
        plan.gateway.upstream.extra_roots().iter().cloned().chain(from_settings).collect();
    let mut roots = BTreeSet::new();
    for path in named {
        match plan.users_file(&path) {
            Some(real) if FOLDERS.iter().any(|folder| real == Path::new(folder)) => {}
            Some(real) => match real.read_dir() {
                Ok(entries) => {
                    roots.extend(entries.flatten().filter_map(|entry| plan.users_file(&entry.path())))
                }
                Err(_) => drop(roots.insert(real)),
            },
            None if path.exists() => plan.notices.push(Line::urgent(
                "ignored",
                format_args!("the certificates in {}", quote(path)),
                "a box could write them; move them out of the project",
            )),
            None => {}
        }
    }
    plan.gateway.upstream.set_extra_roots(roots.into_iter().collect());
}

pub(super) fn add(plan: &mut Plan, authority: Option<&str>) {
    let roots = plan.gateway.upstream.extra_roots();
    if roots.is_empty() && authority.is_none() {
        return;
    }
    let system = BUNDLES.iter().find_map(|path| Path::new(path).canonicalize().ok());
    let names_system = system.as_ref().is_some_and(|system| roots.contains(system));
    let others = roots.iter().filter(|path| Some(*path) != system.as_ref());
    let own = File::text(
        "authorities.pem",
        others.map(|path| certificates_pem(path)).chain(authority.map(String::from)).collect::<String>(),
    );
    let bundle = system.clone().unwrap_or_else(|| own.path().into());
    for name in ROOT_VARIABLES {
        // Node has the public roots already, and would parse them all at each start.
        let path =
            if name == "NODE_EXTRA_CA_CERTS" && !names_system { own.path().into() } else { bundle.clone() };
        if !plan.policy().environment.contains_key(name) {
            plan.set_variable(name, path);
        }
    }
    if !own.text.is_empty() {
        let appended = Content::Appended(format!("\n{}", own.text));
        plan.sandbox.covers.extend(system.map(|path| Cover::required(path, appended)));
    }
    plan.sandbox.files.push(own);
}
