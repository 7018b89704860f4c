use rumpus_tree::git::Repository;

use crate::scratch::Scratch;

const SET_UP: &str = "for r in main other; do git init -q $r; git -C $r commit -q --allow-empty -m one; done
    git -C main worktree add -q ../linked; git -C other worktree add -q ../theirs";

fn folders(scratch: &Scratch, root: &str) -> [String; 2] {
    let found = Repository::at(&scratch.path(root)).unwrap().unwrap();
    [found.git_dir, found.common_dir]
        .map(|path| path.strip_prefix(scratch.path("")).unwrap().display().to_string())
}

#[test]
fn real_layouts_are_found() {
    let scratch = Scratch::new();
    scratch.sh(SET_UP);
    scratch.sh("git -C main -c protocol.file.allow=always submodule add -q ../other lib/sub
        git clone -q --bare other bare.git; git -C bare.git worktree add -q inner");
    assert_eq!(Repository::at(&scratch.path("main/lib")).unwrap(), None);
    assert_eq!(folders(&scratch, "main"), ["main/.git"; 2]);
    assert_eq!(folders(&scratch, "main/lib/sub"), ["main/.git/modules/lib/sub"; 2]);
    assert_eq!(folders(&scratch, "bare.git/inner"), ["bare.git/worktrees/inner", "bare.git"]);
    assert_eq!(folders(&scratch, "linked"), ["main/.git/worktrees/linked", "main/.git"]);
    scratch.sh("printf 'gitdir: ../main/.git/worktrees/linked\r\n' >linked/.git
        echo ../../../../linked/.git >main/.git/worktrees/linked/gitdir");
    assert_eq!(folders(&scratch, "linked"), ["main/.git/worktrees/linked", "main/.git"]);
}

#[test]
fn a_planted_commondir_in_a_git_folder_is_not_followed() {
    let scratch = Scratch::new();
    scratch.sh(&format!("{SET_UP}; echo ../../other/.git >main/.git/commondir"));
    assert_eq!(folders(&scratch, "main"), ["main/.git"; 2]);
}

#[test]
fn forged_pointers_are_refused() {
    for forgery in [
        "echo 'gitdir: ../other/.git' >linked/.git",
        "echo 'gitdir: ../other/.git/worktrees/theirs' >linked/.git",
        "echo ../../../../other/.git >main/.git/worktrees/linked/commondir",
        "rm linked/.git; ln -s ../other/.git linked/.git",
        "rm linked/.git; mkfifo linked/.git",
        "ln -s ../other/.git linked/g; echo 'gitdir: g' >linked/.git",
        "mkdir -p linked/worktrees/x; cd linked; echo 'gitdir: worktrees/x' >.git
         echo $PWD/.git >worktrees/x/gitdir; echo ../../../other/.git >worktrees/x/commondir",
        "git -C other worktree add -q ../linked/nested; rm -r linked/nested; ln -s . linked/nested
         echo 'gitdir: ../other/.git/worktrees/nested' >linked/.git",
    ] {
        let scratch = Scratch::new();
        scratch.sh(SET_UP);
        scratch.sh(forgery);
        let error = Repository::at(&scratch.path("linked")).expect_err(forgery);
        assert!(error.message.starts_with("cannot verify where "), "{error}");
    }
}
