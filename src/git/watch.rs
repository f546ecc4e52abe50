//! What a run knows of checkouts from the system's reports, so that git need not go through all of
//! their files before and after every step.
//!
//! The knowledge is about one index, and is of no use once anybody else has replaced that. In any
//! doubt there is none, and git looks at everything.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::reach::Reach;
use super::{Checkout, Repo};
use crate::error::Result;
use crate::sys::ages::{Time, are_older};
use crate::sys::{FileMark, Post, Sentry};

/// After that, git looks at everything again. The system does not report a write through another
/// name of a file, or a change to the user's global settings.
const LIFE: Duration = Duration::from_secs(30);
/// These change what git makes of other files.
const RULE_FILES: [&str; 4] = [".git", ".gitattributes", ".gitignore", ".gitmodules"];
const SHARED_RULES: [&str; 3] = ["config", "info/attributes", "info/exclude"];

/// The part of a checkout that is watched.
pub(super) struct Part {
    /// From the top.
    pub folder: PathBuf,
    /// The marks of folders that count as changed at all times.
    pub unwatched: &'static [&'static str],
    /// The entries of the folder that are of no concern.
    pub passed_over: &'static [&'static str],
}

pub struct Watch {
    sentry: Arc<Sentry>,
    common: PathBuf,
    /// `None` while somebody looks at it.
    parts: Mutex<HashMap<Identity, Option<Known>>>,
    returned: Condvar,
}

/// The device and inode of a folder, which a spare keeps.
type Identity = (u64, u64);

struct Known {
    post: Post,
    since: Instant,
    rules: Vec<Option<Vec<u8>>>,
    /// The checkout's own index and a candidate's take turns.
    indexes: Vec<Standing>,
    ignored: Reach,
    touched: Reach,
    /// When the index was written, after all that saga has checked out.
    filled: Option<Time>,
}

/// How the files stand to one index.
struct Standing {
    index: FileMark,
    content: Content,
    suspects: Reach,
}

/// What an index holds.
#[derive(Clone)]
pub(super) struct Content {
    pub tree: String,
    /// If it is just one commit's.
    pub commit: Option<String>,
}

/// The knowledge of one part, if there is any. Its last index is the one that was asked about.
/// Another look at the same part waits until this one is dropped, so its holder must take none.
pub(super) struct Look<'a> {
    checkout: &'a Checkout,
    part: Part,
    turn: Option<(&'a Watch, Identity)>,
    known: Option<Known>,
}

impl Repo {
    /// From now on, for the plan and for the checkouts that saga has made.
    pub fn watch_checkouts(&self) {
        if let Some(sentry) = Sentry::near(&self.common) {
            let (common, parts, returned) = (self.common.clone(), Mutex::default(), Condvar::new());
            self.watch.get_or_init(|| Arc::new(Watch { sentry, common, parts, returned }));
        }
    }

    pub(super) fn watched(&self, checkout: Checkout) -> Checkout {
        Checkout { watch: self.watch.get().cloned(), ..checkout }
    }

    pub(super) fn content_of(&self, commit: &str) -> Result<Content> {
        Ok(Content { tree: self.top(commit)?.id, commit: Some(commit.to_owned()) })
    }
}

impl Checkout {
    /// What is known of one of saga's own, with this index.
    pub(super) fn look(&self, index: &Path) -> Look<'_> {
        // They are large and busy, or a repository of their own.
        let unwatched = &["node_modules", "CACHEDIR.TAG", "pyvenv.cfg", ".git"];
        let part = Part { folder: PathBuf::new(), unwatched, passed_over: &[".git"] };
        Look::at(self.watch.as_deref(), self, part, index)
    }

    /// Forgets what is known, unless the times of all files bear it out.
    pub fn audit(&self) {
        self.look(&self.index_file()).known.take_if(|known| {
            let (Reach::Paths(touched), Some(filled)) = (&known.touched, known.filled) else {
                return true;
            };
            let is_left_out = |path: &Path| touched.contains(path) || path == Path::new(".git");
            !are_older(&self.top, filled, is_left_out).unwrap_or(false)
        });
    }
}

impl Watch {
    fn parts(&self) -> MutexGuard<'_, HashMap<Identity, Option<Known>>> {
        self.parts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, identity: Identity) -> Option<Known> {
        let is_taken = |parts: &mut HashMap<_, _>| matches!(parts.get(&identity), Some(None));
        let parts = self.returned.wait_while(self.parts(), is_taken);
        let mut parts = parts.unwrap_or_else(PoisonError::into_inner);
        parts.retain(|_, known| known.as_ref().is_none_or(|known| known.since.elapsed() < LIFE));
        parts.insert(identity, None).flatten()
    }
}

impl<'a> Look<'a> {
    pub fn at(watch: Option<&'a Watch>, checkout: &'a Checkout, part: Part, index: &Path) -> Self {
        let folder = watch.and_then(|_| checkout.top.join(&part.folder).symlink_metadata().ok());
        let turn = watch.zip(folder.filter(|it| it.is_dir()).map(|it| (it.dev(), it.ino())));
        let mut look = Self { checkout, part, turn, known: None };
        look.known = turn.and_then(|(watch, identity)| {
            let mut known = watch.take(identity).filter(|it| it.rules == look.rules(watch))?;
            let position = known.indexes.iter().position(|it| it.index.is_at(index))?;
            known.indexes[position..].rotate_left(1);
            Some(known)
        });
        look.catch_up();
        look
    }

