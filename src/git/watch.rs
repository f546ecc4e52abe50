//! What a run knows of its own checkouts from the system's reports, so that git need not go through
//! all of their files before and after every step.
//!
//! The knowledge is about one index, and is of no use once anybody else has replaced that. In any
//! doubt there is none, and git looks at everything.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::reach::Reach;
use super::{Checkout, Repo};
use crate::sys::{FileMark, Post, Sentry};

/// After that, git looks at everything again. The system does not report a write through a hard
/// link from outside, or a change to the user's global settings.
const LIFE: Duration = Duration::from_secs(30);
/// The marks of folders that are large and busy, or a repository of their own.
const UNWATCHED: &[&str] = &["node_modules", "CACHEDIR.TAG", "pyvenv.cfg", ".git"];
/// These change what git makes of other files.
const RULE_FILES: [&str; 4] = [".git", ".gitattributes", ".gitignore", ".gitmodules"];
const SHARED_RULES: [&str; 3] = ["config", "info/attributes", "info/exclude"];

pub struct Watch {
    sentry: Arc<Sentry>,
    common: PathBuf,
    /// Whoever looks at a checkout takes its own out meanwhile.
    checkouts: Mutex<Vec<Known>>,
}

struct Known {
    post: Post,
    /// The device and inode of its top, which a spare keeps.
    top: (u64, u64),
    since: Instant,
    rules: [Option<Vec<u8>>; 3],
    /// The checkout's own index and a candidate's take turns.
    indexes: Vec<Standing>,
    ignored: Reach,
    touched: Reach,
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

/// The knowledge of one checkout, if there is any. Its last index is the one that was asked about.
pub(super) struct Look<'a> {
    checkout: &'a Checkout,
    known: Option<Known>,
}

impl Repo {
    /// From now on, for the checkouts that saga has made.
    pub fn watch_checkouts(&self) {
        if let Some(sentry) = Sentry::near(&self.common, UNWATCHED) {
            let (common, checkouts) = (self.common.clone(), Mutex::default());
            self.watch.get_or_init(|| Arc::new(Watch { sentry, common, checkouts }));
        }
    }

    pub(super) fn watched(&self, checkout: Checkout) -> Checkout {
        Checkout { watch: self.watch.get().cloned(), ..checkout }
    }
}

impl Watch {
    fn checkouts(&self) -> MutexGuard<'_, Vec<Known>> {
        self.checkouts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn rules(&self) -> [Option<Vec<u8>>; 3] {
        SHARED_RULES.map(|file| std::fs::read(self.common.join(file)).ok())
    }

    fn take(&self, checkout: &Checkout) -> Option<Known> {
        let (top, mut all) = (identity(checkout)?, self.checkouts());
        all.retain(|known| known.since.elapsed() < LIFE);
        let position = all.iter().position(|known| known.top == top)?;
        Some(all.swap_remove(position))
    }
}

fn identity(checkout: &Checkout) -> Option<(u64, u64)> {
    checkout.top.metadata().ok().map(|top| (top.dev(), top.ino()))
}

impl Checkout {
    /// What is known of it, with this index.
    pub(super) fn look(&self, index: &Path) -> Look<'_> {
        let known = self.watch.as_ref().and_then(|watch| {
            let mut known = watch.take(self).filter(|known| known.rules == watch.rules())?;
            let position = known.indexes.iter().position(|it| it.index.is_at(index))?;
            known.indexes[position..].rotate_left(1);
            Some(known)
        });
        let mut look = Look { checkout: self, known };
        look.catch_up();
        look
    }
}

impl Look<'_> {
    fn standing(&self) -> Option<&Standing> {
        self.known.as_ref()?.indexes.last()
    }

    pub fn content(&self) -> Option<&Content> {
        self.standing().map(|standing| &standing.content)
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
        let checkout = self.checkout;
        self.known = None;
        self.known = checkout.watch.as_ref().and_then(|watch| {
            (!checkout.has_submodules() && !checkout.limits_file().exists()).then_some(())?;
            Some(Known {
                top: identity(checkout)?,
                since: Instant::now(),
                rules: watch.rules(),
                post: watch.sentry.post(&checkout.top)?,
                indexes: Vec::new(),
                ignored: Reach::Everything,
                touched: Reach::Everything,
            })
        });
    }

    /// Takes in what has changed since the look began.
    pub fn catch_up(&mut self) {
        let is_rule = |path: &PathBuf| RULE_FILES.iter().any(|name| path.ends_with(name));
        self.known = self.known.take().and_then(|mut known| {
            let mut paths = known.post.changes(&self.checkout.top)?;
            paths.remove(Path::new(".git"));
            (!paths.iter().any(is_rule)).then_some(())?;
            let of_indexes = known.indexes.iter_mut().map(|standing| &mut standing.suspects);
            for reach in of_indexes.chain([&mut known.ignored, &mut known.touched]) {
                reach.extend(paths.iter().cloned());
            }
            Some(known)
        });
    }

    /// git has found the files to be as the index has them.
    pub fn acquit(&mut self) {
        if let Some(standing) = self.known.as_mut().and_then(|known| known.indexes.last_mut()) {
            standing.suspects = Reach::NOTHING;
        }
    }

    /// git has made an index, in which the files at the paths `tracked` are as they are on disk.
    pub fn note(&mut self, index: PathBuf, content: Content, suspects: Reach, tracked: &[PathBuf]) {
        let Some(known) = &mut self.known else { return };
        let index = FileMark::of(index);
        let last = known.indexes.pop();
        known.indexes = Vec::from_iter(last.filter(|last| !index.is_same(&last.index)));
        known.indexes.extend(index.exists().then_some(Standing { index, content, suspects }));
        known.ignored.retain(|path| !tracked.iter().any(|file| file == path));
    }

    /// saga has checked a commit out, and nothing else is there but at `others`.
    pub fn note_checkout(&mut self, content: Content, others: Reach) {
        self.catch_up();
        self.known.iter_mut().for_each(|known| known.indexes.clear());
        self.note(self.checkout.index_file(), content, others.clone(), &[]);
        if let Some(known) = &mut self.known {
            (known.ignored, known.touched) = (others.clone(), others);
        }
    }

    /// git has listed them.
    pub fn note_ignored(&mut self, paths: Reach) {
        self.known.iter_mut().for_each(|known| known.ignored = paths.clone());
    }
}

impl Drop for Look<'_> {
    fn drop(&mut self) {
        if let Some((watch, known)) = self.checkout.watch.as_ref().zip(self.known.take()) {
            watch.checkouts().push(known);
        }
    }
}
