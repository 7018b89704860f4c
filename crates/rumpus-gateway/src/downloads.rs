//! What a mirror's login may be used for. The same token often publishes packages and opens the whole site,
//! so it goes only with downloads from the mirror's own path.

use hyper::Method;
use percent_encoding::percent_decode_str;

use crate::ledger::Verdict;

/// With one of these, some servers take a `GET` for another method.
pub(crate) const OTHER_METHOD: [&str; 3] = ["x-http-method", "x-http-method-override", "x-method-override"];

/// Whether the request gets the login, or goes on without one.
pub(crate) fn may_log_in(method: &Method, path: &str, below: &str) -> Result<bool, Verdict> {
    if ![Method::GET, Method::HEAD].contains(method) {
        // Every `npm install` asks for an audit, and does well without it.
        let is_audit = path.contains("/-/npm/v1/security/");
        return if is_audit {
            Ok(false)
        } else {
            Err(Verdict::refused("a mirror's login is for downloads only"))
        };
    }
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let may_climb = ["/.", "//", "%", "\\", ";"].iter().any(|sign| decoded.contains(sign))
        || decoded.contains(char::is_control);
    // Below `-/`, an npm registry has the account and its tokens.
    let is_account = rest_below(&decoded, &percent_decode_str(below).decode_utf8_lossy())
        .is_none_or(|rest| rest.starts_with("-/"));
    Ok(rest_below(path, below).is_some() && !may_climb && !is_account)
}

/// In `below`, a `*` stands for one of GitLab's owners of packages: the site, a project or a group.
fn rest_below<'a>(path: &'a str, below: &str) -> Option<&'a str> {
    let Some((start, end)) = below.split_once('*') else { return path.strip_prefix(below) };
    let (owner, rest) = path.strip_prefix(start)?.split_once(end)?;
    let steps: Vec<_> = owner.split('/').collect();
    matches!(steps[..], [""] | ["projects", _, ""] | ["groups", _, "-", ""]).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_an_owner_and_no_other_part_of_the_site() {
        let get = |path| may_log_in(&Method::GET, &format!("/v4/{path}"), "/v4/*packages/npm/").unwrap();
        assert!(
            get("packages/npm/a")
                && get("projects/7/packages/npm/a/-/a.tgz")
                && get("groups/7/-/packages/npm/a")
        );
        assert!(
            !get("user")
                && !get("projects/7/variables")
                && !get("projects/7/repository/files/packages/npm/a")
        );
        assert!(!get("projects/7%2Fvariables/packages/npm/a") && !get("projects/xpackages/npm/a"));
    }

    #[test]
    fn only_downloads_below_the_mirror_log_in() {
        let get = |path| may_log_in(&Method::GET, path, "/npm/").unwrap();
        assert!(get("/npm/@scope%2fname") && get("/npm/a/-/a-1.0.0%2Bb.tgz"));
        for path in [
            "/api/user",
            "/npm/%2d/whoami",
            "/npm//-/whoami",
            "/npmx/a",
            "/npm/../api",
            "/npm/%2e%2E/api",
            "/npm/%252e%252e/",
            "/npm/a%2f..%2f..",
        ] {
            assert!(!get(path), "{path}");
        }
        assert!(may_log_in(&Method::PUT, "/npm/a", "/npm/").is_err());
        assert_eq!(may_log_in(&Method::PUT, "/npm/-/npm/v1/security/../a", "/npm/"), Ok(false));
    }
}
