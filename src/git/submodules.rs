//! Filling submodules.
//!
//! `git add` takes a submodule at whatever commit it has checked out. So in saga's own checkouts
//! each must follow the index, or a story would take back what others have moved on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::reach::Reach;
use super::tree::LINK_MODE;
use super::{Change, Checkout, Index, fields, path_of, program};
use crate::error::{IoContext, Result};
use crate::schema::{self, SubmoduleRecord};
use crate::sys::Cmd;
use crate::sys::fs::{self, Survive};

const RECORD: &str = "saga-submodules.json";

/// The commit of each submodule in an index, by its path from the top.
pub(super) fn pointers(listing: Cmd) -> Result<BTreeMap<PathBuf, String>> {
    let pointer = |entry: &[u8]| {
        let rest = entry.strip_prefix(LINK_MODE.as_bytes())?;
        let (head, path) = rest.split_at(rest.iter().position(|byte| *byte == b'\t')?);
        Some((path_of(&path[1..]), str::from_utf8(head).ok()?.split_whitespace().next()?.into()))
    };
    Ok(fields(&listing.args(["--stage", "-z"]).bytes()?).filter_map(pointer).collect())
}

impl Checkout {
    pub(super) fn has_submodules(&self) -> bool {
        self.top.join(".gitmodules").exists() || self.git_dir.join(RECORD).exists()
    }

    /// Their paths from the top.
    pub fn submodules(&self) -> Result<Vec<PathBuf>> {
        Ok(pointers(self.git(["ls-files"]))?.into_keys().collect())
    }

    pub(super) fn submodule_record(&self) -> Result<SubmoduleRecord> {
        let file = self.git_dir.join(RECORD);
        let Some(bytes) = fs::read(&file, fs::FILE_LIMIT)? else { return Ok(Default::default()) };
        Ok(schema::load(&bytes).map_err(|error| error.in_file(file.to_string_lossy()))?.value)
    }

    fn put_submodule_record(&self, record: &SubmoduleRecord) -> Result<()> {
        let text = schema::to_text(record)?;
        fs::write(&self.git_dir.join(RECORD), text.as_bytes(), &self.git_dir, Survive::Kill)
    }

    /// Brings each submodule to the index's commit, unless somebody has moved it. Those of `source`
    /// spare the network. Returns why some are empty, once for each commit.
    pub fn fill_submodules(&self, source: &Self) -> Result<Vec<String>> {
        if !self.has_submodules() {
            return Ok(Vec::new());
        }
        let (old, wanted) = (self.submodule_record()?, pointers(self.git(["ls-files"]))?);
        let (mut record, mut complaints) = (SubmoduleRecord::default(), Vec::new());
        for (path, commit) in &old.commits {
            if !wanted.contains_key(Path::new(path)) {
                self.clear_submodule(path, commit)?;
            }
        }
        // A sparse checkout has no folder for those outside it.
        for (path, commit) in wanted.iter().filter(|(path, _)| self.top.join(path).is_dir()) {
            let (name, dir) = (path.to_string_lossy().into_owned(), self.top.join(path));
            let (known, is_half_made) = (old.commits.get(&name), old.filling == Some(name.clone()));
            if is_half_made {
                empty(&dir)?;
            }
            let head = Checkout::at(&dir).map(|inner| inner.head()).transpose()?.flatten();
            let is_due = match &head {
                Some(head) => head != commit && Some(head) == known,
                None => is_empty(&dir) && (known != Some(commit) || is_half_made),
            };
            if is_due && Checkout::at(&dir).map_or(Ok(true), |inner| inner.is_clean())? {
                let commits = old.commits.clone().into_iter().chain(record.commits.clone());
                let filling = Some(name.clone());
                self.put_submodule_record(&SubmoduleRecord {
                    commits: commits.collect(),
                    filling,
                })?;
                if let Err(error) = self.fill(path, commit, source, &mut complaints) {
                    empty(&dir)?;
                    complaints.push(format!("the submodule {name} is empty: {}", error.message()));
                }
            } else if head.as_ref().is_some_and(|head| head != commit) {
                record.commits.extend(known.map(|known| (name, known.clone())));
                continue;
            }
            record.commits.insert(name, commit.clone());
        }
        if record != old {
            self.put_submodule_record(&record)?;
        }
        Ok(complaints)
    }

    pub(super) fn is_clean(&self) -> Result<bool> {
        Ok(self.read_status(self.status(&Reach::Everything, "none"))?.is_empty())
    }

    fn fill(&self, path: &Path, commit: &str, source: &Self, told: &mut Vec<String>) -> Result<()> {
        let (dir, donor) = (self.top.join(path), Checkout::at(&source.top.join(path)));
        match (Checkout::at(&dir), &donor) {
            (Some(_), _) => {}
            (None, Some(donor)) => donor.clone_to(&dir)?,
            // Not `--init`, which would turn the submodule on in the user's checkout too.
            (None, None) => (self.git_with_hooks(["-c", "submodule.active=.", "submodule"]))
                .args(["update", "--quiet", "--"])
                .arg(path)
                .env("GIT_TERMINAL_PROMPT", "0")
                .tied_to_caller()
                .run()?,
        }
        // `update = none` in .gitmodules keeps it empty.
        let Some(inner) = Checkout::at(&dir) else { return Ok(()) };
        inner.obtain(commit, donor.as_ref())?;
        inner.force_to(commit)?;
        told.extend(inner.fill_submodules(donor.as_ref().unwrap_or(&inner))?);
        Ok(())
    }

