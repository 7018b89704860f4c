//! Makes, opens and forgets a home. A home appears whole or not at all, and `common` is never removed.

use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rumpus_config::{Dirs, Project};
use rumpus_error::{Context, Error, Result};
use rumpus_tree::{Folder, at};

use crate::source::{Found, Sources};
use crate::{Logins, bring};

const HOME: &str = "home";
const COMMON: &str = "common";
const FORGOTTEN: &str = "forgotten";

/// Each goes before the template's file of that name, which so has the last word.
const SHELL_FILES: [(&str, &str); 3] = [
    (".bashrc", include_str!("bashrc.sh")),
    (".zshrc", include_str!("zshrc.sh")),
    (".profile", "if [ -n \"$BASH_VERSION\" ] && [ -f ~/.bashrc ]; then . ~/.bashrc; fi\n"),
];

#[derive(Debug)]
pub struct Home {
    /// What of the template could not be copied, when this call made the home.
    pub left_out: Vec<Error>,
    pub(crate) folder: Folder,
    pub(crate) dirs: Dirs,
    pub(crate) project: Project,
}

impl Home {
    pub fn open(dirs: &Dirs, project: &Project) -> Result<Self> {
        let state = project.state_dir(dirs);
        let mut left_out = Vec::new();
        // A box can close its home to everyone, the next run included.
        if state.join(HOME).metadata().is_ok_and(|found| found.permissions().mode() & 0o700 != 0o700) {
            fs::set_permissions(state.join(HOME), Permissions::from_mode(0o700))
                .at("open", state.join(HOME))?;
        }
        let folder = match Folder::open(&state.join(HOME)) {
            Ok(folder) if state.join(COMMON).is_dir() => folder,
            _ => {
                let template = Sources::new(dirs, project, &[]).walk(&dirs.config.join("template"), &[]);
                create(&Folder::create(&state)?, &template.files)?;
                left_out = template.left_out;
                Folder::open(&state.join(HOME))?
            }
        };
        Ok(Self { left_out, folder, dirs: dirs.clone(), project: project.clone() })
    }

    /// The folder to mount as the home.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// The folder to mount at `~/project`.
    pub fn common(&self) -> PathBuf {
        self.path().with_file_name(COMMON)
    }

    /// Forgets the project's home, and says whether there was one. Logins and `common` stay.
    pub fn reset(dirs: &Dirs, project: &Project) -> Result<bool> {
        let path = project.state_dir(dirs);
        let existed = path.join(HOME).exists();
        if !path.exists() {
            return Ok(false);
        }
        let state = Folder::open(&path)?;
        state.remove_all(FORGOTTEN)?;
        if existed {
            Logins::collect(dirs)?;
            state.remove_all(bring::RECORD)?;
            // Were the removal cut short, the next run would otherwise start in half a home.
            fs::rename(path.join(HOME), path.join(FORGOTTEN)).at("remove", path.join(HOME))?;
            state.remove_all(FORGOTTEN)?;
        }
        Ok(existed)
    }
}

fn create(state: &Folder, template: &[Found]) -> Result<()> {
    let (common, home): (Vec<_>, Vec<_>) =
        template.iter().partition(|file| file.relative.starts_with(COMMON));
    publish(state, COMMON, |draft| common.iter().try_for_each(|file| copy(file, draft)))?;
    publish(state, HOME, |draft| {
        let draft = &draft.join(HOME);
        home.iter().try_for_each(|file| copy(file, draft))?;
        let folder = Folder::open(draft)?;
        SHELL_FILES.iter().try_for_each(|(name, ours)| {
            let theirs = folder.read(name, u64::MAX)?.unwrap_or_default();
            folder.write(name, &[ours.as_bytes(), &theirs].concat(), 0o600)
        })
    })
}

/// Has `fill` fill `DRAFT/name`, where no box can reach, and moves that into place unless another run has.
fn publish(state: &Folder, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let target = state.path().join(name);
    if target.is_dir() {
        return Ok(());
    }
    let draft_name = at::temporary_name();
    let draft = state.path().join(&draft_name);
    DirBuilder::new().recursive(true).mode(0o700).create(draft.join(name)).at("create", &draft)?;
    let published = fill(&draft).and_then(|()| {
        // A rename would replace an empty folder that the other run has already mounted.
        let _lock = crate::record::lock(state)?;
        if target.is_dir() { Ok(()) } else { fs::rename(draft.join(name), &target).at("create", &target) }
    });
    published.and(state.remove_all(draft_name))
}

/// Keeps the file's time, so that a login in the template never passes for a new one.
fn copy(file: &Found, folder: &Path) -> Result<()> {
    let target = folder.join(&file.relative);
    fs::create_dir_all(target.parent().unwrap_or(folder))
        .and_then(|()| fs::copy(&file.path, &target))
        .and_then(|_| File::open(&target)?.set_modified(file.metadata.modified()?))
        .at("copy", &file.path)
}
