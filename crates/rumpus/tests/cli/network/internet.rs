//! A made-up internet, in namespaces of the test's own that have no way out. Every name leads to the site
//! of `site.py`: at a private address if it starts with `intranet.` or `vm.`, and else at a public one.

use std::ops::Deref;
use std::process::{Command, Stdio};

use rumpus_testkit::{Background, Runs, World, eventually, offline};

use super::KEY;

const SET_UP: &str = r#"set -e
mount -t tmpfs tmpfs /run; mkdir /run/sshd /run/etc
replace() {
  real=$(readlink -m /etc/$1); [ -e "$real" ] || { mkdir -p "${real%/*}"; touch "$real"; }
  printf "$2" > /run/etc/$1; mount --bind /run/etc/$1 "$real"
}
replace resolv.conf 'nameserver 198.51.100.10\n'
replace nsswitch.conf 'passwd: files\ngroup: files\nhosts: files dns\n'
replace hosts '127.0.0.1 localhost app.test\n::1 localhost\n10.9.0.10 shop.test\n'
replace passwd "git:*:$(id -u):$(id -g)::$HOME/site:/bin/sh\nsshd:*:999:999::/:/bin/false\n"

ip netns add site; ip link add near type veth peer name far netns site
for address in 198.51.100.1/24 10.9.0.1/24 169.254.9.1/24; do
  ip address add $address dev near; ip -n site address add ${address%/*}0/24 dev far
done
ip link set near up; ip -n site link set far up; ip -n site link set lo up

mkdir ~/site; cd ~/site; : > log; git init -q --bare shop.git
new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
$new -subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign
$new -subj /CN=site -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
  -addext subjectAltName=DNS:*.example.com,DNS:github.com,DNS:api.github.com
"#;

pub(super) struct Internet {
    _site: Background,
    world: World,
}

impl Internet {
    /// `None` once this has run the calling test again in the namespaces, and seen it pass.
    pub(super) fn enter() -> Option<Self> {
        if !offline::enter_with(&["--mount"]) {
            return None;
        }
        let world = crate::world();
        world.on_host(SET_UP).ok();
        let mut site = world.command("ip");
        site.args(["netns", "exec", "site", "python3", "-c", include_str!("site.py"), KEY])
            .arg(&world.project);
        let internet =
            Self { _site: site.current_dir(world.path("~/site")).stdin(Stdio::piped()).start(), world };
        eventually("the site is up", || internet.log().contains("ready"));
        Some(internet)
    }

    pub(super) fn log(&self) -> String {
        self.read("~/site/log")
    }

    /// As [`super::bash`], on a host that trusts the site's authority and holds its key under two names.
    pub(super) fn bash(&self, words: &str, script: &str) -> Command {
        let mut command = super::bash(self, words, &format!("set -eo pipefail\n{script}"));
        command.env("SSL_CERT_FILE", self.path("~/site/ca.pem")).env("MY_KEY", KEY).env("GH_TOKEN", KEY);
        command
    }
}

impl Deref for Internet {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}
