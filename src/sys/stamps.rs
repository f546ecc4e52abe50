//! Telling that files have not changed, without reading them.
//!
//! A file's change time moves with every write and cannot be set, but it moves in ticks. A file
//! that changed within the current tick could change again unseen, so it has no stamp yet.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};

/// Equal stamps mean equal contents.
pub type Stamp = u64;

const SECOND: i128 = 1_000_000_000;
/// Twice the longest tick of the kernel's clock for files.
const TICK: i128 = SECOND / 50;
/// For file systems that keep only whole seconds, or every second one.
const COARSE_TICK: i128 = 2 * SECOND + TICK;
/// How far the clock of a file server may be behind this machine's.
const SKEW: i128 = 300 * SECOND;

/// An open folder, whose contents are stamped as of the moment of opening. Take the stamp first,
/// and read the files after it.
pub struct Stamper {
    dir: OwnedFd,
    now: i128,
}

impl Stamper {
    /// `None` if the folder cannot be opened. Whoever reads it then learns why.
    pub fn open(dir: &Path) -> Option<Self> {
        let skew = if super::tripwire::is_local(dir) { 0 } else { SKEW };
        let now = jiff::Timestamp::now().as_nanosecond() - skew;
        let dir = rustix::fs::open(dir, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()?;
        Some(Self { dir, now })
    }

    /// The stamp of a plain file below this folder. `None` means that it must be read.
    pub fn file(&self, name: &str) -> Option<Stamp> {
        let stat = rustix::fs::statat(&self.dir, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        self.stamp(name.as_bytes(), &stat)
    }

    /// One stamp for the names and the files directly in a subfolder, without the hidden ones.
    /// `None` means that they must be read: one is a link, or has only just changed.
    pub fn folder(&self, name: &str) -> Option<Stamp> {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC | OFlags::NOFOLLOW;
        let dir = rustix::fs::openat(&self.dir, name, flags, Mode::empty()).ok()?;
        let mut sum: Stamp = 0;
        for_each_name(&dir, |name| {
            if !name.to_bytes().starts_with(b".") {
                let stat = rustix::fs::statat(&dir, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
                sum = sum.wrapping_add(match FileType::from_raw_mode(stat.st_mode) {
                    FileType::Directory => digest(name),
                    _ => self.stamp(name.to_bytes(), &stat)?,
                });
            }
            Some(())
        })?;
        Some(sum)
    }

    fn stamp(&self, name: &[u8], stat: &Stat) -> Option<Stamp> {
        let changed = i128::from(stat.st_ctime) * SECOND + i128::from(stat.st_ctime_nsec);
        let tick = if stat.st_ctime_nsec == 0 { COARSE_TICK } else { TICK };
        // A write through another hard link would pass a watch on this folder by.
        let is_plain =
            FileType::from_raw_mode(stat.st_mode) == FileType::RegularFile && stat.st_nlink == 1;
        let written = (stat.st_mtime, stat.st_mtime_nsec);
        (is_plain && changed + tick < self.now)
            .then(|| digest((name, stat.st_ino, stat.st_size, changed, written)))
    }
}

/// A hash that is the same in every process of one build.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(target_os = "linux")]
fn for_each_name(dir: impl AsFd, mut visit: impl FnMut(&CStr) -> Option<()>) -> Option<()> {
    let mut buffer = [std::mem::MaybeUninit::uninit(); 8192];
    let mut entries = rustix::fs::RawDir::new(dir, &mut buffer);
    while let Some(entry) = entries.next() {
        visit(entry.ok()?.file_name())?;
    }
    Some(())
}

#[cfg(not(target_os = "linux"))]
fn for_each_name(dir: impl AsFd, mut visit: impl FnMut(&CStr) -> Option<()>) -> Option<()> {
    rustix::fs::Dir::read_from(dir).ok()?.try_for_each(|entry| visit(entry.ok()?.file_name()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As if all that was written so far lay in an earlier tick.
    fn later(dir: &Path) -> Stamper {
        let stamper = Stamper::open(dir).unwrap();
        Stamper { now: stamper.now + SKEW + 2 * COARSE_TICK, ..stamper }
    }

    #[test]
    fn a_file_of_the_current_tick_has_no_stamp() {
        let dir = tempfile::tempdir().unwrap();
        let before = Stamper::open(dir.path()).unwrap();
        std::fs::write(dir.path().join("a"), "one").unwrap();
        assert_eq!((before.file("a"), before.folder(".")), (None, None));
        assert!(later(dir.path()).file("a").is_some());
    }

    #[test]
    fn a_folders_stamp_follows_its_names_and_contents() {
        let dir = tempfile::tempdir().unwrap();
        let (a, stamp) = (dir.path().join("a"), || later(dir.path()).folder("."));
        std::fs::write(&a, "one").unwrap();
        let first = stamp().unwrap();
        assert_eq!(stamp(), Some(first));
        std::fs::write(&a, "other").unwrap();
        let second = stamp().unwrap();
        std::fs::rename(&a, dir.path().join("b")).unwrap();
        assert!(second != first && stamp() != Some(second));
        std::os::unix::fs::symlink("b", &a).unwrap();
        assert_eq!(stamp(), None);
    }
}
