//! Sorts the words of a command line into those for rumpus and those for the agent.
//!
//! Like `sudo`, rumpus takes its options before the agent's name, and leaves what follows untouched.
//! The exception is an option with three dashes, which is ours until a bare `---`.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};

use clap::{Arg, Command};
use rumpus_error::{Error, Result};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Sorted {
    /// For the parser: the general options first, then the command and its own words.
    pub(crate) ours: Vec<OsString>,
    pub(crate) agent: Option<String>,
    pub(crate) agent_arguments: Vec<OsString>,
}

type Words = VecDeque<OsString>;

pub(crate) fn sort(grammar: &Command, words: Vec<OsString>) -> Result<Sorted> {
    let (mut words, mut sorted) = (Words::from(words), Sorted::default());
    while let Some(word) = words.pop_front_if(|word| is_option(word)) {
        take_option(find(grammar, &word), word, &mut words, &mut sorted.ours);
    }
    match words.pop_front_if(|word| word != "--" && word != "---") {
        Some(name) if name == "help" => sorted.ours.extend([name].into_iter().chain(words)),
        Some(name) => match grammar.find_subcommand(&name) {
            Some(command) => sort_command(grammar, command, name, words, &mut sorted.ours),
            None => {
                sorted.agent = Some(name.to_string_lossy().into());
                sort_agent(grammar, words, &mut sorted)?;
            }
        },
        None => sort_agent(grammar, words, &mut sorted)?,
    }
    Ok(sorted)
}

/// General options may also follow a command's name, up to the program that it is to run.
fn sort_command(
    grammar: &Command,
    command: &Command,
    name: OsString,
    mut words: Words,
    ours: &mut Vec<OsString>,
) {
    let runs_a_program = command.get_positionals().any(Arg::is_trailing_var_arg_set);
    let mut own = vec![name];
    while let Some(word) = words.pop_front_if(|word| is_option(word) || word != "--" && !runs_a_program) {
        match (find(command, &word), find(grammar, &word)) {
            (None, Some(general)) => take_option(Some(general), word, &mut words, ours),
            (option, _) => take_option(option, word, &mut words, &mut own),
        }
    }
    ours.extend(own.into_iter().chain(words));
}

fn sort_agent(grammar: &Command, mut words: Words, sorted: &mut Sorted) -> Result<()> {
    let mut at_start = true;
    while let Some(word) = words.pop_front() {
        if word == "---" {
            sorted.agent_arguments.extend(words.drain(..));
        } else if word.as_encoded_bytes().starts_with(b"---") && name_of(&word).is_some() {
            let option = find(grammar, &word);
            if option.is_none() && word != "---help" && word != "---version" {
                return Err(unknown(grammar, &word));
            }
            take_option(option, word, &mut words, &mut sorted.ours);
        } else if !(std::mem::take(&mut at_start) && word == "--") {
            sorted.agent_arguments.push(word);
        }
    }
    Ok(())
}

/// Moves an option, in its two-dash form, and its value if that is the next word.
fn take_option(option: Option<&Arg>, word: OsString, words: &mut Words, to: &mut Vec<OsString>) {
    let bytes = word.as_encoded_bytes();
    let wants_next =
        option.is_some_and(|option| option.get_action().takes_values()) && !bytes.contains(&b'=');
    let extra_dash = usize::from(bytes.starts_with(b"---") && name_of(&word).is_some());
    to.push(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&bytes[extra_dash..]).into());
    to.extend(words.pop_front_if(|_| wants_next));
}

fn is_option(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"-") && !["-", "--", "---"].iter().any(|dashes| word == *dashes)
}

/// `name` of `--name`, `---name` and `---name=value`. A prompt that merely starts with dashes has none.
fn name_of(word: &OsStr) -> Option<&str> {
    let before_value = word.as_encoded_bytes().split(|&byte| byte == b'=').next()?;
    let name = str::from_utf8(before_value).ok()?.strip_prefix("--")?;
    let name = name.strip_prefix('-').unwrap_or(name);
    (name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|c| c.is_ascii_lowercase() || c == b'-'))
    .then_some(name)
}

fn find<'a>(command: &'a Command, word: &OsStr) -> Option<&'a Arg> {
    let name = name_of(word);
    command.get_arguments().find(|option| match name {
        Some(name) => {
            option.get_long() == Some(name)
                || option.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
        }
        None => option.get_short().is_some_and(|letter| word.as_encoded_bytes() == [b'-', letter as u8]),
    })
}

/// Passing a misspelt `---no-network` on to the agent would leave the box wider than was asked.
fn unknown(grammar: &Command, word: &OsStr) -> Error {
    let name = name_of(word).unwrap_or_default();
    let known = grammar.get_arguments().filter_map(Arg::get_long);
    let nearest = known
        .map(|known| (strsim::damerau_levenshtein(name, known), known))
        .min()
        .filter(|(edits, _)| *edits <= 2);
    let error = Error::new(format_args!("rumpus has no option ---{name}"));
    nearest
        .iter()
        .fold(error, |error, (_, known)| error.hint(format_args!("did you mean ---{known}?")))
        .hint("to pass it to the agent, put a bare --- before it")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    /// `OURS | AGENT | ITS ARGUMENTS`
    fn sorted(line: &str) -> String {
        let sorted = sort(&crate::cli::Cli::command(), line.split(' ').map(Into::into).collect()).unwrap();
        let join = |words: Vec<OsString>| words.join(" ".as_ref()).into_string().unwrap();
        format!(
            "{} | {} | {}",
            join(sorted.ours),
            sorted.agent.unwrap_or_default(),
            join(sorted.agent_arguments)
        )
    }

    #[test]
    fn what_follows_the_agent_is_the_agents() {
        assert_eq!(
            sorted("--mount codex claude --mount x --help"),
            "--mount codex | claude | --mount x --help"
        );
        assert_eq!(sorted("claude -- -- -p"), " | claude | -- -p");
        assert_eq!(sorted("--project x -- -p hi"), "--project x |  | -p hi");
    }

    #[test]
    fn three_dashes_are_ours_until_a_bare_three() {
        assert_eq!(
            sorted("claude -p ---safe ---env A=1 hi --- ---sh ---"),
            "--safe --env A=1 | claude | -p hi ---sh ---"
        );
        assert_eq!(sorted("---agent=codex ---sh"), "--agent=codex --sh |  | ");
        assert_eq!(sorted("claude ---\ntitle: ---- ---Hello"), " | claude | ---\ntitle: ---- ---Hello");
    }

    #[test]
    fn options_may_follow_a_command_but_not_its_program() {
        assert_eq!(
            sorted("--env A=1 run --env B=2 ls --env ---safe"),
            "--env A=1 --env B=2 run ls --env ---safe |  | "
        );
        assert_eq!(sorted("down --all --project x"), "--project x down --all |  | ");
    }

    #[test]
    fn a_misspelt_option_is_not_passed_on() {
        let error =
            sort(&crate::cli::Cli::command(), vec!["claude".into(), "---no-netwrok".into()]).unwrap_err();
        assert_eq!(error.hints[0], "did you mean ---no-network?");
    }
}
