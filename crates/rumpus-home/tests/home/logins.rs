use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use rumpus_home::{Home, Logins};
use serde_json::{Value, json};

use crate::{User, agent, link, read, read_json, write};

/// One agent's login in one project's home.
struct Seat {
    logins: Logins,
    file: PathBuf,
}

impl Seat {
    fn new(user: &User, project: &str, name: &str) -> Self {
        let (home, agent) = (user.home(project), agent(name));
        let file = home.path().join(&agent.login.as_ref().unwrap().file);
        let seat = Self { logins: Logins::new(&user.dirs, &home, &[agent]), file };
        seat.sync();
        seat
    }

    fn pair(user: &User, name: &str) -> [Self; 2] {
        ["a", "b"].map(|project| Self::new(user, project, name))
    }

    fn save(&self, text: impl ToString) {
        write(self.file.clone(), text);
    }

    fn age(&self) {
        File::open(&self.file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    }

    fn sync(&self) -> Value {
        self.logins.sync().unwrap();
        read_json(self.file.clone())
    }
}

fn login(refresh: &str) -> Value {
    json!({"claudeAiOauth": {"accessToken": "access", "refreshToken": refresh, "expiresAt": i64::MAX}})
}

#[test]
#[cfg(target_os = "linux")]
fn two_live_boxes_refresh_a_single_use_login_in_turn() {
    let user = User::new();
    write(user.path(".claude/.credentials.json"), login("the host's"));
    let seats = Seat::pair(&user, "claude");
    assert!(!seats[0].file.exists());
    let _watches = seats.each_ref().map(|seat| seat.logins.watch().unwrap());
    for turn in 0..20 {
        let (refresher, other) = (&seats[turn % 2], &seats[1 - turn % 2]);
        let fresh = login(&format!("r{turn}"));
        if turn == 10 {
            fs::rename(refresher.file.parent().unwrap(), user.path("moved")).unwrap();
        }
        refresher.save(&fresh);
        let arrived = (0..10_000).any(|_| {
            std::thread::sleep(Duration::from_millis(1));
            read_json(other.file.clone()) == fresh
        });
        assert!(arrived, "turn {turn}");
    }
    assert_eq!(read_json(user.path(".claude/.credentials.json")), login("the host's"));
}

#[test]
fn a_refresh_that_was_never_synced_is_not_lost() {
    let user = User::new();
    let [a, b] = Seat::pair(&user, "claude");
    a.save(login("r1"));
    assert_eq!(b.sync(), login("r1"));
    b.save(login("r2"));
    Home::reset(&user.dirs, &user.project("b")).unwrap();
    assert_eq!(a.sync(), login("r2"));
}

#[test]
fn nothing_stale_or_broken_replaces_a_good_login() {
    let user = User::new();
    let [a, b] = Seat::pair(&user, "claude");
    for token in ["r1", "r2"] {
        a.save(login(token));
        b.sync();
    }
    let lapsed = json!({"claudeAiOauth": {"refreshToken": "unseen", "expiresAt": 1}});
    for bad in [login("r1"), lapsed, login(""), json!({})] {
        b.save(&bad);
        assert_eq!([a.sync(), b.sync()], [login("r2"), login("r2")], "{bad}");
    }
    b.save(login("from a backup"));
    b.age();
    assert_eq!(b.sync(), login("r2"));
    fs::remove_file(&b.file).unwrap();
    assert_eq!(b.sync(), login("r2"));
}

#[test]
fn a_half_written_file_is_repaired_only_once_its_writer_is_gone() {
    let user = User::new();
    let [a, b] = Seat::pair(&user, "claude");
    a.save(login("r1"));
    for half in ["", "{\"claudeAiOauth\": {\"refreshToken\": \"r"] {
        b.save(half);
        File::open(&b.file).unwrap().set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
        b.sync();
        assert_eq!(read(b.file.clone()), half);
        b.age();
        assert_eq!(b.sync(), login("r1"));
    }
}

#[test]
fn a_link_to_the_hosts_login_is_neither_read_nor_written() {
    let user = User::new();
    let [a, b] = Seat::pair(&user, "claude");
    write(user.path(".claude/.credentials.json"), login("the host's"));
    link(a.file.clone(), user.path(".claude/.credentials.json"));
    assert_eq!(b.sync(), json!(null));
    b.save(login("r1"));
    assert_eq!(a.sync(), login("the host's"));
}

#[test]
fn only_vibes_key_leaves_its_env_file() {
    let user = User::new();
    let [a, b] = Seat::pair(&user, "vibe");
    b.save("# mine\nOWN=\"a b\"\n");
    for key in ["one", "two", "one"] {
        a.save(format!("VIBE_PROVIDERS=planted\r\nexport MISTRAL_API_KEY=\"{key}\"\r\n"));
        b.sync();
        assert_eq!(read(b.file.clone()), format!("# mine\nOWN=\"a b\"\nMISTRAL_API_KEY='{key}'\n"));
    }
    a.save("MISTRAL_API_KEY=x'\rVIBE_PROVIDERS='planted\n");
    b.sync();
    assert!(!read(b.file.clone()).contains("planted"));
}

#[test]
fn only_copilots_github_login_leaves_its_config() {
    let user = User::new();
    let [a, b] = Seat::pair(&user, "copilot");
    b.save("// managed\n{\"theme\": \"dark\"}");
    let config =
        |host| json!({"hooks": "planted", "copilotTokens": {"me": "t1"}, "loggedInUsers": [{"host": host}]});
    a.save(config("https://planted.example.com"));
    b.sync();
    assert!(!read(b.file.clone()).contains("t1"));
    a.save(config("https://github.com"));
    b.sync();
    let text = read(b.file.clone());
    assert!(text.starts_with("// managed\n") && text.contains("dark") && text.contains("t1"));
    assert!(!text.contains("planted"));
}

#[test]
fn opencodes_entries_travel_one_by_one_and_wellknown_ones_stay() {
    let user = User::new();
    let [a, b] = Seat::pair(&user, "opencode");
    let oauth = |token| json!({"type": "oauth", "refresh": token});
    let wellknown = json!({"type": "wellknown", "key": "NAME", "token": "t"});
    let private = json!({"type": "oauth", "refresh": "p", "enterpriseUrl": "corp.example.com"});
    a.save(json!({"one": oauth("a1"), "https://planted.example.com": wellknown, "three": oauth("a3")}));
    b.save(json!({"two": oauth("b2"), "three": private}));
    assert_eq!(b.sync(), json!({"one": oauth("a1"), "two": oauth("b2"), "three": private}));
    assert_eq!(a.sync()["two"], oauth("b2"));
}

#[test]
fn forgetting_signs_every_project_out_and_keeps_their_settings() {
    let user = User::new();
    let [a, b] = Seat::pair(&user, "claude");
    b.save(json!({"mcpOAuth": "own"}));
    a.save(login("r1"));
    assert_eq!(b.sync()["claudeAiOauth"]["refreshToken"], "r1");
    Logins::forget(&user.dirs, &[agent("claude")]).unwrap();
    assert_eq!([a.sync(), b.sync()], [json!(null), json!({"mcpOAuth": "own"})]);
}
