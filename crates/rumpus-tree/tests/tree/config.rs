use std::fs;

use rumpus_tree::git::{Repository, config_text, parse_config, user_config};

use crate::scratch::Scratch;

fn pairs(listed: &str) -> Vec<(String, String)> {
    let pair = |item: &str| {
        item.split_once('\n').map_or((item.into(), "true".into()), |(k, v)| (k.into(), v.into()))
    };
    listed.split_terminator('\0').map(pair).collect()
}

/// The values of `t.v` alone, since the machine may have system settings.
fn values(scratch: &Scratch, project: &str) -> String {
    let repository = Repository::at(&scratch.path(project)).unwrap();
    let settings = user_config(&scratch.path("home"), &scratch.path("home/.config"), repository.as_ref());
    settings.unwrap().into_iter().filter(|(key, _)| key == "t.v").map(|(_, value)| value + "\n").collect()
}

#[test]
fn settings_are_read_and_written_as_git_does() {
    let scratch = Scratch::new();
    let text = "\u{feff}[User]\r\n  Name = \" Zoë \\\"Z\\\" \" ; note\r\n[url \"a.b/\\\"C\\\\\"]\nflag\nempty =\n\
        long = one \\\n  two # note\n[Old.Style] k = a\\nb\\t[x]\n[alias]\n  x = \"!f() { a; # b\\n}\"\nlast";
    fs::write(scratch.path("in"), text).unwrap();
    let settings = parse_config(text.as_bytes(), "in".as_ref()).unwrap();
    assert_eq!(settings, pairs(&scratch.sh("git config -f in -lz")));
    fs::write(scratch.path("out"), config_text(&settings).unwrap()).unwrap();
    assert_eq!(settings, pairs(&scratch.sh("git config -f out -lz")));
    for key in ["plain", "a.b\n[core].c", "a]b.c", "a.b=c"] {
        assert!(config_text(&[(key.into(), "v".into())]).is_err(), "{key}");
    }
}

#[test]
fn includes_resolve_as_in_git() {
    let scratch = Scratch::new();
    scratch.sh(r#"mkdir -p home/.config/git; cd home; git init -q -b topic/x work/p; git init -q -b main play/p
        git -C work/p remote add origin https://example.com/corp/p
        git config -f .config/git/config t.v xdg; touch .gitconfig; n=0
        for c in gitdir:~/work/ gitdir:./play/ gitdir:p/.git gitdir/i:WORK/ gitdir:WORK/ "gitdir:$HOME/play/" \
            onbranch:topic/ onbranch:main 'hasconfig:remote.*.url:https://example.com/corp/**' unknown:x; do
          n=$((n+1)); git config -f $n t.v $n; git config --global "includeIf.$c.path" $n
        done
        git config -f plain t.v plain; git config --global include.path '~/plain'
        git config --global --add include.path absent; printf '[t]\nv=last\n' >>.gitconfig"#);
    for project in ["home/work/p", "home/play/p", "home"] {
        assert_eq!(values(&scratch, project), scratch.sh(&format!("git -C {project} config --get-all t.v")));
    }
    assert_eq!(values(&scratch, "home/work/p"), "xdg\n1\n3\n4\n7\n9\nplain\nlast\n");
}

#[test]
fn a_settings_file_in_the_project_brings_in_nothing_from_outside() {
    let scratch = Scratch::new();
    scratch.sh("mkdir home; git init -q dots; ln -s ../dots/gitconfig home/.gitconfig
        git config -f home/private t.v private; git config -f dots/gitconfig t.v mine
        git config -f dots/gitconfig include.path '~/private'");
    assert_eq!(values(&scratch, "home"), "mine\nprivate\n");
    assert_eq!(values(&scratch, "dots"), "mine\n");
    scratch.sh("ln -sf ../home/private dots/gitconfig");
    assert_eq!(values(&scratch, "home"), "private\n");
    assert_eq!(values(&scratch, "dots"), "");
}
