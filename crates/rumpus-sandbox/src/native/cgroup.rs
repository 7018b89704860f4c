//! Explicit limits on CPU, memory and processes. A box with none needs no cgroup.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use rumpus_config::Limits;
use rumpus_error::{Context, Error, Result};
use rustix::fs::Access;
use rustix::process::Pid;

const ROOT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "rumpus-";
/// Microseconds.
const CPU_PERIOD: f64 = 100_000.0;

/// One limit, as the files to write under each version of cgroups. Only a controller's first file
/// always exists: the ones for swap need a kernel that counts it.
struct Setting {
    controller: &'static str,
    v1: Vec<(&'static str, String)>,
    v2: Vec<(&'static str, String)>,
}

fn settings(limits: &Limits, superuser: bool) -> Vec<Setting> {
    let cpu = limits.cpus.map(|cpus| (cpus * CPU_PERIOD).round()).map(|quota| Setting {
        controller: "cpu",
        v1: vec![("cpu.cfs_quota_us", quota.to_string())],
        v2: vec![("cpu.max", format!("{quota} {CPU_PERIOD}"))],
    });
    let memory = limits.memory.map(|bytes| Setting {
        controller: "memory",
        v1: vec![
            ("memory.limit_in_bytes", bytes.to_string()),
            ("memory.memsw.limit_in_bytes", bytes.to_string()),
        ],
        v2: vec![("memory.max", bytes.to_string()), ("memory.swap.max", "0".into())],
    });
    // `RLIMIT_NPROC` serves everyone but root. The cgroup also holds init and a terminal's leader.
    let processes = limits.processes.filter(|_| superuser).map(|count| {
        let files = vec![("pids.max", (u64::from(count) + 2).to_string())];
        Setting { controller: "pids", v1: files.clone(), v2: files }
    });
    [cpu, memory, processes].into_iter().flatten().collect()
}

/// The box's cgroups: one under version 2, or one for each controller under version 1.
#[derive(Default)]
pub(super) struct Cgroups(Vec<PathBuf>);

impl Cgroups {
    pub(super) fn create(limits: &Limits, superuser: bool) -> Result<Self> {
        let settings = settings(limits, superuser);
        if settings.is_empty() {
            return Ok(Self::default());
        }
        let membership = fs::read_to_string("/proc/self/cgroup").at("read", "/proc/self/cgroup")?;
        Self::create_below(Path::new(ROOT), &membership, &settings).map_err(|error| {
            error
                .hint("limits need a cgroup that you may write; with systemd, start rumpus as `systemd-run --user --scope rumpus ...`")
                .hint("or leave out the limit")
        })
    }

    fn create_below(root: &Path, membership: &str, settings: &[Setting]) -> Result<Self> {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("{PREFIX}{}-{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let unified: Vec<_> = settings
            .iter()
            .map(|setting| setting.controller)
            .filter(|name| own(root, membership, name).is_none())
            .collect();
        let mut cgroups = Self::default();
        for setting in settings {
            let (parent, files) = match own(root, membership, setting.controller) {
                Some(parent) => (parent, &setting.v1),
                None => (delegated(root, membership, &unified)?, &setting.v2),
            };
            let folder = parent.join(&name);
            if !cgroups.0.contains(&folder) {
                remove_abandoned(&parent);
                fs::create_dir(&folder).at("create the cgroup", &folder)?;
                cgroups.0.push(folder.clone());
            }
            for (index, (file, value)) in files.iter().enumerate() {
                if index == 0 || folder.join(file).exists() {
                    fs::write(folder.join(file), value).at("write", folder.join(file))?;
                }
            }
        }
        Ok(cgroups)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn admit(&self, pid: Pid) -> Result<()> {
        let pid = pid.as_raw_pid().to_string();
        self.0.iter().try_for_each(|folder| {
            fs::write(folder.join("cgroup.procs"), &pid).at("move the box into", folder)
        })
    }

    pub(super) fn ran_out_of_memory(&self) -> bool {
        let files = self
            .0
            .iter()
            .flat_map(|folder| ["memory.events", "memory.oom_control"].map(|file| folder.join(file)));
        let counts_a_kill = |line: &str| line.strip_prefix("oom_kill ").is_some_and(|count| count != "0");
        files.filter_map(|file| fs::read_to_string(file).ok()).any(|text| text.lines().any(counts_a_kill))
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// This process's cgroup in the version 1 hierarchy that has `controller`. The unified one is called "".
fn own(root: &Path, membership: &str, controller: &str) -> Option<PathBuf> {
    membership.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        controllers
            .split(',')
            .any(|name| name == controller)
            .then(|| root.join(controllers).join(path.trim_start_matches('/')))
    })
}

/// Under version 2, a cgroup that holds processes cannot limit its children. So the box's goes below the
/// nearest one that hands down these controllers and that the user may write.
fn delegated(root: &Path, membership: &str, controllers: &[&str]) -> Result<PathBuf> {
    let own = own(root, membership, "").unwrap_or_default();
    let serves = |folder: &&Path| {
        let handed_down = fs::read_to_string(folder.join("cgroup.subtree_control")).unwrap_or_default();
        controllers.iter().all(|wanted| handed_down.split_whitespace().any(|name| name == *wanted))
            && rustix::fs::access(folder.join("cgroup.procs"), Access::WRITE_OK).is_ok()
    };
    let found = own.ancestors().take_while(|folder| folder.starts_with(root)).find(serves);
    found.map(Path::to_owned).ok_or_else(|| {
        Error::new(format_args!(
            "cannot limit {}: no cgroup with that is delegated to you",
            controllers.join(" and ")
        ))
    })
}

/// Clears what killed supervisors left. The kernel refuses to remove a cgroup that is in use.
fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let owner = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.split('-').next());
        if owner.is_some_and(|pid| !Path::new("/proc").join(pid).exists()) {
            let _ = fs::remove_dir(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMBERSHIP: &str = "0::/user/app/terminal\n";

    /// Plain folders in the shape of a systemd user's version 2 hierarchy.
    fn hierarchy() -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (folder, controllers) in
            [("user", "cpu memory pids"), ("user/app", "memory pids"), ("user/app/terminal", "")]
        {
            fs::create_dir(root.path().join(folder)).unwrap();
            fs::write(root.path().join(folder).join("cgroup.subtree_control"), controllers).unwrap();
            fs::write(root.path().join(folder).join("cgroup.procs"), "").unwrap();
        }
        root
    }

    #[test]
    fn one_version_2_cgroup_goes_where_every_controller_is_handed_down() {
        let root = hierarchy();
        let limits = Limits { cpus: Some(1.5), memory: Some(1 << 30), processes: Some(50) };
        let cgroups = Cgroups::create_below(root.path(), MEMBERSHIP, &settings(&limits, false)).unwrap();
        let [folder] = &cgroups.0[..] else { panic!("{:?}", cgroups.0) };
        assert_eq!(folder.parent().unwrap(), root.path().join("user"));
        assert_eq!(fs::read_to_string(folder.join("cpu.max")).unwrap(), "150000 100000");
        assert_eq!(fs::read_to_string(folder.join("memory.max")).unwrap(), "1073741824");
        assert!(!folder.join("pids.max").exists());
    }

    #[test]
    fn a_limit_with_no_delegated_controller_is_an_error() {
        let root = hierarchy();
        fs::write(root.path().join("user/cgroup.subtree_control"), "memory pids").unwrap();
        let limits = Limits { cpus: Some(1.0), ..Limits::default() };
        let error = Cgroups::create_below(root.path(), MEMBERSHIP, &settings(&limits, false)).err().unwrap();
        assert_eq!(error.message, "cannot limit cpu: no cgroup with that is delegated to you");
    }
}
