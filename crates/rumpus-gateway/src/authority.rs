//! The certificate authority of one run. Its key exists only in this process's memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rumpus_error::{Context, Result};
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::lock;
use crate::trust::provider;

const DAY: Duration = Duration::from_hours(24);
/// A secret for `*.example.com` lets the box choose the names.
const MAX_LEAVES: usize = 64;

pub(crate) struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pem: String,
    leaves: Mutex<HashMap<Vec<String>, TlsAcceptor>>,
}

impl Authority {
    pub(crate) fn new() -> Result<Self> {
        let action = "make the gateway's certificate authority";
        let mut params = named("rumpus gateway authority", CertificateParams::default());
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate().cannot(action)?;
        let pem = params.self_signed(&key).cannot(action)?.pem();
        Ok(Self { issuer: Issuer::new(params, key), pem, leaves: Mutex::default() })
    }

    pub(crate) fn pem(&self) -> &str {
        &self.pem
    }

    /// Accepts TLS from the box as a server with these names.
    pub(crate) fn acceptor(&self, names: Vec<String>) -> Result<TlsAcceptor> {
        let mut leaves = lock(&self.leaves);
        if let Some(acceptor) = leaves.get(&names) {
            return Ok(acceptor.clone());
        }
        if leaves.len() >= MAX_LEAVES {
            leaves.clear();
        }
        let acceptor = self.issue(names.clone())?;
        leaves.insert(names, acceptor.clone());
        Ok(acceptor)
    }

    fn issue(&self, names: Vec<String>) -> Result<TlsAcceptor> {
        let action = "make a certificate";
        let mut params = named("rumpus gateway", CertificateParams::new(names).cannot(action)?);
        // Python's strict checks want both key identifiers.
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate().cannot(action)?;
        let leaf = params.signed_by(&key, &self.issuer).cannot(action)?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(vec![leaf.into()], key.into()))
            .cannot(action)?;
        config.alpn_protocols = vec![b"http/1.1".into(), b"http/1.0".into()];
        Ok(Arc::new(config).into())
    }
}

/// Valid from yesterday, for a box whose clock is behind, and for no longer than browsers accept.
fn named(name: &str, mut params: CertificateParams) -> CertificateParams {
    let now =
        rcgen::date_time_ymd(1970, 1, 1) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    params.not_before = now - DAY;
    params.not_after = now + 396 * DAY;
    params.distinguished_name.push(DnType::CommonName, name);
    params
}