    /// Those that lie outside the part.
    fn rules(&self, watch: &Watch) -> Vec<Option<Vec<u8>>> {
        let above = self.part.folder.ancestors().skip(1).map(|dir| self.checkout.top.join(dir));
        let above = above.flat_map(|dir| [dir.join(".gitattributes"), dir.join(".gitignore")]);
        let files = SHARED_RULES.iter().map(|file| watch.common.join(file)).chain(above);
        files.map(|file| std::fs::read(file).ok()).collect()
    }

    fn standing(&self) -> Option<&Standing> {
        self.known.as_ref()?.indexes.last()
    }

    pub fn content(&self) -> Option<&Content> {
        self.standing().map(|standing| &standing.content)
    }

    /// Whether the index is known to hold this commit.
    pub fn holds(&self, commit: Option<&str>) -> bool {
        self.content()
            .is_some_and(|content| commit.is_some() && content.commit.as_deref() == commit)
    }

    /// Elsewhere, the files are as the index has them, and all that is untracked is ignored.
    pub fn suspects(&self) -> Reach {
        self.standing().map_or(Reach::Everything, |standing| standing.suspects.clone())
    }

    /// No ignored file is elsewhere.
    pub fn ignored(&self) -> Reach {
        self.known.as_ref().map_or(Reach::Everything, |known| known.ignored.clone())
    }

    /// Elsewhere, there is only what saga has checked out, and nobody has written since.
    pub fn touched(&self) -> Reach {
        self.known.as_ref().map_or(Reach::Everything, |known| known.touched.clone())
    }

    pub fn is_watching(&self) -> bool {
        self.known.is_some()
    }

    /// Before git goes through everything.
    pub fn start_over(&mut self) {
        let (checkout, Part { folder, unwatched, .. }) = (self.checkout, &self.part);
        let is_plain = !checkout.has_submodules() && !checkout.limits_file().exists();
        self.known = None;
        self.known = self.turn.filter(|_| is_plain).and_then(|(watch, _)| {
            Some(Known {
                since: Instant::now(),
                rules: self.rules(watch),
                post: watch.sentry.post(&checkout.top.join(folder), unwatched)?,
                indexes: Vec::new(),
                ignored: Reach::Everything,
                touched: Reach::Everything,
                filled: None,
            })
        });
    }

    fn catch_up(&mut self) {
        let Part { folder, passed_over, .. } = &self.part;
        let is_rule = |path: &PathBuf| RULE_FILES.iter().any(|name| path.ends_with(name));
        self.known = self.known.take().and_then(|mut known| {
            let mut paths = known.post.changes(&self.checkout.top.join(folder))?;
            paths.retain(|path| !passed_over.iter().any(|name| path == Path::new(name)));
            (!paths.iter().any(is_rule)).then_some(())?;
            let of_indexes = known.indexes.iter_mut().map(|standing| &mut standing.suspects);
            for reach in of_indexes.chain([&mut known.ignored, &mut known.touched]) {
                reach.extend(paths.iter().map(|path| folder.join(path)));
            }
            Some(known)
        });
    }

    /// git has gone through the suspects, and found these.
    pub fn note_suspects(&mut self, suspects: Reach) {
        if let Some(standing) = self.known.as_mut().and_then(|known| known.indexes.last_mut()) {
            standing.suspects = suspects;
        }
    }

    pub fn note_ignored(&mut self, paths: Reach) {
        if let Some(known) = &mut self.known {
            known.ignored = paths;
        }
    }

    /// git has made an index, which has the files at `taken` as they are on disk.
    pub fn note(&mut self, index: PathBuf, content: Content, suspects: Reach, taken: &[PathBuf]) {
        let Some(known) = &mut self.known else { return };
        let (index, last) = (FileMark::of(index), known.indexes.pop());
        known.indexes = Vec::from_iter(last.filter(|last| !index.is_same(&last.index)));
        known.indexes.extend(index.exists().then_some(Standing { index, content, suspects }));
        known.ignored.retain(|path| !taken.iter().any(|file| file == path));
    }

    /// git has brought the index from the tree `before` to a commit, and written these files.
    pub fn note_move(&mut self, index: PathBuf, before: &str, now: Content, files: &[PathBuf]) {
        self.catch_up();
        if self.content().is_some_and(|content| content.tree == before) {
            let mut suspects = self.suspects();
            suspects.retain(|path| !files.iter().any(|file| file == path));
            self.note(index, now, suspects, files);
        }
    }

    /// saga has checked a commit out, and nothing else is there but at `others`.
    pub fn note_checkout(&mut self, content: Content, others: Reach) {
        self.catch_up();
        if let Some(known) = &mut self.known {
            (known.ignored, known.touched) = (others.clone(), others.clone());
            known.indexes.clear();
            let index = self.checkout.index_file().metadata().ok();
            known.filled = index.map(|index| (index.mtime(), index.mtime_nsec()));
        }
        self.note(self.checkout.index_file(), content, others, &[]);
    }
}

impl Drop for Look<'_> {
    fn drop(&mut self) {
        let Some((watch, identity)) = self.turn else { return };
        match self.known.take() {
            Some(known) => watch.parts().insert(identity, Some(known)),
            None => watch.parts().remove(&identity),
        };
        watch.returned.notify_all();
    }
}
