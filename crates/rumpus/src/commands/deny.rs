//! `rumpus deny`

use rumpus_config::List;
use rumpus_error::Result;

use super::allow::{Args, announce, done, remove};
use crate::invocation::Invocation;
use crate::output;

pub(super) async fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let (project, rules) = (invocation.project()?, args.rules()?);
    if args.remove {
        return remove(invocation, &project, List::Deny, &rules).await;
    }
    let file = project.private_file(&invocation.dirs);
    rules.iter().try_for_each(|rule| List::Deny.add(&file, rule))?;
    let boxes = announce(invocation, &project).await?;
    output::lines(&done("denied", &rules, boxes.len()), invocation.place.quiet);
    Ok(())
}
