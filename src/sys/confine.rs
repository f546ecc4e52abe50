//! No link or path from a file or a request leads outside the project.

use std::path::{Path, PathBuf};

use super::fs;
use crate::error::{Error, IoContext, Result};

/// The full path of a file below `root`, which is canonical. The file need not exist.
pub fn confine(root: &Path, file: &str) -> Result<PathBuf> {
    let path = root.join(file);
    let existing = path.ancestors().find(|place| place.symlink_metadata().is_ok());
    let real = fs::if_exists(existing.unwrap_or(&path).canonicalize()).cannot("follow", &path)?;
    let climbs = Path::new(file).components().any(|part| part.as_os_str() == "..");
    if climbs || !real.is_some_and(|real| real.starts_with(root)) {
        return Err(Error::new("outside-project", "a link leads outside the project")
            .in_file(file)
            .help("put the file itself here"));
    }
    Ok(path)
}
