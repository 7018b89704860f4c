//! Random trees and random damage.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rumpus_tree::Folder;

use crate::project::{Project, assert_same};

const NAMES: [&[u8]; 5] = [b"a", b"b", b"a b\n", b"\xff\xfe", b"target"];

#[derive(Clone, Debug)]
enum Step {
    Write(u8, usize),
    /// Changes a byte, and keeps size and mtime.
    Sneak,
    Folder,
    Symlink(PathBuf),
    HardLink(PathBuf),
    Move(PathBuf),
    Remove,
    Mode(u32),
    Tag,
}

fn steps(modes: &'static [u32], tags: u32) -> impl Strategy<Value = Vec<(PathBuf, Step)>> {
    let name = prop::sample::select(&NAMES[..]).prop_map(OsStr::from_bytes);
    let path = prop::collection::vec(name, 1..4).prop_map(PathBuf::from_iter);
    let size = prop_oneof![40 => 0..40usize, 1 => (1usize << 20) - 1..(1 << 20) + 3];
    let step = prop_oneof![
        20 => (0..3u8, size).prop_map(|(byte, size)| Step::Write(byte, size)),
        6 => Just(Step::Sneak),
        4 => Just(Step::Folder),
        4 => path.clone().prop_map(Step::Symlink),
        4 => path.clone().prop_map(Step::HardLink),
        6 => path.clone().prop_map(Step::Move),
        6 => Just(Step::Remove),
        8 => prop::sample::select(modes).prop_map(Step::Mode),
        1 => Just(if tags > 0 { Step::Tag } else { Step::Folder }),
    ];
    prop::collection::vec((path, step), 0..40)
}

/// Many steps do not fit the tree that they meet, and do nothing.
fn play(root: &Path, steps: &[(PathBuf, Step)]) {
    let folder = Folder::open(root).unwrap();
    for (relative, step) in steps {
        let path = root.join(relative);
        let clear = || {
            _ = relative.parent().map(|parent| folder.make_dirs(parent));
            folder.remove_all(relative).is_ok()
        };
        let is_real = || folder.metadata(relative).is_ok_and(|found| found.is_some()) && !path.is_symlink();
        _ = match step {
            Step::Write(byte, size) if clear() => fs::write(&path, vec![*byte; *size]),
            Step::Sneak if is_real() => fs::File::options().write(true).open(&path).and_then(|file| {
                let found = file.metadata()?;
                file.write_all_at(&b"!"[..found.len().min(1) as usize], 0)?;
                file.set_modified(found.modified()?)
            }),
            Step::Folder if clear() => fs::create_dir(&path),
            Step::Symlink(target) if clear() => symlink(target, &path),
            Step::HardLink(other) if clear() => fs::hard_link(root.join(other), &path),
            Step::Move(other) if clear() => fs::rename(root.join(other), &path),
            Step::Remove => Ok(_ = folder.remove_all(relative)),
            Step::Mode(mode) if is_real() => fs::set_permissions(&path, Permissions::from_mode(*mode)),
            Step::Tag if !relative.ends_with("target") && is_real() => {
                fs::write(path.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55")
            }
            _ => Ok(()),
        };
    }
}

const READABLE: &[u32] = &[0o755, 0o700, 0o555, 0o1777, 0o500];
const ANY: &[u32] = &[0o755, 0o644, 0o555, 0o400, 0o100, 0];

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn undo_gives_the_tree_back_and_redo_the_damage(tree in steps(READABLE, 0), damage in [steps(ANY, 1), steps(ANY, 1)]) {
        let project = Project::new("");
        play(&project.root, &tree);
        let mut pictures = vec![project.picture()];
        for steps in &damage {
            let recording = project.begin();
            play(&project.root, steps);
            let (summary, picture) = (recording.finish().unwrap(), project.picture());
            prop_assert_eq!(summary.totals.is_empty(), Some(&picture) == pictures.last());
            pictures.push(picture);
        }
        pictures.dedup();
        for earlier in pictures.iter().rev().skip(1) {
            project.undo();
            assert_same(&project.picture(), earlier);
        }
        prop_assert!(project.store.plan_undo(None, &[], false).unwrap().is_none());
        project.store.gc(&Default::default()).unwrap();
        for later in pictures.iter().skip(1) {
            project.redo();
            assert_same(&project.picture(), later);
        }
    }

    #[test]
    fn later_work_survives_an_undo_and_comes_back_after_a_forced_one(all in [steps(READABLE, 0), steps(READABLE, 0), steps(READABLE, 0)]) {
        let project = Project::new("");
        play(&project.root, &all[0]);
        let recording = project.begin();
        play(&project.root, &all[1]);
        prop_assume!(!recording.finish().unwrap().totals.is_empty());
        let after = project.picture();
        play(&project.root, &all[2][..all[2].len() / 4]);
        let now = project.picture();

        let plan = project.plan(false);
        if plan.is_blocked() {
            prop_assert!(project.store.apply(&plan).is_err());
            assert_same(&project.picture(), &now);
            project.apply(&project.plan(true));
        } else {
            project.apply(&plan);
            let undone = project.picture();
            for (path, entry) in now.iter().filter(|(path, entry)| after.get(*path) != Some(entry) && entry.0 & 0o100_000 != 0) {
                prop_assert_eq!(undone.get(path), Some(entry));
            }
        }
        if project.picture() != now {
            project.redo();
        }
        assert_same(&project.picture(), &now);
    }
}
