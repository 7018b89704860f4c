//! TLS to a server, verified against the system's certificate authorities and the user's extra ones.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rumpus_error::{Context, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;

use crate::stream::Stream;

/// No bundle of authorities comes near this size.
const MAX_BUNDLE: u64 = 4 << 20;

pub(crate) struct Trust {
    extra_roots: Vec<PathBuf>,
    connector: OnceCell<TlsConnector>,
}

impl Trust {
    pub(crate) fn new(extra_roots: &[PathBuf]) -> Self {
        Self { extra_roots: extra_roots.to_vec(), connector: OnceCell::new() }
    }

    pub(crate) async fn secure(&self, stream: Stream, name: &str) -> Result<Stream> {
        let load = || async {
            let paths = self.extra_roots.clone();
            tokio::task::spawn_blocking(move || connector(&paths)).await.cannot(LOAD)?
        };
        let connector = self.connector.get_or_try_init(load).await?;
        let action = format!("set up TLS with {name}");
        let name = ServerName::try_from(name.to_owned()).cannot(&action)?;
        Ok(Stream::Channel(Box::new(Box::pin(connector.connect(name, stream)).await.cannot(&action)?)))
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

const LOAD: &str = "load the certificate authorities";

fn connector(paths: &[PathBuf]) -> Result<TlsConnector> {
    let extra: Vec<_> = paths.iter().flat_map(|path| certificates(path)).collect();
    // With one of these set, the library would read that path, unchecked, and leave out the system's roots.
    let diverted = ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| std::env::var_os(name).is_some());
    let mut all =
        if diverted { certificates(Path::new("/etc/ssl/certs")) } else { load_native_certs().certs };
    all.extend_from_slice(&extra);
    all.sort_unstable_by(|a, b| a.cmp(b));
    all.dedup();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(all);

    let provider = provider();
    let chains =
        WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build().cannot(LOAD)?;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().cannot(LOAD)?;
    let verifier = Arc::new(Verifier { chains, extra });
    let mut config = builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

/// The certificates in a file, written anew: a private key or a comment beside them is left behind.
pub fn certificates_pem(file: &Path) -> String {
    let pem = |certificate: &CertificateDer<'_>| {
        let lines: String = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
        format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
    };
    certificates(file).iter().map(pem).collect()
}

fn certificates(path: &Path) -> Vec<CertificateDer<'static>> {
    match path.metadata() {
        Ok(found) if found.is_dir() => load_certs_from_paths(None, Some(path)).certs,
        Ok(found) if found.is_file() && found.len() <= MAX_BUNDLE => {
            // Files that were joined may each have begun with a byte order mark.
            let text =
                String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).replace('\u{feff}', "");
            CertificateDer::pem_slice_iter(text.as_bytes()).flatten().collect()
        }
        _ => Vec::new(),
    }
}

/// The usual verification, and also a server that presents one of the extra roots itself. That is what
/// `openssl req -x509` makes, and what curl, Node and Python accept.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    extra: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // An authority in the place of a leaf is `Other`. Its dates are checked first, with errors of
            // their own.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.extra.contains(leaf) =>
            {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
