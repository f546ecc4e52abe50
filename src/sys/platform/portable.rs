//! macOS, and other Unix systems: no `/proc`, and every orphan goes to the first process.

use std::collections::HashMap;
use std::ffi::{CStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use sysinfo::UpdateKind::Always;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// `None` where the system does not tell, and then no process is found.
fn survey(which: ProcessesToUpdate, what: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, what.without_tasks());
    Some(system)
}

fn about<T>(pid: i32, what: ProcessRefreshKind, read: fn(&Process) -> Option<T>) -> Option<T> {
    let pid = Pid::from_u32(pid.cast_unsigned());
    read(survey(ProcessesToUpdate::Some(&[pid]), what)?.process(pid)?)
}

fn number(pid: Pid) -> i32 {
    pid.as_u32().cast_signed()
}

fn texts(words: &[OsString]) -> Option<Vec<String>> {
    Some(words.iter().map(|word| word.to_string_lossy().into_owned()).collect())
}

/// Each process, with its parent.
pub fn parents() -> HashMap<i32, i32> {
    let system = survey(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
    let pair = |process: &Process| Some((number(process.pid()), number(process.parent()?)));
    system.iter().flat_map(|system| system.processes().values()).filter_map(pair).collect()
}

pub fn parent(pid: i32) -> Option<i32> {
    about(pid, ProcessRefreshKind::nothing(), |process| process.parent().map(number))
}

pub fn session_leader(pid: i32) -> Option<i32> {
    about(pid, ProcessRefreshKind::nothing(), |process| process.session_id().map(number))
}

pub fn arguments(pid: i32) -> Vec<String> {
    let what = ProcessRefreshKind::nothing().with_cmd(Always);
    about(pid, what, |process| texts(process.cmd())).unwrap_or_default()
}

pub fn environment(pid: i32) -> Vec<String> {
    let what = ProcessRefreshKind::nothing().with_environ(Always);
    about(pid, what, |process| texts(process.environ())).unwrap_or_default()
}

pub fn working_dir(pid: i32) -> Option<PathBuf> {
    let what = ProcessRefreshKind::nothing().with_cwd(Always);
    about(pid, what, |process| process.cwd().map(Path::to_owned))
}

/// There is no way to. `unadopted` finds them.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// The orphans of this session's leader: those in its session, and those that have left it and
/// still have `mark` in their environment.
pub fn unadopted(mark: &str) -> Vec<i32> {
    let system = survey(ProcessesToUpdate::All, ProcessRefreshKind::nothing().with_environ(Always));
    let own = Pid::from_u32(std::process::id());
    let is_stray = |process: &&Process| {
        process.pid() != own
            && process.status() != ProcessStatus::Zombie
            && (process.session_id() == Some(own)
                || process.environ().iter().any(|pair| pair == mark))
    };
    let all = system.iter().flat_map(|system| system.processes().values());
    all.filter(is_stray).map(|process| number(process.pid())).collect()
}

/// There is no way to. A git that outlives saga finishes its one step.
pub fn kill_with_caller(_: &mut Command) {}

/// Calls `visit` with a path to the folder that is a few bytes long.
pub fn by_short_path<T>(dir: &Path, visit: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    // The path of a user's own temporary folder takes half of what a socket's may have.
    let short = tempfile::tempdir_in("/tmp").or_else(|_| tempfile::tempdir())?;
    let link = short.path().join("d");
    std::os::unix::fs::symlink(dir, &link)?;
    visit(&link)
}

pub fn flush_file_system(dir: File) -> io::Result<()> {
    rustix::fs::sync();
    dir.sync_all()
}

pub fn for_each_name(dir: impl AsFd, mut visit: impl FnMut(&CStr)) -> Option<()> {
    for entry in rustix::fs::Dir::read_from(dir).ok()? {
        visit(entry.ok()?.file_name());
    }
    Some(())
}

pub fn is_local(_: &Path) -> bool {
    false
}

/// No such system reports a change before the write returns.
pub enum Tripwire {}

impl Tripwire {
    pub fn below(_: &Path) -> Option<Self> {
        None
    }

    pub fn cover(&self, _: &Path) -> bool {
        match *self {}
    }

    pub fn watch(&self, _: &Path) -> io::Result<i32> {
        match *self {}
    }

    pub fn unwatch(&self, _: i32) {}

    pub fn allowance(&self) -> usize {
        match *self {}
    }

    pub fn trips(&self) -> Option<Vec<(i32, super::Trip)>> {
        match *self {}
    }

    pub fn was_tripped(&self) -> bool {
        match *self {}
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::net::{UnixListener, UnixStream};
    use std::process::Stdio;

    use super::*;

    #[test]
    fn a_process_and_its_orphan_are_found() {
        let dir = tempfile::tempdir().unwrap();
        let (dir, own) = (dir.path().canonicalize().unwrap(), std::process::id().cast_signed());
        // Both wait for the end of the same input.
        let script = "exec 3<&0; (sh -c 'echo $$; read -r _' <&3 &); read -r _";
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&dir).env("MARK", &dir);
        let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(shell.stdout.take().unwrap()).lines();
        let orphan: i32 = lines.next().unwrap().unwrap().parse().unwrap();
        let (pid, mark) = (shell.id().cast_signed(), format!("MARK={}", dir.display()));

        assert_eq!((parent(pid), parents().get(&pid)), (Some(own), Some(&own)));
        assert_eq!(session_leader(orphan), session_leader(own));
        assert_eq!(arguments(pid), ["sh", "-c", script]);
        assert_eq!(working_dir(pid), Some(dir));
        assert!(environment(pid).contains(&mark));
        assert!(unadopted(&mark).contains(&orphan));
        assert!(!unadopted("MARK=other").contains(&orphan));
        shell.wait().unwrap();
    }

    #[test]
    fn a_socket_is_reached_in_a_deep_folder() {
        let top = tempfile::tempdir().unwrap();
        let dir = top.path().join("deep".repeat(40));
        std::fs::create_dir(&dir).unwrap();
        let listener = by_short_path(&dir, |dir| UnixListener::bind(dir.join("s"))).unwrap();
        by_short_path(&dir, |dir| UnixStream::connect(dir.join("s"))).unwrap();
        listener.accept().unwrap();
        assert!(dir.join("s").exists());
    }
}
