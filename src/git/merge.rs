//! Three-way merges that touch no checkout.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Entry, Repo, fields, path_of};
use crate::error::Result;

/// A path's three versions in a merge.
#[derive(Debug, Default, Clone)]
pub struct Sides {
    pub ancestor: Option<Entry>,
    pub ours: Option<Entry>,
    pub theirs: Option<Entry>,
}

pub struct Merged {
    /// Conflicted files are in it with their markers.
    pub tree: String,
    pub conflicts: BTreeMap<PathBuf, Sides>,
}

impl Repo {
    /// Brings what `theirs` changed since its ancestor `ancestor` into `ours`.
    pub fn merge(&self, ancestor: &str, ours: &str, theirs: &str) -> Result<Merged> {
        // git 2.39 cannot be told the ancestor, so `ours` gets a twin that descends from it.
        let twin = self.private_commit(&format!("{ours}^{{tree}}"), &[ancestor], "twin")?;
        let mut merge = self.git(["-c", "merge.directoryRenames=false", "merge-tree", "--write-tree"]);
        merge = merge.args(["-z", "--no-messages", &twin, theirs]);
        let output = merge.output()?;
        let mut fields = fields(&output.stdout);
        let (Some(0 | 1), Some(tree)) = (output.status.code(), fields.next()) else {
            return Err(merge.failure(&output));
        };
        let mut conflicts: BTreeMap<PathBuf, Sides> = BTreeMap::new();
        for line in fields {
            let Some(tab) = line.iter().position(|byte| *byte == b'\t') else { break };
            let header = String::from_utf8_lossy(&line[..tab]);
            let sides = conflicts.entry(path_of(&line[tab + 1..])).or_default();
            match header.split(' ').collect::<Vec<_>>()[..] {
                [mode, id, "1"] => sides.ancestor = Entry::parse(mode, id),
                [mode, id, "2"] => sides.ours = Entry::parse(mode, id),
                [mode, id, _] => sides.theirs = Entry::parse(mode, id),
                _ => {}
            }
        }
        Ok(Merged { tree: String::from_utf8_lossy(tree).into_owned(), conflicts })
    }
}
