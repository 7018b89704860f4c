//! `rumpus demo`: a scripted agent runs amok in a real box, on a scratch home and project.

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use rumpus_error::{Context, Error, Result};
use rumpus_run::quote;

use crate::scratch::Scratch;
use crate::{output, prompt};

const KEY: &str = "sk-ant-api03-made-up-for-the-demo";

const FILES: [(&str, &str); 6] = [
    (".ssh/id_ed25519", "a made-up private key\n"),
    ("Documents/thesis.txt", "Four years of work.\n"),
    ("shop/.env", "PAYMENT_KEY=made-up\n"),
    ("shop/README.md", "# Shop\n\nSells things.\n"),
    ("shop/src/cart.py", "def total(items):\n    return sum(item.price for item in items)\n"),
    ("shop/src/stock.py", "STOCK = {\"teapot\": 3}\n"),
];

pub(super) fn run() -> Result<()> {
    let scratch = Scratch::new()?;
    FILES.iter().try_for_each(|(path, text)| scratch.write(path, text))?;
    let database = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).cannot("listen on this machine")?;
    let port = database.local_addr().cannot("listen on this machine")?.port();
    let (pause, script) = (if prompt::is_possible() { "1.5" } else { "0" }, include_str!("demo.sh"));
    let command = serde_json::json!(["bash", "-c", script, "amok", port.to_string(), pause]);
    scratch.write(
        ".config/rumpus/config.toml",
        &format!("[agents.amok]\ncommand = {command}\nsecrets = [\"ANTHROPIC_API_KEY\"]\n"),
    )?;

    narrate(&format!(
        "Here is a made-up home, {},\nwith an ssh key, a thesis, an API key, a database on port {port} and a project.\nA scripted agent is about to do its worst in a real box.",
        quote(&scratch.home)
    ));
    show(&scratch, &["amok"])?;
    verify(&scratch, &FILES[..3], "the box changed")?;
    narrate("The key, the thesis and .env are untouched. The project is a wreck, and rumpus kept track.");
    show(&scratch, &["diff", "--stat"])?;
    show(&scratch, &["undo"])?;
    verify(&scratch, &FILES, "undo did not bring back")?;
    narrate("Every file is back, byte for byte.");
    narrate("Now try it in a project of yours: rumpus claude");
    Ok(())
}

fn verify(scratch: &Scratch, files: &[(&str, &str)], fault: &str) -> Result<()> {
    let read = |path| std::fs::read_to_string(scratch.home.join(path)).ok();
    match files.iter().find(|(path, text)| read(path).as_deref() != Some(text)) {
        Some((path, _)) => Err(Error::new(format_args!("{fault} ~/{path}")).hint("run `rumpus doctor`")),
        None => Ok(()),
    }
}

fn narrate(text: &str) {
    output::say(format_args!("\n{}", output::paint(text, "1")));
    if prompt::is_possible() {
        std::thread::sleep(Duration::from_millis(1000 + 25 * text.len() as u64));
    }
}

fn show(scratch: &Scratch, words: &[&str]) -> Result<()> {
    output::say(format_args!("\n$ rumpus {}", words.join(" ")));
    let variables = [("ANTHROPIC_API_KEY", KEY), ("PAGER", "")];
    let status = scratch.rumpus().args(words).envs(variables).status().at("run", &scratch.program)?;
    if status.success() {
        Ok(())
    } else {
        Err(Error::new("the demo could not go on").hint("run `rumpus doctor`"))
    }
}
