//! A repository's refs by meaning: a ref is the same whether it is packed or loose.

use std::collections::{BTreeMap, HashSet};

use rumpus_error::Result;
use serde::Serialize;

use crate::names::text;
use crate::node::{Access, Content, Id, Node, Slot, Tree};
use crate::objects::Objects;

pub(crate) const LARGEST_PACKED: u64 = 256 << 20;
const LARGEST_LOG: u64 = 16 << 20;
const LARGEST_VALUE: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RefChange {
    /// Such as `refs/heads/main`, or `HEAD`.
    pub name: String,
    /// An object id, or `ref: NAME`.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The commits and other steps on the way, oldest first, if the reflog has them.
    pub steps: Vec<RefStep>,
}

impl RefChange {
    /// `main`, `tags/v1`, `stash`, `HEAD`
    pub fn short_name(&self) -> &str {
        let name = self.name.strip_prefix("refs/");
        name.map_or(&self.name, |name| name.strip_prefix("heads/").unwrap_or(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RefStep {
    pub id: String,
    /// As git logs it, such as `commit: Fix the parser` or `reset: moving to HEAD~1`.
    pub message: String,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    /// With a newline, as its loose file would have.
    Packed(Vec<u8>),
    Loose(Node),
}

pub(crate) type Refs = BTreeMap<Vec<u8>, Value>;

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Packed(a), Self::Packed(b)) => a == b,
            _ => self.content() == other.content(),
        }
    }
}

impl Value {
    fn content(&self) -> Option<Content> {
        match self {
            Self::Packed(line) => Some(Content { id: Id::of(line), size: line.len() as u64 }),
            Self::Loose(node) => node.content(),
        }
    }

    /// The loose file that holds this value, in a git folder with the given access.
    pub(crate) fn file(&self, objects: &Objects, folder: Access) -> Result<Node> {
        match self {
            Self::Loose(node) => Ok(*node),
            Self::Packed(line) => {
                let access = Access { mode: folder.mode & 0o666, ..folder };
                Ok(Node::File { access, content: objects.draft_content(line)? })
            }
        }
    }

    fn show(&self, objects: &Objects) -> Result<String> {
        let bytes = match (self, self.content()) {
            (Self::Packed(line), _) => Some(line.clone()),
            (_, content) => content.map_or(Ok(None), |content| objects.bytes(content, LARGEST_VALUE))?,
        };
        Ok(bytes.map_or("(no valid value)".to_owned(), |bytes| text(bytes.trim_ascii_end())))
    }
}

/// The two entries of a git folder that hold its refs: the loose ones, and the packed ones.
pub(crate) fn holders(folder: &Tree) -> [Option<Node>; 2] {
    [&b"refs"[..], b"packed-refs"].map(|name| folder.get(name).copied())
}

pub(crate) fn same_holders(a: &Tree, b: &Tree) -> bool {
    holders(a).into_iter().zip(holders(b)).all(|(a, b)| a.same(b))
}

/// The id and the name on a line of `packed-refs`.
pub(crate) fn packed_line(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.trim_ascii_end();
    let (id, name) = line.split_at(line.iter().position(|byte| *byte == b' ')?);
    let name = name.strip_prefix(b" ").filter(|name| name.starts_with(b"refs/"))?;
    // The name becomes a path when the ref is written back.
    let is_part =
        |part: &[u8]| !matches!(part, b"" | b"." | b"..") && part.len() <= 255 && !part.contains(&0);
    let parts = || name.split(|byte| *byte == b'/');
    (parts().all(is_part) && parts().count() < 64).then_some((id, name))
}

/// Whether git can read a `packed-refs`. One line that it cannot stops every command.
pub(crate) fn is_sound(objects: &Objects, packed: Option<Node>) -> Result<bool> {
    let text = objects.file(packed, LARGEST_PACKED)?.unwrap_or_default();
    let mut lines = text.split_inclusive(|byte| *byte == b'\n').peekable();
    lines.next_if(|line| line.starts_with(b"# pack-refs with:"));
    Ok(lines.all(|line| match line.strip_suffix(b"\n") {
        Some([b'^', id @ ..]) => is_id(id),
        Some(line) => line == line.trim_ascii_end() && packed_line(line).is_some_and(|(id, _)| is_id(id)),
        None => false,
    }))
}

