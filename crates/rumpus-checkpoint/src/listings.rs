//! What each folder held at the start of a run, for whoever would otherwise walk the project again.

use std::ffi::OsStr;
use std::path::Path;

use rumpus_tree::Kind;

use crate::Reason;
use crate::names::{as_bytes, as_path};
use crate::node::Node;
use crate::scan::View;

#[derive(Default)]
pub struct Listings<'a>(pub(crate) Option<View<'a>>);

pub enum Inside<'a> {
    /// Every entry: sockets, and what is left out, too.
    Listed(Vec<(&'a OsStr, Kind)>),
    LeftOut(Reason),
    Unknown,
}

impl<'a> Listings<'a> {
    /// `folder` is relative to the project.
    pub fn inside(&self, folder: &Path) -> Inside<'a> {
        let Some(seen) = self.0.as_ref().and_then(|view| view.folders[0].get(as_bytes(folder))) else {
            return Inside::Unknown;
        };
        if let Node::LeftOut { reason, .. } = seen.mark.node {
            return Inside::LeftOut(reason);
        }
        let items = seen.items().into_iter();
        Inside::Listed(items.map(|item| (as_path(item.name).as_os_str(), item.what.kind())).collect())
    }

    /// The folders that `checkpoint.exclude` leaves out.
    pub fn excluded(&self) -> impl Iterator<Item = &'a Path> {
        let folders = self.0.iter().flat_map(|view| view.folders[0].values());
        folders
            .filter(|seen| matches!(seen.mark.node, Node::LeftOut { reason: Reason::Excluded, .. }))
            .map(|seen| as_path(seen.path))
    }
}
