//! The files of worktrees that are no longer needed, with their index, so that the next worktree
//! writes only what differs.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::furnishings::RECORD;
use super::reach::Reach;
use super::worktree::FILLED;
use super::{Checkout, Repo, fields};
use crate::error::{IoContext, Result};
use crate::sys::{self, ScratchDir, fs, scratch};
use crate::text::fingerprint;

/// Each may hold a large build.
const MOST: usize = 8;
/// An index of about 200 files. Fewer are written faster than a spare is checked.
const LARGE_INDEX: u64 = 20_000;
/// A change to one of these changes how other files are checked out.
const RULES: [&str; 2] = [".gitattributes", ".gitmodules"];

/// One that this process has to itself. Dropped, it is removed.
pub struct Spare {
    dir: ScratchDir,
    /// Its commit, and a digest of the settings that its files were written with.
    label: String,
    /// The worktree's files that it does without, so that the next checkout writes them anew.
    unwanted: Vec<PathBuf>,
}

impl Repo {
    /// Beside saga's own folder, which is watched for changes.
    pub fn spares_dir(&self) -> PathBuf {
        self.common.join("saga-spare")
    }

    pub fn sweep_spares(&self) -> Result<()> {
        scratch::sweep(&self.spares_dir().join(".tmp"))
    }

    fn new_spare(&self, label: String) -> Result<Spare> {
        let dir = ScratchDir::within(&self.spares_dir().join(".tmp"))?;
        Ok(Spare { dir, label, unwanted: Vec::new() })
    }

    /// Whether a worktree is worth keeping, and there is room.
    pub fn wants_spare(&self, worktree: &Checkout, carried: &[PathBuf]) -> Result<bool> {
        let is_large = fs::size(&worktree.index_file()) >= LARGE_INDEX;
        Ok((is_large || !carried.is_empty()) && fs::list(&self.spares_dir())?.len() < MOST)
    }

    /// Strips a clean worktree of all but its tracked files and `carried`, and gives the empty
    /// spare for it. `None`, with nothing changed, if its index cannot vouch for its files.
    pub fn prepare_spare(&self, worktree: &Checkout, carried: &[PathBuf]) -> Result<Option<Spare>> {
        let mut touched = worktree.look(&worktree.index_file()).touched();
        touched.retain(|path| !carried.iter().any(|kept| path.starts_with(kept)));
        // Otherwise only saga has written the index.
        if touched == Reach::Everything && !worktree.has_plain_index()? {
            return Ok(None);
        }
        let Some(head) = worktree.head()? else { return Ok(None) };
        let spare = self.new_spare(format!("{head}-{}", self.checkout_settings()?))?;
        let files = worktree.touched_files(&touched, carried, spare.new_folder_mode()?)?;
        let Some(unwanted) = files else { return Ok(None) };
        let kept = Vec::from_iter(carried.iter().map(|path| format!("--exclude={}", only(path))));
        let clean = ["clean", "-ffdxq"].into_iter().chain(kept.iter().map(String::as_str));
        let others = touched.beyond(self, worktree, &head)?;
        if let Some(clean) = others.git(worktree, &Vec::from_iter(clean)) {
            clean.tied_to_caller().run()?;
        }
        Ok(Some(Spare { unwanted, ..spare }))
    }

    /// The newest, if it can become a checkout of this commit. One that cannot is removed.
    pub fn take_spare(&self, commit: &str) -> Result<Option<Spare>> {
        for (name, _) in fs::list(&self.spares_dir())?.into_iter().rev() {
            self.sweep_spares()?;
            let spare = self.new_spare(name.split_once('-').unwrap_or_default().1.to_owned())?;
            let place = self.spares_dir().join(&name);
            // Another worker may be faster.
            if fs::if_exists(std::fs::rename(&place, spare.path()))
                .cannot("move", &place)?
                .is_some()
            {
                return Ok(self.fits(&spare, commit)?.then_some(spare));
            }
        }
        Ok(None)
    }

    fn fits(&self, spare: &Spare, commit: &str) -> Result<bool> {
        let (had, settings) = spare.label.split_once('-').unwrap_or_default();
        if settings != self.checkout_settings()? || !self.has_commit(had)? {
            return Ok(false);
        }
        let is_rule = |path: &Path| RULES.iter().any(|rule| path.ends_with(rule));
        Ok(!self.changes_from_top(had, commit)?.iter().any(|change| is_rule(&change.path)))
    }

    fn checkout_settings(&self) -> Result<String> {
        let listing = self.git(["config", "--get-regexp", r"^(core|filter)\."]).text_or_none()?;
        let attributes = fs::read(&self.common.join("info/attributes"), fs::FILE_LIMIT)?;
        Ok(fingerprint([listing.unwrap_or_default().into_bytes(), attributes.unwrap_or_default()]))
    }
}

