use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::address::zone;

const MODES: [NetworkMode; 4] =
    [NetworkMode::None, NetworkMode::Allowlist, NetworkMode::Public, NetworkMode::Lan];
const NAMES: &[&str] = &["example.com", "a.example.com", "badexample.com", "localhost", "a.localhost"];
const ADDRESSES: &[&str] = &[
    "203.0.113.1",
    "203.0.113.5",
    "10.0.0.1",
    "127.0.0.1",
    "127.0.0.2",
    "169.254.169.254",
    "0.0.0.0",
    "[::1]",
    "[fd00::1]",
    "[fe80::1]",
    "[2001:db8::1]",
    "[64:ff9b::10.0.0.1]",
    "[2002:7f00:1::]",
];
const OWN: &str = "203.0.113.5";
const WILDCARDS: &[&str] = &[
    "*",
    "*.example.com",
    "*.localhost",
    "0.0.0.0/0",
    "::/0",
    "10.0.0.0/8",
    "127.0.0.0/8",
    "169.254.0.0/16",
];

fn patterns(hosts: &[&[&'static str]]) -> impl Strategy<Value = Vec<HostPattern>> + use<> {
    let pattern = (select(hosts.concat()), select(&["", ":80", ":443"][..]));
    prop::collection::vec(pattern.prop_map(|(hosts, port)| format!("{hosts}{port}").parse().unwrap()), 0..4)
}

fn any_patterns() -> impl Strategy<Value = Vec<HostPattern>> {
    patterns(&[NAMES, ADDRESSES, WILDCARDS])
}

fn candidate(address: &str, pinned: bool) -> Candidate {
    let parsed = address.trim_matches(['[', ']']).parse().unwrap();
    Candidate {
        address: Some(parsed),
        zone: if address == OWN { Zone::Own } else { zone(parsed) },
        pinned,
        vm: false,
    }
}

/// A target, with a candidate that it could have.
fn attempts() -> impl Strategy<Value = (Target, Candidate)> {
    (prop::option::of(select(NAMES)), select(ADDRESSES), any::<bool>()).prop_map(|(name, address, pinned)| {
        let target = Target::parse(name.unwrap_or(address), 80).unwrap();
        let localhost =
            target.is_localhost().then(|| candidate(if pinned { "127.0.0.1" } else { "::1" }, true));
        (target, localhost.unwrap_or(candidate(address, pinned && name.is_some())))
    })
}

fn rules(mode: NetworkMode, allow: Vec<HostPattern>, deny: Vec<HostPattern>) -> Rules {
    Rules::new(Network { mode, allow, deny, ..Network::default() }, Vec::new(), Vec::new())
}

#[test]
fn each_zone_has_its_price() {
    let cases = [
        ("allowlist", "other.test", "203.0.113.1", false),
        ("allowlist", "*.example.com", "203.0.113.1", true),
        ("allowlist", "*.a.example.com", "203.0.113.1", false),
        ("allowlist", "*.ample.com", "203.0.113.1", false),
        ("allowlist", "a.example.com:443", "203.0.113.1", false),
        ("allowlist", "203.0.113.1", "203.0.113.1", false),
        ("public", "other.test", "203.0.113.1", true),
        ("public", "*.example.com", "10.0.0.1", false),
        ("public", "a.example.com", "10.0.0.1", true),
        ("public", "10.0.0.0/8", "10.255.0.1", true),
        ("public", "10.0.0.0/9", "10.255.0.1", false),
        ("lan", "other.test", "10.0.0.1", true),
        ("lan", "other.test", OWN, false),
        ("public", "a.example.com", OWN, true),
        ("lan", "a.example.com", "127.0.0.1", false),
        ("public", "localhost:80", "127.0.0.1", true),
        ("public", "localhost:80", "127.0.0.2", false),
        ("public", "127.0.0.1:80", "::1", false),
        ("lan", "a.example.com", "169.254.169.254", false),
        ("public", "169.254.169.254", "169.254.169.254", true),
    ];
    let target = Target::parse("a.example.com", 80).unwrap();
    for case @ (mode, allow, address, admitted) in cases {
        let rules = rules(mode.parse().unwrap(), vec![allow.parse().unwrap()], Vec::new());
        assert_eq!(rules.admit(&target, &candidate(address, false)).is_ok(), admitted, "{case:?}");
    }
}

#[test]
fn a_denied_address_is_denied_in_every_spelling() {
    let cases = [("10.0.0.0/8", "64:ff9b::10.0.0.1"), ("127.0.0.0/8", "::1"), ("localhost", "127.0.0.2")];
    let target = Target::parse("example.com", 80).unwrap();
    for (deny, address) in cases {
        let mut rules = rules(NetworkMode::Lan, vec![address.parse().unwrap()], Vec::new());
        assert_eq!(rules.admit(&target, &candidate(address, false)), Ok(()));
        rules.network.deny.push(deny.parse().unwrap());
        assert!(rules.admit(&target, &candidate(address, false)).is_err(), "{deny} {address}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_mode_wildcard_or_agent_host_reaches_the_host(
        mode in select(&MODES[..]),
        allow in patterns(&[WILDCARDS]),
        agent in any_patterns(),
        (target, candidate) in attempts(),
    ) {
        let rules = Rules::new(Network { mode, allow, ..Network::default() }, agent, Vec::new());
        prop_assert!(rules.admit(&target, &candidate).is_err() || candidate.zone <= Zone::Private);
    }

    #[test]
    fn deny_and_mode_none_win(allow in any_patterns(), (target, candidate) in attempts()) {
        let allow = [allow, vec![target.to_string().parse().unwrap()]].concat();
        prop_assert!(rules(NetworkMode::None, allow.clone(), Vec::new()).admit(&target, &candidate).is_err());
        for deny in [target.to_string(), candidate.address.unwrap().to_string(), "*".into()] {
            let rules = rules(NetworkMode::Lan, allow.clone(), vec![deny.parse().unwrap()]);
            prop_assert!(rules.admit(&target, &candidate).is_err());
        }
    }

    #[test]
    fn widening_never_refuses_more(
        mode in 0..3usize,
        allow in any_patterns(),
        more in any_patterns(),
        deny in any_patterns(),
        (target, candidate) in attempts(),
    ) {
        let narrow = rules(MODES[mode], allow.clone(), deny.clone());
        let wide = rules(MODES[mode + 1], [allow, more].concat(), deny.into_iter().skip(1).collect());
        prop_assert!(narrow.admit(&target, &candidate).is_err() || wide.admit(&target, &candidate).is_ok());
    }

    /// A name that was not on the allowlist can turn out to need a second grant, for its address.
    #[test]
    fn the_command_in_a_refusal_cures_it(
        mode in select(&MODES[1..]), allow in any_patterns(), (target, candidate) in attempts(),
    ) {
        let mut rules = rules(mode, allow, Vec::new());
        for _ in 0..if rules.welcomes(&target) { 1 } else { 2 } {
            if let Err(Verdict::Refused { command: Some(command), .. }) = rules.admit(&target, &candidate) {
                let rule = command.strip_prefix("rumpus allow ").unwrap().trim_matches('\'');
                rules.network.allow.push(rule.parse().unwrap());
            }
        }
        prop_assert_eq!(rules.admit(&target, &candidate).is_ok(), candidate.zone != Zone::Nowhere);
    }

    #[test]
    fn any_text_is_a_harmless_target_or_none(text in r"[0-9a-fx.:\[\]*/@%; -]{0,16}") {
        if let Ok(pattern) = text.parse::<HostPattern>() {
            prop_assert_eq!(pattern.to_string().parse(), Ok(pattern));
        }
        if let Some(target) = Target::parse(&text, 80) {
            prop_assert!(!target.to_string().contains(['*', '/', '@', '%', ';', ' ']));
            prop_assert_eq!(Target::parse(&target.to_string(), 1), Some(target));
        }
    }
}
