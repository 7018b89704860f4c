//! Real package managers, against mirrors on a private address that need a login.

use std::env;
use std::path::PathBuf;

use rumpus_testkit::Runs;

use super::internet::Internet;
use super::{KEY, WAYS, has, lacks};

const MIRROR: &str = "intranet.example.com";

/// The folder of a program on the `PATH` of whoever runs the tests.
fn folder_of(program: &str) -> PathBuf {
    let folders = env::split_paths(&env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    folders.into_iter().find(|folder| folder.join(program).exists()).unwrap_or_else(|| panic!("no {program}"))
}

fn serve_wheel(internet: &Internet) {
    internet.write("~/site/wheel/left.py", "print('installed')");
    internet
        .write("~/site/wheel/left-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: left\nVersion: 1\n");
    internet.write(
        "~/site/wheel/left-1.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    internet.write("~/site/wheel/left-1.dist-info/RECORD", "");
    internet.write("~/site/py/simple/left/index.html", "<a href='../../left-1-py3-none-any.whl'>left</a>");
    internet.on_host("cd ~/site/wheel && python3 -m zipfile -c ../py/left-1-py3-none-any.whl *").ok();
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3 and npm"]
fn npm_installs_from_the_users_mirror_and_cannot_publish() {
    let Some(internet) = Internet::enter() else { return };
    internet.write("~/site/package/package.json", r#"{"name": "left", "version": "1.0.0"}"#);
    let version = format!(
        r#"{{"name": "left", "version": "1.0.0", "dist": {{"tarball": "https://{MIRROR}/npm/left.tgz"}}}}"#
    );
    internet.write(
        "~/site/npm/left",
        format!(r#"{{"dist-tags": {{"latest": "1.0.0"}}, "versions": {{"1.0.0": {version}}}}}"#),
    );
    internet.on_host("cd ~/site && tar czf npm/left.tgz package").ok();
    internet.write("package.json", r#"{"name": "shop", "version": "1.0.0"}"#);
    let password = internet.on_host(&format!("printf {KEY} | base64")).ok().to_owned();
    let logins =
        [format!("_authToken={KEY}"), format!("username=me\n//{MIRROR}/npm/:_password=\"{password}\"")];
    for (way, login) in ["", "pipes,no-redirect"].into_iter().zip(logins) {
        internet.write(
            "~/.npmrc",
            format!("registry=https://{MIRROR}/npm/\ncafile=~/site/ca.pem\n//{MIRROR}/npm/:{login}"),
        );
        let script = "export npm_config_cache=/tmp/cache; rm -rf node_modules; npm install left; ls node_modules; ! npm publish";
        let ran = internet.bash("run", script).env_remove("SSL_CERT_FILE").env("RUMPUS_NATIVE", way).run();
        has(ran.says("for downloads only").ok(), "\nleft");
    }
    lacks(&internet.log(), "PUT");
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3 and pip"]
fn pip_installs_from_the_systems_mirror_whose_file_is_masked() {
    let Some(internet) = Internet::enter() else { return };
    serve_wheel(&internet);
    internet.write("~/etc/pip.conf", format!("[global]\nindex-url = https://me:{KEY}@{MIRROR}/py/simple\n"));
    // An overlay hides the mounts below it, so they are made again.
    let overlay = "mount -t overlay overlay -o lowerdir=$HOME/etc:/etc /etc && cd /run/etc &&
        for file in *; do mount --bind $file /etc/$file; done; cat /etc/pip.conf";
    has(internet.on_host(overlay).ok(), KEY);
    for way in WAYS {
        let script = "cat /etc/pip.conf; env; python3 -m pip install --no-cache-dir --target /tmp/lib left; python3 /tmp/lib/left.py";
        let ran = internet.bash("run", script).env("RUMPUS_NATIVE", way).run();
        has(ran.ok(), "\ninstalled");
        lacks(ran.ok(), KEY);
    }
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3 and uv"]
fn uv_installs_from_the_users_index() {
    let Some(internet) = Internet::enter() else { return };
    serve_wheel(&internet);
    let index = format!("[[index]]\nname = 'my-team'\nurl = 'https://{MIRROR}/py/simple'\ndefault = true");
    internet.write("~/.config/uv/uv.toml", index);
    let words = format!("--mount={}:/uv:ro run", folder_of("uv").join("uv").display());
    let mut command =
        internet.bash(&words, "/uv pip install --target /tmp/lib left; python3 /tmp/lib/left.py");
    assert_eq!(command.env("UV_INDEX_MY_TEAM_PASSWORD", KEY).run().ok(), "installed");
}

#[test]
#[ignore = "needs unshare, ip, openssl and python3"]
fn cargo_fetches_from_the_source_that_replaces_the_usual_one() {
    let Some(internet) = Internet::enter() else { return };
    let manifest = |name| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    internet.write("~/site/left-1.0.0/Cargo.toml", manifest("left"));
    internet.write("~/site/left-1.0.0/src/lib.rs", "");
    let config = format!(r#"{{"dl": "https://{MIRROR}/rust/{{crate}}.crate", "auth-required": true}}"#);
    internet.write("~/site/rust/index/config.json", config);
    let sum =
        internet.on_host("cd ~/site && tar czf rust/left.crate left-1.0.0 && sha256sum rust/left.crate");
    let entry = format!(
        r#"{{"name": "left", "vers": "1.0.0", "deps": [], "features": {{}}, "cksum": "{}"}}"#,
        &sum.ok()[..64]
    );
    internet.write("~/site/rust/index/le/ft/left", entry);
    internet.write("Cargo.toml", manifest("shop") + "[dependencies]\nleft = '1'");
    internet.write("src/lib.rs", "");
    let source = "[source.crates-io]\nreplace-with = 'my-team'\n[registries.my-team]";
    internet
        .write("~/.cargo/config.toml", format!("{source}\nindex = 'sparse+https://{MIRROR}/rust/index/'"));
    internet.write("~/.cargo/credentials.toml", format!("[registries.my-team]\ntoken = '{KEY}'"));
    let toolchain = std::path::Path::new(env!("CARGO")).ancestors().nth(2).unwrap();
    for way in WAYS {
        let words = format!("--mount={}:/rust:ro run", toolchain.display());
        let script = "PATH=/rust/bin:$PATH CARGO_HOME=/tmp/cargo cargo fetch";
        internet.bash(&words, script).env("RUMPUS_NATIVE", way).run().says("Downloaded left").ok();
    }
}
