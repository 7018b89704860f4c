//! Real programs accept the gateway's certificates and show its refusals. Each is pointed at a port on
//! loopback.

use std::process::{Command, Stdio};

use rumpus_gateway::placeholder;
use tokio::io::AsyncWriteExt;

use crate::servers::*;
use crate::world::*;

/// Runs a shell command with a scratch home and an empty environment, and returns all that it printed.
async fn run(api: &Api, script: &'static str) -> String {
    let home = tempfile::tempdir().unwrap();
    let authority = home.path().join("authority.pem");
    std::fs::write(&authority, api.gateway.authority_pem().unwrap()).unwrap();
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(&home).stdin(Stdio::null()).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path());
    command.env("CA", authority).env("KEY", placeholder(NAME));
    command.env("PORT", door(&api.gateway, "api.example.com:443").await.port().to_string());
    command.env("REFUSED", door(&api.gateway, "example.org:2222").await.port().to_string());
    command.env("https_proxy", format!("http://{}", proxy_door(&api.gateway).await));
    let output = soon(tokio::task::spawn_blocking(move || command.output())).await.unwrap().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
}

async fn is_brokered(script: &'static str) {
    let api = Api::mirror().await;
    has(&run(&api, script).await, &[&"*".repeat(VALUE.len())]);
    has(&api.seen.take(), &[VALUE]);
}

#[tokio::test]
#[ignore = "needs curl"]
async fn curl() {
    is_brokered(r#"curl -sS --cacert $CA -H "x-api-key: $KEY" https://api.example.com/"#).await;
    is_brokered(
        r#"curl -sS --noproxy '*' --connect-to ::127.0.0.1:$PORT --tls-max 1.2 --cacert $CA \
            --oauth2-bearer $KEY https://api.example.com/"#,
    )
    .await;
}

#[tokio::test]
#[ignore = "needs node"]
async fn node() {
    is_brokered(
        r#"NODE_EXTRA_CA_CERTS=$CA node -e '
            const host = "api.example.com", headers = { host, "x-api-key": process.env.KEY };
            https.get({ host: "127.0.0.1", port: process.env.PORT, servername: host, headers, agent: false },
                response => response.pipe(process.stdout))'"#,
    )
    .await;
}

/// Python 3.13 sets these flags by default.
#[tokio::test]
#[ignore = "needs python3"]
async fn python() {
    is_brokered(
        r#"SSL_CERT_FILE=$CA python3 -c '
import os, ssl, urllib.request as web
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
request = web.Request("https://api.example.com/", headers={"x-api-key": os.environ["KEY"]})
print(web.urlopen(request, context=context).read())'"#,
    )
    .await;
}

/// It stands for programs written in Go.
#[tokio::test]
#[ignore = "needs gh"]
async fn gh() {
    is_brokered("SSL_CERT_FILE=$CA GH_ENTERPRISE_TOKEN=$KEY GH_HOST=api.example.com gh api user").await;
}

#[tokio::test]
#[ignore = "needs git with HTTPS"]
async fn git() {
    let api = Api::new(|mut stream, seen| async move {
        while let head = seen.head(&mut stream).await
            && !head.is_empty()
        {
            let login = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, format!("me:{VALUE}"));
            let (status, body) = match head.contains(&login) {
                true if head.contains("/info/refs") => {
                    ("200 OK", format!("{}\trefs/heads/main\n", "1".repeat(40)))
                }
                true => ("404 Not Found", String::new()),
                false => ("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"", String::new()),
            };
            let response = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            stream.write_all(response.as_bytes()).await.unwrap();
        }
    })
    .await;
    let listing = run(&api, "GIT_SSL_CAINFO=$CA git ls-remote https://me:$KEY@api.example.com/a.git").await;
    has(&listing, &["refs/heads/main"]);
}

#[tokio::test]
#[ignore = "needs ssh"]
async fn ssh_shows_the_command() {
    let said =
        run(&Api::mirror().await, "ssh -F /dev/null -o BatchMode=yes -p $REFUSED 127.0.0.1 true").await;
    has(&said, &["rumpus allow example.org:2222"]);
}
