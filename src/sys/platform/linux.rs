//! Linux: `/proc`, inotify, and a kernel that ties processes to their parents.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use rustix::process::Signal;

use super::Trip;

/// Each process, with its parent.
pub fn parents() -> HashMap<i32, i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all.filter_map(|pid| Some((pid, parent(pid)?))).collect()
}

pub fn parent(pid: i32) -> Option<i32> {
    status_field(pid, 1)
}

pub fn session_leader(pid: i32) -> Option<i32> {
    status_field(pid, 3)
}

fn status_field(pid: i32, after_name: usize) -> Option<i32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The program's name stands in brackets, and may itself hold any character.
    let stat = String::from_utf8_lossy(&stat);
    stat.rsplit_once(')')?.1.split_whitespace().nth(after_name)?.parse().ok()
}

pub fn arguments(pid: i32) -> Vec<String> {
    words(pid, "cmdline")
}

pub fn environment(pid: i32) -> Vec<String> {
    words(pid, "environ")
}

pub fn working_dir(pid: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

fn words(pid: i32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    bytes.split(|byte| *byte == 0).map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

/// Has every orphan below this process become its child.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// The orphans of this session's leader that are not its children.
pub fn unadopted(_mark: &str) -> Vec<i32> {
    Vec::new()
}

pub fn kill_with_caller(command: &mut Command) {
    let tie = || Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(tie) };
}

/// Calls `visit` with a path to the folder that is a few bytes long.
pub fn by_short_path<T>(dir: &Path, visit: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let dir = File::open(dir)?;
    visit(&Path::new("/proc/self/fd").join(dir.as_raw_fd().to_string()))
}

pub fn flush_file_system(dir: File) -> io::Result<()> {
    Ok(rustix::fs::syncfs(dir)?)
}

pub fn for_each_name(dir: impl AsFd, mut visit: impl FnMut(&CStr)) -> Option<()> {
    let mut buffer = [std::mem::MaybeUninit::uninit(); 8192];
    let mut entries = rustix::fs::RawDir::new(dir, &mut buffer);
    while let Some(entry) = entries.next() {
        visit(entry.ok()?.file_name());
    }
    Some(())
}

/// Whether only this machine writes to the folder's file system.
pub fn is_local(dir: &Path) -> bool {
    // ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
    const LOCAL: [u32; 7] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x2FC1_2FC1, 0xF2F5_2010, 0x0102_1994, 0x794C_7630];
    rustix::fs::statfs(dir).is_ok_and(|found| LOCAL.contains(&(found.f_type as u32)))
}

/// Knows for certain that nothing in some folders has changed, without looking at them.
///
/// The kernel queues the event before the write returns, so an empty queue is proof. `Watcher`
/// cannot give that: its events pass through a thread.
pub struct Tripwire(OwnedFd);

impl Tripwire {
    /// `None` where the system does not report every change below `root`.
    pub fn below(root: &Path) -> Option<Self> {
        is_local(root).then_some(())?;
        inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(Self)
    }

    /// Covers the entries of a folder, and says whether that worked. The making of a folder
    /// that is not there trips the wire on its parent.
    pub fn cover(&self, dir: &Path) -> bool {
        crate::sys::fs::if_exists(self.watch(dir)).is_ok()
    }

    /// Like `cover`, with the number by which its trips name the folder, wherever that is moved.
    pub fn watch(&self, dir: &Path) -> io::Result<i32> {
        let reads = WatchFlags::ACCESS | WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE;
        Ok(inotify::add_watch(&self.0, dir, WatchFlags::ALL_EVENTS.difference(reads))?)
    }

    pub fn unwatch(&self, folder: i32) {
        // The watch has ended already if the folder is gone.
        _ = inotify::remove_watch(&self.0, folder);
    }

    /// How many folders all of the user's programs together may watch.
    pub fn allowance(&self) -> usize {
        let limit = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches");
        limit.ok().and_then(|limit| limit.trim().parse().ok()).unwrap_or(8192)
    }

    /// What has happened since the last call. `None` if some of it was lost.
    pub fn trips(&self) -> Option<Vec<(i32, Trip)>> {
        let mut buffer = [std::mem::MaybeUninit::uninit(); 8192];
        let (mut events, mut trips) = (inotify::Reader::new(&self.0, &mut buffer), Vec::new());
        let mut is_whole = true;
        loop {
            let event = match events.next() {
                Ok(event) => event,
                Err(error) => return (is_whole && error == Errno::AGAIN).then_some(trips),
            };
            let (flags, name) = (event.events(), event.file_name().map(CStr::to_bytes));
            is_whole &= !flags.contains(ReadFlags::QUEUE_OVERFLOW);
            let trip = match name.map(|name| OsStr::from_bytes(name).to_owned()) {
                Some(name) if flags.contains(ReadFlags::ISDIR) => Trip::Folder(name),
                Some(name) => Trip::File(name),
                None if flags.contains(ReadFlags::MOVE_SELF) => Trip::Moved,
                None => Trip::Itself,
            };
            trips.push((event.wd(), trip));
        }
    }

    /// Whether anything has changed since the last call.
    pub fn was_tripped(&self) -> bool {
        self.trips().is_none_or(|trips| !trips.is_empty())
    }
}
