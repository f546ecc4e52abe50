//! Knowing for certain that nothing in some folders has changed, without looking at them.
//!
//! The kernel queues the event before the write returns, so an empty queue is proof. `Watcher`
//! cannot give that: its events pass through a thread.

#[cfg(target_os = "linux")]
pub use linux::{Tripwire, is_local};

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    /// ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. Others may be written from elsewhere.
    const LOCAL: [u32; 7] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x2FC1_2FC1, 0xF2F5_2010, 0x0102_1994, 0x794C_7630];

    pub fn is_local(dir: &Path) -> bool {
        rustix::fs::statfs(dir).is_ok_and(|found| LOCAL.contains(&(found.f_type as u32)))
    }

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
            let reads = WatchFlags::ACCESS | WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE;
            let changes = WatchFlags::ALL_EVENTS.difference(reads);
            matches!(
                inotify::add_watch(&self.0, dir, changes),
                Ok(_) | Err(rustix::io::Errno::NOENT)
            )
        }

        /// Whether anything has changed since the last call.
        pub fn was_tripped(&self) -> bool {
            let (mut events, mut tripped) = ([0; 4096], false);
            loop {
                match rustix::io::read(&self.0, &mut events) {
                    Ok(_) => tripped = true,
                    Err(error) => return tripped || error != rustix::io::Errno::AGAIN,
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub enum Tripwire {}

#[cfg(not(target_os = "linux"))]
pub fn is_local(_: &std::path::Path) -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
impl Tripwire {
    pub fn below(_: &std::path::Path) -> Option<Self> {
        None
    }

    pub fn cover(&self, _: &std::path::Path) -> bool {
        match *self {}
    }

    pub fn was_tripped(&self) -> bool {
        match *self {}
    }
}
