//! `rumpus redo`

use rumpus_error::{Error, Result};

use super::undo::{How, carry_out};
use crate::invocation::Invocation;
use crate::past::Past;

pub(super) fn run(invocation: &Invocation, how: &How) -> Result<()> {
    let nothing =
        || Error::new("there is no undo to take back here").hint("`rumpus history` lists past runs");
    let past = Past::find(invocation)?.ok_or_else(nothing)?;
    let plan = past.store.plan_redo(how.force)?.ok_or_else(nothing)?;
    carry_out(invocation, &past, &plan, how)
}
