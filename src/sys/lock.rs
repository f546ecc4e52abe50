//! Locks between processes, which the kernel releases when their holder dies.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::fs;
use crate::error::{IoContext, Result};

/// Held until dropped. Two holders in one process exclude each other too.
#[must_use]
pub struct Lock(File);

impl Lock {
    /// Waits to be the only holder.
    pub fn exclusive(path: &Path) -> Result<Self> {
        let file = fs::append(path)?;
        file.lock().cannot("lock", path)?;
        Ok(Self(file))
    }

    /// Waits until there is no exclusive holder.
    pub fn shared(path: &Path) -> Result<Self> {
        let file = fs::append(path)?;
        file.lock_shared().cannot("lock", path)?;
        Ok(Self(file))
    }

    /// Like `shared`, but creates nothing, so that reading works in a read-only project.
    pub fn shared_if_present(path: &Path) -> Result<Option<Self>> {
        let file = fs::if_exists(File::open(path)).cannot("open", path)?;
        file.map(|file| file.lock_shared().cannot("lock", path).map(|()| Self(file))).transpose()
    }

    /// `None` if somebody else holds it.
    pub fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        let file = fs::append(path)?;
        Ok(acquired(file.try_lock(), path)?.then(|| Self(file)))
    }

    /// Whether there is an exclusive holder.
    pub fn is_held(path: &Path) -> Result<bool> {
        let Some(file) = fs::if_exists(File::open(path)).cannot("open", path)? else {
            return Ok(false);
        };
        let probe = Self(file);
        Ok(!acquired(probe.0.try_lock_shared(), path)?)
    }
}

fn acquired(attempt: Result<(), TryLockError>, path: &Path) -> Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).cannot("lock", path),
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child forked by another thread shares the file until it execs, so closing alone could
        // leave the lock held for that moment. If unlocking fails, closing still releases it.
        _ = self.0.unlock();
    }
}
