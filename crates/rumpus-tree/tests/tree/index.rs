use rumpus_tree::git::{Index, Repository};

use crate::scratch::Scratch;

#[test]
fn every_format_reads_as_git_reads_it() {
    for hash in ["sha1", "sha256"] {
        for format in [
            "true",
            "git update-index --index-version 4",
            "git config core.splitIndex true; git update-index --split-index",
            "git config core.splitIndex true; git update-index --index-version 4 --split-index",
            "git sparse-checkout set --sparse-index a",
        ] {
            let scratch = Scratch::new();
            let listed = scratch.sh(&format!(
                "git init -q --object-format={hash}; git config splitIndex.maxPercentChange 100
                mkdir -p a/b far; touch a/b/c a.txt a/gone a/edited far/x $(printf 'a/%0200d' 1) .env
                git add a a.txt far; git commit -qm one; {format}
                git rm -q a/gone; echo 2 >a/edited; touch a/new a/intent; git add a/edited a/new; git add -N a/intent
                git ls-files --sparse --stage"
            ));
            assert_eq!(scratch.sh("git rev-parse --shared-index-path").is_empty(), !format.contains("split"));
            let repository = Repository::at(&scratch.path("")).unwrap().unwrap();
            let mut ours = String::new();
            for entry in repository.index().unwrap().entries() {
                let mode = u32::from_be_bytes(entry.stat[24..28].try_into().unwrap());
                let id: String = entry.id.iter().map(|byte| format!("{byte:02x}")).collect();
                ours += &format!("{mode:06o} {id} 0\t{}\n", str::from_utf8(entry.path).unwrap());
            }
            assert_eq!(ours, listed, "{hash}, {format}");
            let yes = ["a", "a/", "./a/b", "a/b/c", "a.txt", "a/new", "far"];
            assert_eq!(repository.tracked(&yes).unwrap(), [true; 7]);
            assert_eq!(repository.tracked(&[".env", "a/gone", "a.", "a/b/c/d", "fa"]).unwrap(), [false; 5]);
        }
    }
}

#[test]
fn a_damaged_index_is_an_error_and_never_a_panic() {
    let scratch = Scratch::new();
    scratch.sh("git init -q; git config core.splitIndex true; git config splitIndex.maxPercentChange 100
        touch a b c; git add .; git update-index --index-version 4 --split-index; git rm -qf b");
    let bytes = std::fs::read(scratch.path(".git/index")).unwrap();
    let parse =
        |bytes: &[u8]| Index::parse(bytes, |name| std::fs::read(scratch.path(".git").join(name)).ok());
    assert_eq!(parse(&bytes).unwrap().entries().count(), 2);
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0xff;
        for index in [parse(&damaged), parse(&bytes[..at])].into_iter().flatten() {
            assert!(index.entries().count() <= 6);
        }
    }
    scratch.sh("for f in .git/sharedindex.*; do rm $f; mkfifo $f; done");
    let error = Repository::at(&scratch.path("")).unwrap().unwrap().tracked(&["a"]).unwrap_err();
    assert!(error.message.ends_with(".git/index: it is damaged, or of an unknown version"));
}
