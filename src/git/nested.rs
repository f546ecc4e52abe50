//! Submodules and nested repositories, whose files no commit of the project holds.

use std::path::PathBuf;

use super::tree::LINK_MODE;
use super::{Change, Checkout, Index, fields, path_of};
use crate::error::Result;

impl Index {
    /// One that has work which exists nowhere else: files that are not committed, or commits that
    /// no remote has. `changes` may bring one into a project that had none.
    pub fn unsaved_repository(&self, changes: &[Change]) -> Result<Option<PathBuf>> {
        let is_link =
            |change: &Change| change.new.as_ref().is_some_and(|new| new.mode == LINK_MODE);
        if !self.checkout.dir.join(".gitmodules").exists() && !changes.iter().any(is_link) {
            return Ok(None);
        }
        let listing = self.git(["ls-files", "--stage", "-z"]).bytes()?;
        let links = fields(&listing).filter(|entry| entry.starts_with(LINK_MODE.as_bytes()));
        for path in
            links.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1).map(path_of))
        {
            let dir = self.checkout.dir.join(&path);
            let is_unsaved = match Checkout::at(&dir) {
                None => dir.read_dir().is_ok_and(|mut files| files.next().is_some()),
                Some(inner) => {
                    let unpushed = inner.git([
                        "rev-list",
                        "--max-count=1",
                        "HEAD",
                        "--not",
                        "--remotes",
                        "--tags",
                    ]);
                    !inner.dirt(".")?.is_empty() || !unpushed.text()?.is_empty()
                }
            };
            if is_unsaved {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }
}
