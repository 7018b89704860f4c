//! Small servers, and an API host with TLS and a secret.

use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rumpus_gateway::{Gateway, Secret, Setup, Upstream};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tempfile::NamedTempFile;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

use crate::world::{World, connect, read_all, read_until};

pub(crate) const NAME: &str = "OPENAI_API_KEY";
pub(crate) const VALUE: &str = "sk-made-up-0123456789-abcdefghijklmnopqrstuvwxyz";

pub(crate) async fn echo(mut stream: TcpStream) {
    let (mut reader, mut writer) = stream.split();
    let _ = tokio::io::copy(&mut reader, &mut writer).await;
}

pub(crate) async fn say(mut stream: TcpStream, word: &str) {
    let _ = stream.write_all(word.as_bytes()).await;
    read_all(&mut stream).await;
}

/// The heads that a server has received.
#[derive(Clone, Default)]
pub(crate) struct Seen(Arc<Mutex<String>>);

impl Seen {
    pub(crate) async fn head(&self, stream: &mut (impl AsyncRead + Unpin)) -> String {
        let head = read_until(stream, "\r\n\r\n").await;
        self.0.lock().unwrap().push_str(&head);
        head
    }

    pub(crate) fn take(&self) -> String {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// Answers each request with its own head.
    pub(crate) async fn mirror(self, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
        while let head = self.head(&mut stream).await
            && !head.is_empty()
        {
            let response = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{head}", head.len());
            let _ = stream.write_all(response.as_bytes()).await;
        }
    }
}

#[allow(deprecated, reason = "it is the provider that the gateway is built with")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// A server's identity, and a file with the root that vouches for it.
pub(crate) fn identity(name: &str, self_signed: bool) -> (TlsAcceptor, NamedTempFile) {
    let params = || CertificateParams::new([name.into()]).unwrap();
    let (mut root, key) = (params(), KeyPair::generate().unwrap());
    root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    root.distinguished_name.push(DnType::CommonName, "test root");
    let root = CertifiedIssuer::self_signed(root, &key).unwrap();
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, root.pem()).unwrap();
    let leaf = if self_signed { root.der().clone() } else { params().signed_by(&key, &root).unwrap().into() };
    let builder =
        ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let config = builder.with_no_client_auth().with_single_cert(vec![leaf], key.into());
    (Arc::new(config.unwrap()).into(), file)
}

pub(crate) async fn tls(
    stream: TcpStream,
    root_pem: &str,
    name: &'static str,
) -> std::io::Result<client::TlsStream<TcpStream>> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(root_pem.as_bytes()).unwrap()).unwrap();
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let config = builder.with_root_certificates(roots).with_no_client_auth();
    TlsConnector::from(Arc::new(config)).connect(name.try_into().unwrap(), stream).await
}

pub(crate) fn secret(name: &str, hosts: &str) -> Secret {
    Secret {
        downloads: None,
        name: name.into(),
        value: VALUE.into(),
        hosts: hosts.split(' ').map(|h| h.parse().unwrap()).collect(),
    }
}

pub(crate) fn environment(variables: &[(&str, &str)]) -> Upstream {
    Upstream::from_env(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
}

/// api.example.com, at 203.0.113.1, and a gateway with a secret for it.
pub(crate) struct Api {
    pub world: Arc<World>,
    pub gateway: Gateway,
    pub setup: Setup,
    pub seen: Seen,
    pub root: NamedTempFile,
}

impl Api {
    pub(crate) async fn mirror() -> Self {
        Self::new(|stream, seen| seen.mirror(stream)).await
    }

    pub(crate) async fn new<F: Future<Output = ()> + Send + 'static>(
        serve: fn(server::TlsStream<TcpStream>, Seen) -> F,
    ) -> Self {
        Self::with(identity("api.example.com", false), serve).await
    }

    pub(crate) async fn with<F: Future<Output = ()> + Send + 'static>(
        (acceptor, root): (TlsAcceptor, NamedTempFile),
        serve: fn(server::TlsStream<TcpStream>, Seen) -> F,
    ) -> Self {
        let (world, seen) = (World::new(), Seen::default());
        world.name("api.example.com", &["203.0.113.1"]);
        let shared = seen.clone();
        let accept = move |stream| {
            let (accepting, seen) = (acceptor.accept(stream), shared.clone());
            async move {
                if let Ok(stream) = accepting.await {
                    serve(stream, seen).await;
                }
            }
        };
        world.server("203.0.113.1:443", accept).await;
        let setup = Setup {
            secrets: vec![secret(NAME, "api.example.com")],
            upstream: environment(&[("NODE_EXTRA_CA_CERTS", root.path().to_str().unwrap())]),
            ..crate::world::setup("allowlist", "")
        };
        Self { gateway: world.gateway(setup.clone()), world, setup, seen, root }
    }

    pub(crate) fn change(&mut self, change: impl FnOnce(&mut Setup)) {
        change(&mut self.setup);
        self.gateway = self.world.gateway(self.setup.clone());
    }

    pub(crate) async fn connect(&self) -> client::TlsStream<TcpStream> {
        let stream = connect(&self.gateway, "api.example.com:443").await;
        tls(stream, self.gateway.authority_pem().unwrap(), "api.example.com").await.unwrap()
    }

    /// Sends a head, with the placeholder for `KEY`, and returns the whole response.
    pub(crate) async fn ask(&self, head: &str) -> String {
        let mut stream = self.connect().await;
        stream.write_all(request(&format!("{head}\nConnection: close")).as_bytes()).await.unwrap();
        read_all(&mut stream).await
    }
}

pub(crate) const GET: &str = "GET /v1 HTTP/1.1\nHost: api.example.com\nAuthorization: Bearer KEY";

pub(crate) fn request(head: &str) -> String {
    format!("{head}\n\n").replace('\n', "\r\n").replace("KEY", &rumpus_gateway::placeholder(NAME))
}