    /// A clone that knows the same remote, and the same of it.
    fn clone_to(&self, dir: &Path) -> Result<()> {
        let clone = program::outside(dir).args(LOCAL).args(["clone", "--quiet", "--no-checkout"]);
        clone
            .args(["--origin", "origin", "--"])
            .arg(&self.git_dir)
            .arg(".")
            .tied_to_caller()
            .run()?;
        let new = Checkout::of(dir, dir.join(".git"));
        // Its filters need the same settings, keys and large files.
        let own =
            self.git(["config", "--local", "-z", "--get-regexp", r"^filter\."]).text_or_none()?;
        for (key, value) in
            own.iter().flat_map(|all| all.split('\0')).filter_map(|it| it.split_once('\n'))
        {
            new.git(["config", "--", key, value]).run()?;
        }
        if self.git_dir.join("lfs").exists() {
            new.git(["config", "lfs.storage"]).arg(self.git_dir.join("lfs")).run()?;
        }
        new.borrow_keys(self)?;
        let Some(url) = self.git(["config", "remote.origin.url"]).text_or_none()? else {
            return Ok(());
        };
        new.fetch()
            .args(["--prune", "origin", "+refs/remotes/origin/*:refs/remotes/origin/*"])
            .run()?;
        new.git(["config", "--", "remote.origin.url", &url]).run()
    }

    fn fetch(&self) -> Cmd {
        let fetch = self.git(LOCAL).args(["fetch", "--quiet", "--no-recurse-submodules"]);
        fetch.env("GIT_TERMINAL_PROMPT", "0").tied_to_caller()
    }

    /// Fetches a commit that it lacks.
    fn obtain(&self, commit: &str, donor: Option<&Self>) -> Result<()> {
        let name = format!("{commit}^{{commit}}");
        let has_it = || self.git(["rev-parse", "-q", "--verify", &name]).text_or_none();
        let from_donor = donor.map(|donor| self.fetch().arg(&donor.git_dir).arg(commit));
        let from_remote = [self.fetch().arg("origin"), self.fetch().args(["origin", commit])];
        let mut last = Ok(());
        for fetch in from_donor.into_iter().chain(from_remote) {
            if has_it()?.is_some() {
                return Ok(());
            }
            last = fetch.run();
        }
        last
    }

    /// Leaves just the files of a commit, and those that git ignores.
    fn force_to(&self, commit: &str) -> Result<()> {
        self.git(["checkout", "--quiet", "--force", "--detach", commit]).tied_to_caller().run()?;
        self.git(["clean", "-ffdq"]).tied_to_caller().run()
    }

    /// git leaves the folder of a submodule that is gone, and `git add` would bring it back.
    fn clear_submodule(&self, path: &str, commit: &str) -> Result<()> {
        let Some(inner) = Checkout::at(&self.top.join(path)) else { return Ok(()) };
        if !self.git(["ls-files", "--", path]).bytes()?.is_empty() {
            // Ordinary files have taken its place.
            fs::remove(&inner.top.join(".git"))
        } else if inner.head()?.as_deref() == Some(commit) && inner.is_clean()? {
            fs::remove(&inner.top)
        } else {
            Ok(())
        }
    }

    /// Has the next `fill_submodules` try those again that could not be had.
    pub fn retry_submodules(&self) -> Result<()> {
        let mut record = self.submodule_record()?;
        let before = record.commits.len();
        record.commits.retain(|path, _| !is_empty(&self.top.join(path)));
        if record.commits.len() < before { self.put_submodule_record(&record) } else { Ok(()) }
    }

    /// Has a submodule follow the index again, though somebody had moved it.
    pub(super) fn disown_submodule(&self, change: &Change) -> Result<()> {
        let Some(old) = change.old.as_ref().filter(|old| old.is_submodule()) else { return Ok(()) };
        let (mut record, path) = (self.submodule_record()?, self.folder.for_git(&change.path));
        record.commits.insert(path.to_string_lossy().into_owned(), old.id.clone());
        self.put_submodule_record(&record)
    }

    /// For a checkout that holds nothing that could be lost: drops all changes in its submodules.
    pub(super) fn scrub_submodules(&self) -> Result<()> {
        for (path, commit) in self.submodule_record()?.commits {
            if let Some(inner) = Checkout::at(&self.top.join(path)) {
                inner.force_to(&commit).or_else(|_| empty(&inner.top))?;
                inner.scrub_submodules()?;
            }
        }
        Ok(())
    }
}

impl Index {
    /// Undoes what a gate has done in the submodule at this path, if there is one.
    pub(super) fn restore_submodule(&self, path: &Path) -> Result<()> {
        let path = self.checkout.folder.for_git(path);
        let Some(inner) = Checkout::at(&self.checkout.top.join(&path)) else { return Ok(()) };
        let commit = pointers(self.git(["ls-files"]))?.remove(&path);
        commit.map_or(Ok(()), |commit| inner.force_to(&commit))?;
        inner.scrub_submodules()
    }
}

/// git refuses a path as a submodule's source unless it is told. These are the user's own.
const LOCAL: [&str; 2] = ["-c", "protocol.file.allow=always"];

pub(super) fn is_empty(dir: &Path) -> bool {
    !dir.read_dir().is_ok_and(|mut files| files.next().is_some())
}

fn empty(dir: &Path) -> Result<()> {
    fs::remove(dir)?;
    std::fs::create_dir_all(dir).cannot("create", dir)
}
