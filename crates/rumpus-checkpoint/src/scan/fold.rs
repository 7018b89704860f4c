//! Turns the folders of a scan into trees, from the deepest up. Only those that changed are encoded.

use std::collections::{HashMap, HashSet};

use rumpus_error::Result;

use super::latest::{Latest, Seen, View, What};
use super::visit::Visited;
use crate::checkpoint::{Checkpoint, Places};
use crate::names::{as_bytes, as_path};
use crate::node::{Id, Node, Slot, Tree};
use crate::objects::{Writer, encode};

pub(super) fn fold(
    writer: &Writer<'_>,
    places: &Places,
    mut visited: Vec<Visited<'_>>,
    earlier: Option<&View<'_>>,
) -> Result<(Id, Latest)> {
    visited.sort_unstable_by_key(|folder| std::cmp::Reverse(folder.path.as_os_str().len()));
    let parent = |(side, path)| as_path(path).parent().map(|parent| (side, as_bytes(parent)));
    let present: HashSet<_> = visited.iter().map(|folder| (folder.side, as_bytes(&folder.path))).collect();
    // A folder can vanish after its parent was listed.
    let earlier_folders = earlier.iter().flat_map(|view| view.all()).map(|seen| (seen.side, seen.path));
    let mut dirty: HashSet<_> =
        earlier_folders.filter(|key| !present.contains(key)).filter_map(parent).collect();

    let mut nodes = HashMap::with_capacity(visited.len());
    let mut folders = Vec::with_capacity(visited.len());
    for folder in &visited {
        let key = (folder.side, as_bytes(&folder.path));
        let mut seen = Seen { side: folder.side, path: key.1, mark: folder.mark, listing: &folder.listing };
        if folder.changed || dirty.contains(&key) {
            dirty.extend(parent(key));
            if let Node::Folder { access, tree: known, .. } = folder.mark.node {
                let mut entries = Tree::new();
                for item in seen.items() {
                    let node = match item.what {
                        What::Leaf(mark) => Some(mark.node),
                        What::Folder => nodes
                            .get(&(folder.side, as_bytes(&folder.path.join(as_path(item.name)))))
                            .copied(),
                        What::Socket | What::Fifo | What::Device => None,
                    };
                    entries.extend(node.map(|node| (item.name.to_vec(), node)));
                }
                let (tree, bytes) = encode(&entries)?;
                if tree != known {
                    writer.put(tree, &bytes, None)?;
                }
                let gaps = entries.values().any(|node| Some(*node).has_gaps());
                seen.mark.node = Node::Folder { access, tree, gaps };
            }
        }
        nodes.insert(key, seen.mark.node);
        folders.push(seen);
    }

    let tops = [0, 1].map(|side| nodes.get(&(side, &[][..])).copied());
    let checkpoint = Checkpoint { places: places.clone(), tops };
    let (id, bytes) = encode(&checkpoint)?;
    if earlier.is_none_or(|view| view.id != id) {
        writer.put(id, &bytes, None)?;
    }
    Ok((id, Latest::new(id, &checkpoint, &folders)?))
}
