//! Reads with a limit, and writes that a kill cannot tear.

use std::fs::{self, File, FileType};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use crate::error::{Code, Error, IoContext, Result};

pub const MIB: u64 = 1 << 20;
/// The most that a plan file, a message or an artifact may hold.
pub const FILE_LIMIT: u64 = 8 * MIB;

/// Turns "not there" into `None`, and leaves every other failure an error.
pub fn if_exists<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// A file's bytes, or `None` if there is no such file.
pub fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    // Without the flag, opening a named pipe would wait for ever.
    let no_wait = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    let opened = File::options().read(true).custom_flags(no_wait).open(path);
    let Some(file) = if_exists(opened).cannot("read", path)? else { return Ok(None) };
    let metadata = file.metadata().cannot("read", path)?;
    if !metadata.is_file() {
        return Err(Error::new(Code::Io, format!("{} is not a plain file", path.display())));
    }
    if metadata.len() > limit {
        return Err(too_large(limit));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(limit).read_to_end(&mut bytes).cannot("read", path)?;
    Ok(Some(bytes))
}

/// All of a stream, such as standard input.
pub fn read_stream(stream: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(limit + 1).read_to_end(&mut bytes).cannot("read", Path::new("the input"))?;
    if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}

pub fn too_large(limit: u64) -> Error {
    Error::new(Code::TooLarge, format!("the text is larger than the limit of {} MiB", limit / MIB))
        .help("split it, or keep the bulk in a file of its own and name that file")
}

/// The last whole lines of a log from `start` on, within `limit` bytes.
pub fn tail(path: &Path, start: u64, limit: u64) -> Result<String> {
    let read = || {
        let Some(mut file) = if_exists(File::open(path))? else { return Ok(String::new()) };
        let from = file.metadata()?.len().saturating_sub(limit).max(start);
        file.seek(SeekFrom::Start(from))?;
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(match text.trim_end().split_once('\n') {
            Some((_cut_line, rest)) if from > start => format!("[...]\n{rest}"),
            _ => text.trim_end().to_owned(),
        })
    };
    read().cannot("read", path)
}

/// A folder's entries by name, without hidden ones. A folder that is not there has none.
pub fn list(dir: &Path) -> Result<Vec<(String, FileType)>> {
    list_from(dir, "")
}

/// Those whose names begin with `start`.
pub fn list_from(dir: &Path, start: &str) -> Result<Vec<(String, FileType)>> {
    let mut found = Vec::new();
    for entry in if_exists(fs::read_dir(dir)).cannot("list", dir)?.into_iter().flatten() {
        let entry = entry.cannot("list", dir)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(start)
            && !name.starts_with('.')
            && let Some(kind) = if_exists(entry.file_type()).cannot("list", dir)?
        {
            found.push((name, kind));
        }
    }
    found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// How much a write must survive.
#[derive(Clone, Copy, PartialEq)]
pub enum Survive {
    Kill,
    PowerLoss,
}

/// Replaces a file all at once. The draft is made in `scratch`, so that a kill leaves no litter
/// beside the file.
pub fn write(path: &Path, bytes: &[u8], scratch: &Path, survive: Survive) -> Result<()> {
    let parent = path.parent().unwrap_or(Path::new("."));
    let write_via = |dir: &Path| {
        let mut drafts = tempfile::Builder::new();
        drafts.prefix(".saga-draft").permissions(fs::Permissions::from_mode(0o666));
        let mut draft = making(dir, || drafts.tempfile_in(dir))?;
        match if_exists(fs::metadata(path))? {
            Some(old) => draft.as_file().set_permissions(old.permissions())?,
            None => fs::create_dir_all(parent)?,
        }
        draft.write_all(bytes)?;
        if survive == Survive::PowerLoss {
            draft.as_file().sync_data()?;
        }
        draft.persist(path)?;
        if survive == Survive::PowerLoss {
            File::open(parent)?.sync_all()?;
        }
        Ok::<(), io::Error>(())
    };
    match write_via(scratch) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => write_via(parent),
        other => other,
    }
    .cannot("write", path)
}

/// Flushes many writes at once.
pub fn sync_all(dir: &Path) -> Result<()> {
    File::open(dir).and_then(super::platform::flush_file_system).cannot("flush", dir)
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => match fs::remove_dir_all(path) {
            // Go's module cache and Bazel leave read-only folders.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                make_writable(path).and_then(|()| fs::remove_dir_all(path))
            }
            removed => removed,
        },
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(()),
        _ => fs::remove_file(path),
    };
    if_exists(removed).map(drop).cannot("remove", path)
}

/// Lets the owner write in a folder, if there is one.
pub fn allow_writes(dir: &Path) -> Result<()> {
    let found = fs::symlink_metadata(dir).ok().filter(|found| found.is_dir());
    match found.map(|found| found.permissions().mode()).filter(|mode| mode & 0o200 == 0) {
        Some(mode) => {
            fs::set_permissions(dir, fs::Permissions::from_mode(mode | 0o700)).cannot("unlock", dir)
        }
        None => Ok(()),
    }
}

fn make_writable(dir: &Path) -> io::Result<()> {
    fs::set_permissions(dir, fs::Permissions::from_mode(0o700))?;
    fs::read_dir(dir)?.try_for_each(|entry| {
        let entry = entry?;
        if entry.file_type()?.is_dir() { make_writable(&entry.path()) } else { Ok(()) }
    })
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    fs::rename(from, to).cannot("move", from)
}

pub fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |dir| fs::create_dir_all(dir).cannot("create", dir))
}

/// Makes a folder that git ignores, without touching the user's own ignore files.
pub fn make_ignored_dir(dir: &Path) -> Result<()> {
    let marker = dir.join(".gitignore");
    if marker.exists() { Ok(()) } else { write(&marker, b"*\n", dir, Survive::Kill) }
}

/// Opens a log for appending.
pub fn append(path: &Path) -> Result<File> {
    let open = || File::options().create(true).append(true).open(path);
    making(path.parent().unwrap_or(path), open).cannot("write", path)
}

/// A file's size; 0 if it is not there.
pub fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

/// Creates something in `dir`, and makes that folder only if it turns out to be missing.
pub(super) fn making<T>(dir: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    if_exists(create())?.map_or_else(|| fs::create_dir_all(dir).and_then(|()| create()), Ok)
}
