//! Names the paths that have changed in a tree of folders, without going through it.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::platform::{self, Trip, Tripwire};

/// The rest of the user's watches is left to editors and development servers.
const SHARE: usize = 4;
/// More changes are not worth naming.
const MOST_CHANGES: usize = 1024;

/// One for all trees: a user gets few of the kernel's queues, and each is slow to close.
pub struct Sentry {
    wire: Tripwire,
    most_folders: usize,
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    /// Each with its post, and its path from that one's top.
    folders: HashMap<i32, (u64, PathBuf)>,
    /// A post that has missed something has no entry.
    news: HashMap<u64, News>,
    posts: u64,
}

#[derive(Default)]
struct News {
    paths: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
}

/// The watch over one tree, which may be moved as a whole. It ends when it is dropped.
pub struct Post {
    sentry: Arc<Sentry>,
    id: u64,
    /// A folder that has one of these names, or an entry that has, is not watched.
    left_out: &'static [&'static str],
    unwatched: BTreeSet<PathBuf>,
}

impl Sentry {
    /// `None` where the system reports no changes.
    pub fn near(dir: &Path) -> Option<Arc<Self>> {
        let wire = Tripwire::below(dir)?;
        let most_folders = wire.allowance() / SHARE;
        Some(Arc::new(Self { wire, most_folders, book: Mutex::default() }))
    }

    /// `None` if the tree cannot be watched.
    pub fn post(self: &Arc<Self>, top: &Path, left_out: &'static [&'static str]) -> Option<Post> {
        platform::is_local(top).then_some(())?;
        let mut book = self.read_wire();
        book.posts += 1;
        let mut post =
            Post { sentry: self.clone(), id: book.posts, left_out, unwatched: BTreeSet::new() };
        book.news.insert(post.id, News::default());
        drop(book);
        post.cover(top, PathBuf::new()).ok().map(|()| post)
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_wire(&self) -> MutexGuard<'_, Book> {
        let mut book = self.book();
        match self.wire.trips() {
            Some(trips) => trips.into_iter().for_each(|(folder, trip)| book.note(folder, trip)),
            None => book.news.clear(),
        }
        book
    }
}

impl Book {
    fn note(&mut self, folder: i32, trip: Trip) {
        let Some((post, dir)) = self.folders.get(&folder) else { return };
        let Some(news) = self.news.get_mut(post) else { return };
        let is_lost = match trip {
            Trip::File(name) => news.paths.insert(dir.join(name)) && news.is_too_long(),
            Trip::Folder(name) => news.folders.insert(dir.join(name)) && news.is_too_long(),
            // Of any other folder, its parent tells.
            Trip::Itself => dir.as_os_str().is_empty(),
            Trip::Moved => false,
        };
        if is_lost {
            self.news.remove(post);
        }
    }
}

impl News {
    fn is_too_long(&self) -> bool {
        self.paths.len() + self.folders.len() > MOST_CHANGES
    }
}

impl Post {
    /// Every change since the last call is at or below one of these paths. `None` if that cannot be
    /// told, now or ever again.
    pub fn changes(&mut self, top: &Path) -> Option<BTreeSet<PathBuf>> {
        let News { mut paths, folders } =
            self.sentry.read_wire().news.get_mut(&self.id).map(std::mem::take)?;
        self.unwatched.retain(|old| !folders.iter().any(|folder| old.starts_with(folder)));
        for folder in folders {
            if self.cover(top, folder.clone()).is_err() {
                self.sentry.book().news.remove(&self.id);
                return None;
            }
            paths.insert(folder);
        }
        paths.extend(self.unwatched.iter().cloned());
        Some(paths)
    }

    /// Each folder is watched before it is listed, so that none can appear unseen.
    fn cover(&mut self, top: &Path, folder: PathBuf) -> io::Result<()> {
        let mut open = vec![folder];
        while let Some(folder) = open.pop() {
            match self.enter(top, &folder) {
                Ok(Some(below)) => open.extend(below),
                Ok(None) => _ = self.unwatched.insert(folder),
                Err(error) if folder.as_os_str().is_empty() => return Err(error),
                Err(error) => match error.kind() {
                    ErrorKind::PermissionDenied => _ = self.unwatched.insert(folder),
                    // Its parent tells of that.
                    ErrorKind::NotFound | ErrorKind::NotADirectory => {}
                    _ => return Err(error),
                },
            }
        }
        Ok(())
    }

    /// The folders in it. `None` if it is left out.
    fn enter(&self, top: &Path, folder: &Path) -> io::Result<Option<Vec<PathBuf>>> {
        let (sentry, dir) = (&self.sentry, top.join(folder));
        let is_mark = |name: &std::ffi::OsStr| self.left_out.iter().any(|mark| name == *mark);
        if folder.file_name().is_some_and(is_mark) {
            return Ok(None);
        }
        if folder.parent().is_some() && !dir.symlink_metadata()?.is_dir() {
            return Err(ErrorKind::NotADirectory.into());
        }
        let number = self.watch(&dir, folder)?;
        let mut below = Vec::new();
        for entry in dir.read_dir()? {
            let entry = entry?;
            let name = entry.file_name();
            if is_mark(&name) && folder.parent().is_some() {
                sentry.book().folders.remove(&number);
                sentry.wire.unwatch(number);
                return Ok(None);
            }
            below.extend(entry.file_type()?.is_dir().then(|| folder.join(name)));
        }
        Ok(Some(below))
    }

    fn watch(&self, dir: &Path, folder: &Path) -> io::Result<i32> {
        let mut book = self.sentry.book();
        if book.folders.len() >= self.sentry.most_folders {
            return Err(ErrorKind::QuotaExceeded.into());
        }
        let number = self.sentry.wire.watch(dir)?;
        // A folder has only one watch, so another post that had it misses its changes from now on.
        match book.folders.insert(number, (self.id, folder.to_owned())) {
            Some((other, _)) if other != self.id => _ = book.news.remove(&other),
            _ => {}
        }
        Ok(number)
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        let mut book = self.sentry.read_wire();
        book.news.remove(&self.id);
        for (number, _) in book.folders.extract_if(|_, (post, _)| *post == self.id) {
            self.sentry.wire.unwatch(number);
        }
    }
}
