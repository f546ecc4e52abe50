//! Who descends from whom, read from `/proc`. Without `/proc`, every answer is empty.

use std::collections::HashMap;
use std::fs;

fn all() -> impl Iterator<Item = i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn parent(pid: i32) -> Option<i32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The program's name stands in brackets, and may itself hold any character.
    String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()
}

fn words(pid: i32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    bytes.split(|byte| *byte == 0).map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

fn own_pid() -> i32 {
    std::process::id().cast_signed()
}

fn ancestor_ids() -> impl Iterator<Item = i32> {
    std::iter::successors(parent(own_pid()), |pid| parent(*pid)).take_while(|pid| *pid > 0)
}

/// The command lines of this process's ancestors, nearest first.
pub fn ancestors() -> impl Iterator<Item = Vec<String>> {
    ancestor_ids().map(|pid| words(pid, "cmdline"))
}

/// Whether this process descends from a program of that name which works in `dir`.
pub fn is_below_program(name: &str, dir: &std::path::Path) -> bool {
    ancestor_ids().any(|pid| {
        let program = words(pid, "cmdline").into_iter().next().unwrap_or_default();
        std::path::Path::new(&program).file_stem().is_some_and(|stem| stem == name)
            && fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.starts_with(dir))
    })
}

/// Every process below this one.
pub fn descendants() -> Vec<i32> {
    let mut children: HashMap<i32, Vec<i32>> = HashMap::new();
    for (pid, parent) in all().filter_map(|pid| Some((pid, parent(pid)?))) {
        children.entry(parent).or_default().push(pid);
    }
    let mut found = Vec::new();
    let mut queue = vec![own_pid()];
    while let Some(pid) = queue.pop() {
        let below = children.remove(&pid).unwrap_or_default();
        found.extend(&below);
        queue.extend(below);
    }
    found
}

/// The other processes that were started with `NAME=value` in their environment.
pub fn marked_with(name: &str, value: &str) -> Vec<i32> {
    let mark = format!("{name}={value}");
    all().filter(|pid| *pid != own_pid() && words(*pid, "environ").contains(&mark)).collect()
}
