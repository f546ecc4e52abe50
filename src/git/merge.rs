//! Three-way merges that touch no checkout.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::listing::Edits;
use super::{Entry, Repo, fields, path_of};
use crate::error::{IoContext, Result};
use crate::sys::ScratchDir;

/// A path's three versions in a merge.
#[derive(Debug, Default, Clone)]
pub struct Sides {
    pub ancestor: Option<Entry>,
    pub ours: Option<Entry>,
    pub theirs: Option<Entry>,
}

/// Whose lines stay where two sides conflict.
#[derive(Clone, Copy)]
pub enum Keep {
    Ours,
    Theirs,
    Both,
}

pub struct Merged {
    /// Conflicted files are in it with their markers.
    pub tree: String,
    pub conflicts: BTreeMap<PathBuf, Sides>,
}

impl Repo {
    /// Brings what `theirs` changed since its ancestor `ancestor` into `ours`.
    pub fn merge(&self, ancestor: &str, ours: &str, theirs: &str) -> Result<Merged> {
        let [old, our_top, their_top] = [ancestor, ours, theirs].map(|side| self.top(side));
        let tops = Sides { ancestor: Some(old?), ours: Some(our_top?), theirs: Some(their_top?) };
        match self.merge_apart(tops)? {
            Some(top) => Ok(Merged { tree: self.tree_id(top)?, conflicts: BTreeMap::new() }),
            None => self.merge_overlapping(ancestor, ours, theirs),
        }
    }

    /// What stands at a path after the merge. `None` if both sides have changed one file.
    fn merge_apart(&self, sides: Sides) -> Result<Option<Option<Entry>>> {
        let Sides { ancestor, ours, theirs } = sides;
        if ours == ancestor || theirs == ancestor {
            return Ok(Some(if ours == ancestor { theirs } else { ours }));
        }
        // Even a file that both have removed needs git: each may have renamed it.
        if ![&ancestor, &ours, &theirs].into_iter().flatten().all(Entry::is_folder) {
            return Ok(None);
        }
        let [old, own, new] = [ancestor, ours, theirs].map(|side| self.listing(side.as_ref()));
        let (old, own, new, mut edits) = (old?, own?, new?, Edits::new());
        for (name, [ancestor, theirs]) in old.differences(&new) {
            let sides = Sides { ancestor, ours: own.get(name), theirs };
            let Some(entry) = self.merge_apart(sides)? else { return Ok(None) };
            edits.insert(name, entry);
        }
        self.store_folder(&own, &edits).map(Some)
    }

    pub(super) fn merge_overlapping(
        &self,
        ancestor: &str,
        ours: &str,
        theirs: &str,
    ) -> Result<Merged> {
        // git 2.39 cannot be told the ancestor, so `ours` gets a twin that descends from it.
        let twin = self.private_commit(&format!("{ours}^{{tree}}"), &[ancestor], "twin")?;
        let mut merge =
            self.git(["-c", "merge.directoryRenames=false", "merge-tree", "--write-tree"]);
        // The attributes of the side that a checkout would have, wherever the user's is.
        merge = merge.args(["-z", "--no-messages", &twin, theirs]).env("GIT_ATTR_SOURCE", &twin);
        let output = merge.output()?;
        let mut fields = fields(&output.stdout);
        let (Some(0 | 1), Some(tree)) = (output.status.code(), fields.next()) else {
            return Err(merge.failure(&output));
        };
        let mut conflicts: BTreeMap<PathBuf, Sides> = BTreeMap::new();
        for line in fields {
            let Some(tab) = line.iter().position(|byte| *byte == b'\t') else { break };
            let header = String::from_utf8_lossy(&line[..tab]);
            let sides =
                conflicts.entry(self.folder().for_project(path_of(&line[tab + 1..]))).or_default();
            match header.split(' ').collect::<Vec<_>>()[..] {
                [mode, id, "1"] => sides.ancestor = Entry::parse(mode, id),
                [mode, id, "2"] => sides.ours = Entry::parse(mode, id),
                [mode, id, _] => sides.theirs = Entry::parse(mode, id),
                _ => {}
            }
        }
        Ok(Merged { tree: String::from_utf8_lossy(tree).into_owned(), conflicts })
    }

    /// Settles the conflicts within a file.
    /// `None` if git cannot merge the file by lines.
    pub fn merge_lines(&self, sides: &Sides, keep: Keep) -> Result<Option<Entry>> {
        let (Some(ours), Some(theirs)) = (&sides.ours, &sides.theirs) else { return Ok(None) };
        let dir = ScratchDir::within(&self.scratch())?;
        let mut merge = self.git(["merge-file", "-p"]).arg(match keep {
            Keep::Ours => "--ours",
            Keep::Theirs => "--theirs",
            Keep::Both => "--union",
        });
        for (name, side) in
            [("ours", Some(ours)), ("old", sides.ancestor.as_ref()), ("theirs", Some(theirs))]
        {
            let path = dir.path().join(name);
            std::fs::write(&path, self.content(side)?).cannot("write", &path)?;
            merge = merge.arg(path);
        }
        let output = merge.output()?;
        let merged = output.status.success().then(|| self.store(&output.stdout)).transpose()?;
        Ok(merged.map(|entry| Entry { mode: theirs.mode.clone(), ..entry }))
    }
}
