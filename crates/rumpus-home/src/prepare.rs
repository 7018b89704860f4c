//! Readies a home for an agent. A file is written only when it changes, and one that does not parse is left alone.

use std::collections::BTreeMap;

use rumpus_error::{Context, Error, Result};
use rumpus_toolset::{Agent, Answer, Launch, Login};
use serde_json::Value;

use crate::credential::STAND_IN;
use crate::document::Document;
use crate::{Home, answers};

/// The size past which an agent's file is left alone.
pub(crate) const LARGEST: u64 = 16 << 20;

const BEGIN: &str = "<!-- rumpus: rewritten at each start -->";
const END: &str = "<!-- /rumpus -->";

impl Home {
    /// Answers the agent's first-run questions and briefs its model. Call it after [`Self::bring`] and
    /// [`crate::Logins::sync`]. Returns what could not be done, none of which need stop a run.
    pub fn prepare(&self, agent: &Agent, launch: &Launch, briefing: &str) -> Vec<Error> {
        let logged_in = |login: &Login| matches!(self.folder.metadata(&login.file), Ok(Some(_)));
        let mut files = BTreeMap::<&str, Vec<&Answer>>::new();
        for answer in &launch.answers {
            if !answer.logged_in || agent.login.as_ref().is_some_and(logged_in) {
                files.entry(&answer.file).or_default().push(answer);
            }
        }
        let answered = files.iter().map(|(name, answers)| {
            self.edit(name, |bytes| answers::merge(name, bytes, answers).map_err(|_| "it does not parse"))
        });
        let briefed = agent.own.briefing.iter().map(|name| {
            self.edit(name, |bytes| {
                Ok(brief(str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?, briefing))
            })
        });
        let standing_in = agent.login.iter().filter(|login| login.stand_in.is_some());
        let stood_in = standing_in.map(|login| self.stand_in(&login.file, launch.stand_in.as_ref()));
        answered.chain(briefed).chain(stood_in).filter_map(Result::err).collect()
    }

    fn edit(
        &self,
        name: &str,
        edit: impl FnOnce(&[u8]) -> Result<Option<String>, &'static str>,
    ) -> Result<()> {
        let bytes = self.folder.read(name, LARGEST)?.unwrap_or_default();
        let text = edit(&bytes).at("update", self.path().join(name))?;
        text.map_or(Ok(()), |text| self.folder.write(name, text.as_bytes(), 0o600))
    }

    /// Puts the stand-in where there is no login, and takes it away once the host has no key.
    fn stand_in(&self, name: &str, wanted: Option<&Value>) -> Result<()> {
        let present = match self.folder.read(name, LARGEST)?.map(|bytes| Document::parse(name, &bytes)) {
            None => None,
            Some(Ok(file)) if file.fields.contains_key(STAND_IN) => Some(file.fields),
            Some(_) => return Ok(()),
        };
        let mut wanted = wanted.and_then(Value::as_object).cloned();
        wanted.iter_mut().for_each(|fields| _ = fields.insert(STAND_IN.into(), true.into()));
        match wanted {
            _ if wanted == present => Ok(()),
            Some(fields) => self.folder.write(name, Value::Object(fields).to_string().as_bytes(), 0o600),
            None => self.folder.remove_all(name),
        }
    }
}

/// `text` with the briefing in place of the last one, or `None` if that changes nothing.
fn brief(text: &str, briefing: &str) -> Option<String> {
    // A briefing names files, and a file's name could spell a marker.
    let block = format!("{BEGIN}\n{}\n{END}", briefing.trim().replace("<!--", "<! --"));
    let around = text.rsplit_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let new = match around {
        Some((before, after)) => format!("{before}{block}{after}"),
        None if text.is_empty() => format!("{block}\n"),
        None => format!("{text}{}\n{block}\n", if text.ends_with('\n') { "" } else { "\n" }),
    };
    (new != text).then_some(new)
}
