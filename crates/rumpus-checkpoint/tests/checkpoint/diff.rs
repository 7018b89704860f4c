use std::fs;

use rumpus_checkpoint::{Binary, Totals, VersionKind};

use crate::project::{Project, assert_same};

const BEFORE: &str = r#"seq 40 >text; printf 'no end' >open; printf 'a\r\nb\r\n' >crlf; touch empty goes-empty; echo x >run
    ln -s text link; ln -s text to-file; echo x | tee to-link to-folder 'a b' "$(printf 'q"\\\t\033\377é')" emptied gone
    mkdir from-folder; echo x >from-folder/f; printf 'bin\0ary' | tee binary gone-binary"#;
const RUN: &str = r#"(echo 0; seq 2 8; echo x; seq 10 15; seq 17 39) >text; printf 'no end\nstill' >open; printf 'a\r\nB\r\n' >crlf
    echo filled >empty; : >emptied; rm -r gone goes-empty gone-binary to-* from-folder link; touch new-empty; chmod +x run
    ln -s 'else where' link; ln -s run to-link; mkdir to-folder; echo y | tee to-file to-folder/f from-folder 'a b' q* 'new b/ c' 2>&1 || true
    printf '\0more' >>binary; chmod +x binary; (printf '\0'; seq 300000) >large"#;

fn patch(project: &Project, binary: Binary) -> Vec<u8> {
    let (contents, mut patch) = (project.store.contents().unwrap(), Vec::new());
    for change in &project.store.diff(None).unwrap().unwrap().diff.files {
        contents.write_patch(change, binary, &mut patch).unwrap();
    }
    patch
}

#[test]
fn git_applies_the_patch_both_ways() {
    for (hash, binary) in [("sha1", Binary::Carry), ("sha256", Binary::CarrySha256)] {
        let project = Project::new(&format!("git init -q --object-format={hash}; {BEFORE}"));
        project.sh("umask 022; chmod -R u=rwX,go=rX .");
        let before = project.picture();
        project.run(&format!("umask 022; {RUN}"));
        let after = project.picture();
        fs::write(project.top.join("patch"), patch(&project, binary)).unwrap();
        project.undo();
        project.sh("umask 022; git apply --whitespace=nowarn ../patch");
        assert_same(&project.picture(), &after);
        project.sh("umask 022; git apply -R --whitespace=nowarn --exclude='to-[fl]i*' ../patch");
        let kept_kind =
            |(path, _): &(std::path::PathBuf, _)| !path.ends_with("to-file") && !path.ends_with("to-link");
        assert_same(
            &project.picture().into_iter().filter(kept_kind).collect(),
            &before.into_iter().filter(kept_kind).collect(),
        );
    }
}

#[test]
fn a_patch_to_read() {
    let project = Project::new("seq 9 >text; printf '\\0' >binary");
    let summary =
        project.run("seq 9 | sed s/5/five/ >text; echo >>binary; echo 1 >\"$(printf '\\033[2J')\"; mkdir d");
    assert_eq!(
        summary.totals,
        Totals { files: 3, added: 2, removed: 1, folders: 1, refs: 0, repositories: 0 }
    );
    let expected = r#"diff --git "a/\033[2J" "b/\033[2J"
new file mode 100644
--- /dev/null
+++ "b/\033[2J"
@@ -0,0 +1,1 @@
+1
diff --git a/binary b/binary
Binary files a/binary and b/binary differ
diff --git a/text b/text
--- a/text
+++ b/text
@@ -2,7 +2,7 @@
 2
 3
 4
-5
+five
 6
 7
 8
"#;
    assert_eq!(String::from_utf8(patch(&project, Binary::Mention)).unwrap(), expected);
}

#[test]
fn changes_carry_kinds_targets_and_content_and_any_name_serializes() {
    let project = Project::new("echo old >.envrc");
    let summary = project.run("echo new >.envrc; ln -s ../out \"$(printf 'l\\377')\"");
    let (contents, [envrc, link]) = (project.store.contents().unwrap(), &summary.diff.files[..]) else {
        panic!()
    };
    let read = |version: &Option<_>, limit| contents.read(version.as_ref().unwrap(), limit).unwrap();
    assert_eq!(
        [read(&envrc.before, 4), read(&envrc.after, 4), read(&envrc.after, 3)],
        [Some(b"old\n".into()), Some(b"new\n".into()), None]
    );
    assert_eq!(link.after.as_ref().unwrap().kind, VersionKind::Symlink);
    let json = serde_json::to_value(&summary).unwrap();
    assert_eq!(json["diff"]["files"][1]["path"], r#""l\377""#);
    assert_eq!(json["diff"]["files"][1]["after"]["target"], "../out");
    assert_eq!(serde_json::to_value(project.plan(false)).unwrap()["run"]["state"], "finished");
}
