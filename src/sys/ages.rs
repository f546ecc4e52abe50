//! Whether anything in a tree of folders has been written, by the times that no program can set.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Seconds and nanoseconds, by the file system's clock.
pub type Time = (i64, i64);

/// Whether no file below `top` has changed after that time. `is_left_out` gets paths from there.
pub fn are_older(top: &Path, time: Time, is_left_out: impl Fn(&Path) -> bool) -> io::Result<bool> {
    let mut open = vec![PathBuf::new()];
    while let Some(folder) = open.pop() {
        for entry in top.join(&folder).read_dir()? {
            let entry = entry?;
            let (file, path) = (entry.metadata()?, || folder.join(entry.file_name()));
            if (!file.is_dir() && (file.ctime(), file.ctime_nsec()) <= time) || is_left_out(&path())
            {
                continue;
            }
            if !file.is_dir() {
                return Ok(false);
            }
            open.push(path());
        }
    }
    Ok(true)
}
