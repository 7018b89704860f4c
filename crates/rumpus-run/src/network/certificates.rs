//! Has the box trust the gateway's certificate authority, which vouches only for hosts with a secret.

use std::path::Path;

use rumpus_sandbox::{Content, Cover, File};

use crate::Plan;

/// Debian and Arch, Fedora, openSUSE, Alpine.
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// For programs that carry roots of their own.
const BUNDLE_VARIABLES: [&str; 4] =
    ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"];

pub(super) fn add(plan: &mut Plan, authority: Option<&str>) {
    let Some(authority) = authority else { return };
    let own = File::text("authority.pem", authority);
    let system = BUNDLES.iter().find_map(|path| Path::new(path).canonicalize().ok());
    let bundle = system.clone().unwrap_or_else(|| own.path().into());
    plan.sandbox
        .covers
        .extend(system.map(|path| Cover::required(path, Content::Appended(format!("\n{authority}")))));
    BUNDLE_VARIABLES.into_iter().for_each(|name| plan.set_variable(name, &bundle));
    plan.set_variable("NODE_EXTRA_CA_CERTS", own.path());
    plan.sandbox.files.push(own);
}