impl Checkout {
    /// No file is hidden from git by a mark or by sparse paths, and none belongs to a submodule.
    fn has_plain_index(&self) -> Result<bool> {
        let is_split = fs::list(&self.git_dir)?.iter().any(|(it, _)| it.starts_with("sharedindex"));
        let entries = self.git(["ls-files", "-zvs"]).bytes()?;
        let is_plain = |entry: &[u8]| entry.starts_with(b"H 100") || entry.starts_with(b"H 120");
        Ok(!is_split && fields(&entries).all(is_plain))
    }

    /// All files that have changed since it was made, from its top. git sees no change of line endings or of
    /// most permissions, and no pipe. `None` if a folder is not as git would make it.
    fn touched_files(
        &self,
        reach: &Reach,
        carried: &[PathBuf],
        folder_mode: u32,
    ) -> Result<Option<Vec<PathBuf>>> {
        let mark = self.git_dir.join(FILLED);
        let Some(filled) = fs::if_exists(mark.metadata()).cannot("read", &mark)? else {
            return Ok(None);
        };
        let changed = |file: &Metadata| (file.ctime(), file.ctime_nsec());
        let left_out = carried.iter().map(PathBuf::as_path).chain([Path::new(".git")]);
        let left_out = Vec::from_iter(left_out.map(|path| self.top.join(path)));
        let is_due = |it: &DirEntry| left_out.iter().all(|path| path != it.path());
        let mut touched = Vec::new();
        let mut roots = match reach {
            Reach::Everything => vec![self.top.clone()],
            Reach::Paths(paths) => paths.iter().map(|path| self.top.join(path)).collect(),
        };
        roots.retain(|root| root.symlink_metadata().is_ok());
        let walk = |root| WalkDir::new(root).follow_root_links(false).into_iter();
        for entry in roots.iter().flat_map(|root| walk(root).filter_entry(is_due)) {
            let entry = entry.map_err(std::io::Error::from).cannot("read", &self.top)?;
            let file = entry.path().symlink_metadata().cannot("read", entry.path())?;
            if file.is_dir()
                && (entry.file_name() == ".git" || (file.mode() ^ folder_mode) & 0o777 != 0)
            {
                return Ok(None);
            }
            if !file.is_dir() && changed(&file) >= changed(&filled) {
                touched.extend(entry.path().strip_prefix(&self.top).map(Path::to_owned));
            }
        }
        Ok(Some(touched))
    }
}

impl Spare {
    fn path(&self) -> PathBuf {
        self.dir.path().join("spare")
    }

    fn new_folder_mode(&self) -> Result<u32> {
        let path = self.path();
        let made = std::fs::create_dir(&path).and_then(|()| path.metadata());
        made.map(|folder| folder.mode()).cannot("create", &path)
    }

    /// What a worktree has, and where a spare has it. The first two are always there.
    fn parts(&self, worktree: &Checkout) -> [(PathBuf, PathBuf); 3] {
        let of_git = |name| (worktree.git_dir.join(name), self.path().join(name));
        [(worktree.top.clone(), self.path().join("files")), of_git("index"), of_git(RECORD)]
    }

    /// Takes the worktree's files. What is left of it is as if it had been deleted by hand.
    pub fn fill_from(self, repo: &Repo, worktree: &Checkout) -> Result<()> {
        let mut parts = self.parts(worktree).into_iter().filter(|(own, _)| own.exists());
        parts.try_for_each(|(own, spare)| fs::rename(&own, &spare))?;
        let mut unwanted = self.unwanted.iter().map(PathBuf::as_path).chain([Path::new(".git")]);
        unwanted.try_for_each(|file| fs::remove(&self.path().join("files").join(file)))?;
        let name = format!("{}-{}", sys::now().as_millisecond(), self.label);
        fs::rename(&self.path(), &repo.spares_dir().join(name))
    }

    /// Puts its files into a worktree that has none yet.
    pub fn move_into(&self, worktree: &Checkout) -> Result<()> {
        fs::rename(&worktree.top.join(".git"), &self.path().join("files/.git"))?;
        let mut parts = self.parts(worktree).into_iter().filter(|(_, spare)| spare.exists());
        parts.try_for_each(|(own, spare)| fs::rename(&spare, &own))
    }
}

/// The rule of an ignore file that matches just this path.
fn only(path: &Path) -> String {
    let escaped = |c: char| r"\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
    format!("/{}", path.to_string_lossy().chars().flat_map(escaped).collect::<String>())
}
