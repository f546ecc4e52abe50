//! The ignored files of a worktree that is handed on. They wait until the story has landed, since a
//! repair may need them.

use std::path::{Path, PathBuf};

use super::StoryBranch;
use crate::error::{IoContext, Result};
use crate::git::Checkout;
use crate::plan::layout;
use crate::sys::fs;

impl StoryBranch<'_> {
    fn belongings(&self) -> Result<PathBuf> {
        self.project.resolve(&format!("{}/{}.landing", layout::KEPT, self.story))
    }

    /// But for the folders that are `carried`, from the worktree's top.
    pub(super) fn put_belongings_aside(
        &self,
        worktree: &Checkout,
        carried: &[PathBuf],
    ) -> Result<()> {
        let place = self.belongings()?;
        for path in worktree.whole().ignored()? {
            if !carried.iter().any(|folder| folder.starts_with(&path) || path.starts_with(folder)) {
                merge(&worktree.top.join(&path), &place.join(path))?;
            }
        }
        Ok(())
    }

    pub(super) fn bring_belongings_back(&self) -> Result<()> {
        merge(&self.belongings()?, &self.top())
    }

    pub(super) fn drop_belongings(&self) -> Result<()> {
        fs::remove(&self.belongings()?)
    }
}

/// Moves what there is. A file whose place is taken stays.
fn merge(from: &Path, to: &Path) -> Result<()> {
    let is_folder = |path: &Path| path.symlink_metadata().ok().map(|file| file.is_dir());
    match (is_folder(from), is_folder(to)) {
        (Some(_), None) => fs::rename(from, to),
        (Some(true), Some(true)) => {
            for entry in from.read_dir().cannot("list", from)? {
                let name = entry.cannot("list", from)?.file_name();
                merge(&from.join(&name), &to.join(name))?;
            }
            // Unless something has stayed.
            _ = std::fs::remove_dir(from);
            Ok(())
        }
        _ => Ok(()),
    }
}
