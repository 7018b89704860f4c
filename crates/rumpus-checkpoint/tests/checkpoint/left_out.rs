use std::os::unix::fs::FileExt;

use rumpus_checkpoint::{Inside, LeftOut, LeftOutChange, Reason};
use rumpus_tree::{Folder, Kind, at};

use crate::project::{Project, assert_same};

const TAG: &str = "echo 'Signature: 8a477f597d28d172789f06886806bc55'";

/// Sets the size of a file, which takes no room.
fn stretch(project: &Project, name: &str, size: u64) -> std::fs::File {
    let file =
        std::fs::File::options().write(true).create(true).truncate(false).open(project.root.join(name));
    file.inspect(|file| file.set_len(size).unwrap()).unwrap()
}

fn named(left_out: &[LeftOut]) -> Vec<(&str, Reason, Option<LeftOutChange>)> {
    left_out.iter().map(|one| (one.path.to_str().unwrap(), one.reason, one.change)).collect()
}

#[test]
fn what_is_left_out_is_named_and_never_touched() {
    let mut project = Project::with_git(&format!(
        "printf 'node_modules\\nbig\\n' >.gitignore; mkdir node_modules cache pgdata; {TAG} >cache/CACHEDIR.TAG
        echo 1 | tee node_modules/f cache/f pgdata/f closed; chmod 200 closed; mkfifo pgdata/pipe"
    ));
    project.options.exclude = vec!["pgdata/".into(), "logs/".into()];
    stretch(&project, "big", 101 << 20);
    let recording = project.begin();
    let listings = recording.listings();
    let Inside::Listed(entries) = listings.inside("".as_ref()) else { panic!("the top is not listed") };
    for (name, kind) in [("a", Kind::File), ("big", Kind::File), ("cache", Kind::Folder)] {
        assert!(entries.contains(&(name.as_ref(), kind)), "{name}");
    }
    assert!(matches!(listings.inside("cache".as_ref()), Inside::LeftOut(Reason::Recreated)));
    assert_eq!(listings.excluded().collect::<Vec<_>>(), ["pgdata"]);
    project.sh("echo 2 | tee a node_modules/f cache/f pgdata/f closed big; chmod 644 closed");
    let changed = Some(LeftOutChange::Changed);
    let news = recording.finish().unwrap().diff.left_out;
    assert_eq!(named(&news), [("big", Reason::Large, changed), ("closed", Reason::Unreadable, changed)]);
    assert_eq!(
        named(&project.plan(false).run.left_out),
        [
            ("big", Reason::Large, changed),
            ("cache", Reason::Recreated, None),
            ("closed", Reason::Unreadable, changed),
            ("node_modules", Reason::Recreated, None),
            ("pgdata", Reason::Excluded, None),
        ]
    );
    project.apply(&project.plan(true));
    assert_eq!(project.sh("cat a node_modules/f cache/f pgdata/f closed big"), "a\n2\n2\n2\n2\n2\n");
}

#[test]
fn a_box_cannot_get_real_files_left_out_of_a_later_run() {
    for crash in [false, true] {
        let project = Project::with_git("mkdir notes target; echo mine | tee notes/f target/f");
        let recording = project.begin();
        project.sh(&format!("{TAG} >notes/CACHEDIR.TAG; echo target >.gitignore"));
        if crash {
            drop(recording)
        } else {
            drop(recording.finish().unwrap())
        }
        project.run("");
        project.run("rm -r notes/f target");
        project.undo();
        assert_eq!(project.sh("cat notes/f target/f"), "mine\nmine\n");
    }
}

#[test]
fn the_user_can_get_a_folder_left_out() {
    let project = Project::with_git("mkdir target");
    assert_eq!(project.run("touch target/one").totals.files, 1);
    project.sh("echo target >.gitignore");
    assert!(project.run("touch target/two").totals.is_empty());
}

