//! Replaces or removes one file or symlink.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::Path;

use rumpus_tree::{Kind, Metadata, at};
use rustix::fs::{AtFlags, Gid, Mode, Uid};

use super::{Restorer, Spot, changed_meanwhile, from_store};
use crate::content::{Failure, split_file};
use crate::node::{Access, Content, Id, Node, Slot};
use crate::scan::open_unlocking;

impl Restorer<'_> {
    /// Puts the file or symlink `new`, or nothing, in the place of `old`.
    pub(super) fn leaf(&mut self, spot: Spot<'_>, old: Option<Node>, new: Option<Node>) -> io::Result<()> {
        let mut found = spot.look()?;
        match (found, old) {
            (None, _) => {}
            (Some(there), Some(Node::LeftOut { identity, .. })) if there.inode == identity.inode => {
                self.set_aside(spot)?;
                found = None;
            }
            (Some(there), _) if matches!(there.kind, Kind::Socket | Kind::Fifo) => {}
            (Some(there), _) => {
                let (content, there) = self.read(spot, there)?;
                let holds = |node: Option<Node>| {
                    let is_link = matches!(node, Some(Node::Symlink { .. }));
                    node.and_then(Node::content) == Some(content) && is_link == (there.kind == Kind::Symlink)
                };
                if holds(new) && new.mode().is_none_or(|mode| mode == there.mode) {
                    return Ok(());
                }
                // A power loss can leave a file that was just restored empty.
                if !(holds(old) || holds(new) || self.resuming && content.size == 0) {
                    return Err(changed_meanwhile());
                }
                found = Some(there);
            }
        }

        let unchanged = || if spot.look()? == found { Ok(()) } else { Err(changed_meanwhile()) };
        let Some(new) = new else {
            unchanged()?;
            return found
                .map_or(Ok(()), |_| Ok(rustix::fs::unlinkat(spot.parent, spot.name, AtFlags::empty())?));
        };
        self.stage(spot, new)?
            .and_then(|()| unchanged())
            .and_then(|()| Ok(rustix::fs::renameat(spot.parent, &self.temporary, spot.parent, spot.name)?))
            .inspect_err(|_| _ = rustix::fs::unlinkat(spot.parent, &self.temporary, AtFlags::empty()))
    }

    /// The content of what is there, and its metadata from before it was read.
    fn read(&mut self, spot: Spot<'_>, there: Metadata) -> io::Result<(Content, Metadata)> {
        if there.kind == Kind::Symlink {
            let target = rustix::fs::readlinkat(spot.parent, spot.name, Vec::new())?.into_bytes();
            return Ok((Content { id: Id::of(&target), size: target.len() as u64 }, there));
        }
        if there.kind != Kind::File {
            return Err(changed_meanwhile());
        }
        let (file, there) = match at::open_file(spot.parent, Path::new(spot.name)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                open_unlocking(spot.parent, spot.name, there.mode)
            }
            opened => opened,
        }?;
        match split_file(&file, there.size, &mut self.buffer, &mut |_, _, _| Ok(())) {
            Ok(content) => Ok((content, there)),
            Err(Failure::Read(error)) => Err(error),
            Err(Failure::Store(error)) => Err(from_store(error)),
        }
    }

    /// Makes `new` under the temporary name. After the inner error, that name is ours to remove.
    fn stage(&mut self, spot: Spot<'_>, new: Node) -> io::Result<io::Result<()>> {
        match new {
            Node::Symlink { target } => {
                let target = self.objects.read(target.id).map_err(from_store)?;
                Ok(Ok(rustix::fs::symlinkat(target.as_slice(), spot.parent, &self.temporary)?))
            }
            Node::File { access, content } => {
                let chunks = self.objects.chunks(content).map_err(from_store)?;
                let file = at::create_file(spot.parent, self.temporary.as_ref())?;
                Ok(chunks
                    .into_iter()
                    .try_for_each(|(offset, id)| self.objects.copy_to(id, &file, offset))
                    .and_then(|()| file.set_len(content.size))
                    .and_then(|()| set_access(&file, access, true))
                    .map(|()| self.unsynced.add(file.into())))
            }
            Node::Folder { .. } | Node::LeftOut { .. } => Err(changed_meanwhile()),
        }
    }
}

/// Sets the mode, and gives what was just `made` its owner too, where the user may.
pub(super) fn set_access(entry: impl AsFd, access: Access, made: bool) -> io::Result<()> {
    let (found, mut mode) = (Metadata::from(rustix::fs::fstat(&entry)?), access.mode);
    if made && (found.uid, found.gid) != (access.uid, access.gid) {
        let owned =
            rustix::fs::fchown(&entry, Some(Uid::from_raw(access.uid)), Some(Gid::from_raw(access.gid)));
        if owned.is_err() && found.kind == Kind::File {
            // It must not run as us in place of its owner.
            mode &= !0o6000;
        }
    }
    if mode == found.mode { Ok(()) } else { Ok(rustix::fs::fchmod(&entry, Mode::from_raw_mode(mode as _))?) }
}
