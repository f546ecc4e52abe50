//! What is not committed in saga's own folder. A run asks that several times for each story.

use std::path::PathBuf;

use super::reach::Reach;
use super::watch::{Look, Part};
use super::{Checkout, Dirt, Repo};
use crate::error::Result;
use crate::plan::layout;

impl Repo {
    /// In the user's checkout, only the plan is watched.
    pub(super) fn look_at<'a>(&'a self, checkout: &'a Checkout) -> Look<'a> {
        if checkout.git_dir != self.main.git_dir {
            return checkout.look(&checkout.index_file());
        }
        const BUSY: &[&str] = &["cache", "worktrees"];
        let folder = self.folder().for_git(layout::SAGA);
        let part = Part { folder, unwatched: BUSY, passed_over: BUSY };
        Look::at(self.watch.get().map(AsRef::as_ref), checkout, part, &checkout.index_file())
    }

    fn look_at_plan(&self) -> Result<Look<'_>> {
        let mut look = self.look_at(&self.main);
        if self.watch.get().is_some()
            && let Some(head) = self.main.head()?.filter(|head| !look.holds(Some(head)))
        {
            look.start_over();
            let all = Reach::of([self.folder().for_git(layout::SAGA)]);
            look.note(self.main.index_file(), self.content_of(&head)?, all, &[]);
        }
        Ok(look)
    }

    /// What is staged, modified or untracked in the main checkout's plan.
    pub fn plan_dirt(&self) -> Result<Vec<Dirt>> {
        let (main, mut look) = (&self.main, self.look_at_plan()?);
        let reach = look.suspects().within(&[self.folder().for_git(layout::SAGA)]);
        let dirt = main.read_status(main.status(&reach, "dirty"))?;
        look.note_suspects(Reach::of(dirt.iter().map(|dirt| self.folder().for_git(&dirt.path))));
        Ok(dirt)
    }

    /// The ignored files in these places of a checkout's plan, which must be the same in each call.
    pub fn ignored_in_plan(&self, checkout: &Checkout, places: &[&str]) -> Result<Vec<PathBuf>> {
        let is_main = checkout.git_dir == self.main.git_dir;
        let mut look = if is_main { self.look_at_plan()? } else { self.look_at(checkout) };
        let places = Vec::from_iter(places.iter().map(|place| self.folder().for_git(place)));
        let listing = look.ignored().within(&places);
        let files =
            checkout.paths(listing.git(checkout, &["ls-files", "-zoi", "--exclude-standard"]))?;
        if is_main {
            look.note_ignored(Reach::of(files.clone()));
        }
        Ok(files.into_iter().map(|path| self.folder().for_project(path)).collect())
    }
}
