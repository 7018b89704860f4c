//! `rumpus doctor`: tests the real boundary, on a scratch project with canaries around it.

mod canaries;

use rumpus_error::{Context, Result};
use serde::Serialize;

use crate::output;
use crate::scratch::Scratch;
use canaries::{CANARY, Canaries};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    /// `ok`, `failed`, or `limited` for something optional that this machine lacks.
    result: &'static str,
    /// The cause and the fix.
    detail: String,
}

const LEAK: &str = "the box reached it: start no agent here, and report this with the output of `uname -a`";

/// Exits with 1 if a check fails.
pub(super) fn run(args: &Args) -> Result<u8> {
    let scratch = Scratch::new()?;
    let mut findings = vec![finding("a box starts", "failed", boxed(&scratch, &[], &["version"])?)];
    if findings[0].result == "ok" {
        findings.extend(boundary(&scratch)?);
    }
    if args.json {
        output::json(&findings)?;
    } else {
        for Finding { check, result, detail } in &findings {
            let detail: String =
                detail.lines().map(|line| format!("          {}\n", rumpus_error::printable(line))).collect();
            output::data(format!("{result:8}  {check}\n{detail}"))?;
        }
    }
    Ok(findings.iter().any(|finding| finding.result == "failed").into())
}

fn boundary(scratch: &Scratch) -> Result<Vec<Finding>> {
    let canaries = Canaries::plant(scratch)?;
    let mut findings = Vec::new();
    for (check, probe) in canaries.out_of_reach() {
        let probe: Vec<_> = ["probe"].into_iter().chain(probe.iter().map(String::as_str)).collect();
        let problem = match (attempt(scratch, &probe)?, boxed(scratch, &[], &probe)?) {
            (Some(error), _) => {
                Some(format!("the check cannot be made, as it fails on the host too: {error}"))
            }
            (None, in_box) => in_box.is_none().then(|| LEAK.to_owned()),
        };
        findings.push(finding(check, "failed", problem));
    }

    let made = scratch.project.join("made");
    let problem = boxed(scratch, &[], &["probe", "write", "made"])?
        .or_else(|| (!made.exists()).then(|| "the file is not on the host".into()));
    findings.push(finding("the project can be written", "failed", problem));
    let secret = ["--secret", &format!("PROBE_KEY=http://{}", canaries.server)];
    let leaked = boxed(scratch, &secret, &["probe", "variable", "PROBE_KEY", CANARY])?
        .is_none()
        .then(|| LEAK.to_owned());
    let problem = leaked.or(boxed(scratch, &secret, &["probe", "http", &canaries.server, "accepted"])?);
    findings.push(finding("a key reaches its host, and not the box", "failed", problem));

    let needs_proxy = boxed(scratch, &[], &["probe", "variable", "HTTPS_PROXY"])?.is_none();
    let advice = "only ports 22, 80, 443 and those in a rule work without proxy variables\nto catch them all, run: sudo modprobe -a nft_chain_nat nft_redir";
    findings.push(finding("every TCP port is caught", "limited", needs_proxy.then(|| advice.into())));
    findings.push(finding(
        "--cpus and --memory can be enforced",
        "limited",
        boxed(scratch, &["--cpus=1", "--memory=1g"], &["version"])?,
    ));
    Ok(findings)
}

fn finding(check: &'static str, bad: &'static str, problem: Option<String>) -> Finding {
    Finding { check, result: if problem.is_some() { bad } else { "ok" }, detail: problem.unwrap_or_default() }
}

/// Runs a command of rumpus inside a box.
fn boxed(scratch: &Scratch, options: &[&str], words: &[&str]) -> Result<Option<String>> {
    let mount = format!("--mount={}:/rumpus:ro", scratch.program.display());
    attempt(scratch, &[&["--quiet", &mount], options, &["run", "/rumpus"], words].concat())
}

/// What rumpus said, if it failed.
fn attempt(scratch: &Scratch, words: &[&str]) -> Result<Option<String>> {
    let output =
        scratch.rumpus().args(words).env("PROBE_KEY", CANARY).output().at("run", &scratch.program)?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).trim().to_owned()))
}