/// The refs that can be made out in a damaged `packed-refs`. With no header, git sorts and peels them itself.
pub(crate) fn mend(text: &[u8]) -> Vec<u8> {
    let lines = text.split(|byte| *byte == b'\n').filter_map(packed_line).filter(|(id, _)| is_id(id));
    lines.flat_map(|(id, name)| [id, b" ", name, b"\n"].concat()).collect()
}

fn is_id(id: &[u8]) -> bool {
    matches!(id.len(), 40 | 64) && id.iter().all(u8::is_ascii_hexdigit)
}

pub(crate) fn read(objects: &Objects, folder: &Tree) -> Result<Refs> {
    fn add_loose(objects: &Objects, name: Vec<u8>, node: Node, refs: &mut Refs) -> Result<()> {
        if !Some(node).is_folder() {
            refs.insert(name, Value::Loose(node));
            return Ok(());
        }
        let mut children = objects.tree(Some(node))?.into_iter();
        children.try_for_each(|(child, node)| add_loose(objects, [&name[..], &child].join(&b'/'), node, refs))
    }

    let [loose, packed] = holders(folder);
    let packed = objects.file(packed, LARGEST_PACKED)?.unwrap_or_default();
    let lines = packed.split(|byte| *byte == b'\n').filter_map(packed_line);
    let mut refs = lines.map(|(id, name)| (name.to_vec(), Value::Packed([id, b"\n"].concat()))).collect();
    if let Some(loose) = loose.filter(|_| loose.is_folder()) {
        add_loose(objects, b"refs".to_vec(), loose, &mut refs)?;
    }
    Ok(refs)
}

/// The names whose values differ. A ref that could not be saved does not count.
pub(crate) fn moved<'a>(before: &'a Refs, after: &'a Refs) -> Vec<&'a [u8]> {
    let is_known = |value: Option<&Value>| value.is_none_or(|value| value.content().is_some());
    let names = before.keys().chain(after.keys().filter(|name| !before.contains_key(*name)));
    let differs = |name: &&Vec<u8>| {
        let (before, after) = (before.get(*name), after.get(*name));
        before != after && is_known(before) && is_known(after)
    };
    let mut names: Vec<_> = names.filter(differs).map(Vec::as_slice).collect();
    names.sort_unstable();
    names
}

/// How `HEAD` and the refs differ between two versions of a git folder.
pub(crate) fn changes(objects: &Objects, folders: [Option<Node>; 2]) -> Result<Vec<RefChange>> {
    let trees = objects.trees(folders)?;
    let mut refs = [Refs::new(), Refs::new()];
    for (refs, tree) in refs.iter_mut().zip(&trees) {
        if !same_holders(&trees[0], &trees[1]) {
            *refs = read(objects, tree)?;
        }
        let head = tree.get(&b"HEAD"[..]).filter(|head| head.content().is_some());
        refs.extend(head.map(|head| (b"HEAD".to_vec(), Value::Loose(*head))));
    }
    let describe = |name: &[u8]| {
        let [before, after] =
            refs.each_ref().map(|refs| refs.get(name).map(|value| value.show(objects)).transpose());
        // Tags have no reflog, and a fetch can bring thousands of remote branches.
        let logged = name == b"HEAD" || name == b"refs/stash" || name.starts_with(b"refs/heads/");
        let steps = if logged { steps(objects, folders, name)? } else { Vec::new() };
        Ok(RefChange { name: text(name), before: before?, after: after?, steps })
    };
    moved(&refs[0], &refs[1]).into_iter().map(describe).collect()
}

fn steps(objects: &Objects, folders: [Option<Node>; 2], name: &[u8]) -> Result<Vec<RefStep>> {
    let log = |folder| objects.file(objects.below(folder, &[b"logs/", name].concat())?, LARGEST_LOG);
    let (before, after) = (log(folders[0])?.unwrap_or_default(), log(folders[1])?.unwrap_or_default());
    let known: HashSet<_> = before.split(|byte| *byte == b'\n').collect();
    let step = |line: &[u8]| {
        let id = line.split(|byte| *byte == b' ').nth(1)?;
        let message = line.splitn(2, |byte| *byte == b'\t').nth(1).unwrap_or_default();
        Some(RefStep { id: text(id), message: text(message) })
    };
    Ok(after.split(|byte| *byte == b'\n').filter(|line| !known.contains(line)).filter_map(step).collect())
}