#[test]
fn a_tag_hides_nothing_new_from_the_report() {
    let project = Project::with_git("");
    let summary = project.run(&format!(
        "for d in .vscode .ruff_cache; do mkdir $d; {TAG} >$d/CACHEDIR.TAG; touch $d/tasks.json; done"
    ));
    let paths: Vec<_> = summary.diff.files.iter().map(|change| change.path.to_str().unwrap()).collect();
    assert_eq!(paths, [".vscode", ".vscode/CACHEDIR.TAG", ".vscode/tasks.json"]);
}

#[test]
fn undo_deletes_nothing_that_was_left_out_before() {
    let project = Project::with_git(
        "printf 'node_modules\\nbig\\nmoved\\n' >.gitignore; mkdir node_modules; echo 1 >node_modules/f",
    );
    stretch(&project, "big", 101 << 20);
    stretch(&project, "moved", 102 << 20);
    project.run("rm .gitignore; mv moved renamed; mv a node_modules/a");
    project.undo();
    assert_eq!(
        project.sh("ls . node_modules"),
        ".:\na\nb\nbig\nnode_modules\nrenamed\n\nnode_modules:\na\nf\n"
    );
}

#[test]
fn what_is_left_out_is_set_aside_when_it_is_in_the_way() {
    let project = Project::with_git("echo node_modules >.gitignore");
    project.run("rm a; for d in a app; do mkdir -p $d/node_modules; touch $d/code $d/node_modules/f; done");
    let aside = project.undo().set_aside[0].display().to_string();
    assert_eq!(
        project.sh(&format!("cat a; find app {aside} -type f")),
        format!("a\napp/node_modules/f\n{aside}/node_modules/f\n")
    );
}

#[test]
fn what_took_the_place_of_a_skipped_folder_is_removed() {
    let project =
        Project::with_git("echo node_modules >.gitignore; mkdir node_modules; echo 1 >node_modules/f");
    project.run("mv node_modules old; ln -s / node_modules");
    project.undo();
    assert_eq!(project.sh("ls; cat old/f"), "a\nb\nold\n1\n");
    project.redo();
    assert_eq!(project.sh("readlink node_modules"), "/\n");
}

#[test]
fn closed_folders_do_not_stop_an_undo() {
    let project = Project::new("mkdir -p d/e; echo 1 | tee d/e/f g");
    let before = project.picture();
    let summary =
        project.run("echo 2 | tee d/e/f g; mkdir new; touch new/f; chmod 0 d/e/f d/e d g new/f new .");
    assert_eq!((summary.totals.files, summary.diff.left_out.len()), (3, 0));
    assert_eq!(project.picture()[std::path::Path::new("d/e")].0 & 0o777, 0);
    project.undo();
    assert_same(&project.picture(), &before);
}

#[test]
fn a_sparse_terabyte_costs_what_it_holds() {
    let project = Project::new("echo 1 >a");
    let recording = project.begin();
    stretch(&project, "a", 1 << 40).write_all_at(b"far", 1 << 39).unwrap();
    assert_eq!(recording.finish().unwrap().totals.files, 1);
    project.undo();
    assert_eq!(project.sh("cat a"), "1\n");
    project.redo();
    let (file, found) = Folder::open(&project.root).unwrap().file("a").unwrap().unwrap();
    let mut far = [1; 4];
    file.read_exact_at(&mut far, 1 << 39).unwrap();
    assert_eq!((found.size, &far), (1 << 40, b"far\0"));
    assert!(project.stored().values().sum::<usize>() < 3 << 20);
}

#[test]
fn a_very_deep_tree_is_named_and_the_rest_is_undone() {
    let project = Project::new("echo 1 >a");
    let recording = project.begin();
    let (name, mut current) =
        ("d".repeat(60), at::open_folder(Folder::open(&project.root).unwrap(), "".as_ref()).unwrap());
    for _ in 0..2000 {
        rustix::fs::mkdirat(&current, &name, rustix::fs::Mode::RWXU).unwrap();
        current = at::open_folder(&current, name.as_ref()).unwrap();
    }
    project.sh("rm a");
    assert_eq!(recording.finish().unwrap().diff.left_out[0].reason, Reason::Deep);
    project.store.gc(&Default::default()).unwrap();
    project.undo();
    assert_eq!(project.sh("cat a"), "1\n");
}
