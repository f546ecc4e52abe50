//! Who descends from whom.

use std::collections::HashMap;
use std::path::Path;

use super::platform;

pub fn own_pid() -> i32 {
    std::process::id().cast_signed()
}

/// Nearest first. An orphan that nobody has adopted is still in the session of its ancestors.
fn ancestor_ids() -> impl Iterator<Item = i32> {
    let leader = platform::session_leader(own_pid()).filter(|pid| *pid != own_pid());
    let line = std::iter::successors(platform::parent(own_pid()), |pid| platform::parent(*pid));
    // Seen from inside a container, a process outside it has the id 0.
    line.take_while(|pid| *pid > 0).chain(leader.filter(|pid| *pid > 0))
}

/// The command lines of this process's ancestors, nearest first.
pub fn ancestors() -> impl Iterator<Item = Vec<String>> {
    ancestor_ids().map(platform::arguments)
}

/// Whether this process descends from a program of that name which works in `dir`.
pub fn is_below_program(name: &str, dir: &Path) -> bool {
    ancestor_ids().any(|pid| {
        let program = platform::arguments(pid).into_iter().next().unwrap_or_default();
        Path::new(&program).file_stem().is_some_and(|stem| stem == name)
            && platform::working_dir(pid).is_some_and(|cwd| cwd.starts_with(dir))
    })
}

/// Whether any process has its working folder at or below `dir`.
pub fn is_anybody_in(dir: &Path) -> bool {
    let mut folders = platform::parents().into_keys().filter_map(platform::working_dir);
    folders.any(|folder| folder.starts_with(dir))
}

/// Every process below one, each after its parent.
pub fn descendants(of: i32) -> Vec<i32> {
    let mut children: HashMap<i32, Vec<i32>> = HashMap::new();
    for (pid, parent) in platform::parents() {
        children.entry(parent).or_default().push(pid);
    }
    let mut found = Vec::new();
    let mut queue = vec![of];
    while let Some(pid) = queue.pop() {
        let below = children.remove(&pid).unwrap_or_default();
        found.extend(&below);
        queue.extend(below);
    }
    found
}

/// The other processes that were started with each `NAME=value` in their environment.
pub fn marked_with(marks: &[String]) -> Vec<i32> {
    let others = platform::parents().into_keys().filter(|pid| *pid != own_pid());
    let has_all = |own: Vec<String>| marks.iter().all(|mark| own.contains(mark));
    others.filter(|pid| has_all(platform::environment(*pid))).collect()
}

/// A process that has ended meanwhile is no failure.
pub fn signal(pids: &[i32], signal: rustix::process::Signal) {
    for pid in pids.iter().filter_map(|pid| rustix::process::Pid::from_raw(*pid)) {
        _ = rustix::process::kill_process(pid, signal);
    }
}
