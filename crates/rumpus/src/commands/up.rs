//! `rumpus up`: starts rumpus again in the background, and returns once that one's box is ready.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{env, fs};

use rumpus_error::{Context, Error, Result};
use rumpus_run::attach::Signals;
use rumpus_run::control::Remote;
use rumpus_run::{Plan, Run, Work, keep_descriptors_from_children};
use rumpus_tree::Folder;

use super::launch;
use crate::invocation::Invocation;
use crate::options::Options;
use crate::{FAILED, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Be the background process.
    #[arg(long, hide = true)]
    supervise: bool,
}

pub(super) async fn run(invocation: &Invocation, args: &Args) -> Result<u8> {
    if args.supervise || invocation.options.dry_run {
        let project = invocation.project()?;
        let settings = invocation.settings(&project)?;
        let work = Work::Shell { arguments: Vec::new(), raw: invocation.options.raw };
        return match args.supervise && !invocation.options.dry_run {
            true => {
                supervise(invocation, Plan::resolve(invocation.dirs.clone(), project, settings, &work)?).await
            }
            false => launch::plan(invocation, project, settings, &work).map(|_| 0),
        };
    }
    let (project, _) = launch::load(invocation)?;
    // Of two at once, the second must find the first one's box.
    let lock = Folder::create(&project.state_dir(&invocation.dirs))?.path().join("up.lock");
    let _lock = fs::File::create(&lock).and_then(|file| file.lock().map(|()| file)).at("lock", &lock)?;
    if let Some(running) =
        Remote::find(&invocation.dirs, |_, id| id == project.id)?.next().filter(|run| run.stays_up)
    {
        if invocation.options != Options::default() {
            return Err(Error::new(
                "this project's box is already up, with the settings that it started with",
            )
            .hint("to change them, run `rumpus down` first"));
        }
        return output::data(running.id + "\n").map(|()| 0);
    }
    launch::confirm_if_broad(invocation, &project)?;

    let mut command = Command::new(env::current_exe().cannot("find rumpus itself")?);
    command.args(env::args_os().skip(1)).arg("--supervise").stdin(Stdio::null()).stdout(Stdio::piped());
    let mut supervisor = keep_descriptors_from_children()
        .and_then(|()| command.spawn())
        .cannot("start the box's supervisor")?;
    let mut id = String::new();
    if let Some(pipe) = supervisor.stdout.take() {
        BufReader::new(pipe).read_line(&mut id).cannot("hear from the box's supervisor")?;
    }
    // With no id, it has said what went wrong.
    if id.is_empty() {
        supervisor.wait().map(|_| FAILED).cannot("wait")
    } else {
        output::data(id).map(|()| 0)
    }
}

async fn supervise(invocation: &Invocation, mut plan: Plan) -> Result<u8> {
    plan.progress = crate::progress::display(invocation);
    let run = Run::start(plan, true).await?;
    output::lines(&run.plan.notices, invocation.place.quiet);
    let wait = async {
        // Until now, Ctrl-C has been able to stop a long first checkpoint.
        rustix::process::setsid().cannot("leave the terminal")?;
        let mut signals = Signals::catch(false)?;
        let null = fs::OpenOptions::new().write(true).open("/dev/null").at("open", "/dev/null")?;
        rustix::stdio::dup2_stderr(&null).cannot("leave the terminal")?;
        output::data(format!("{}\n", run.plan.id))?;
        rustix::stdio::dup2_stdout(&null).cannot("leave the terminal")?;
        tokio::select! {
            () = run.ended() => Ok(0),
            () = signals.termination() => Ok(0),
        }
    };
    let status = wait.await;
    run.finish().await;
    status
}
