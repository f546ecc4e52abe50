//! Whole epics: the scheduler, the merge queue, worktrees, sessions and crashes.

mod calls;
mod checkout;
mod crash;
mod errand;
mod gc;
mod limits;
mod merge_queue;
mod recover;
mod reuse;
mod runners;
mod schedule;
mod session;
mod supervisor;
mod surprises;
mod worktree;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::support::{Ran, Sandbox, WRITE_FILE, wait_until};

/// Defines `await FILE` for agents and gates: waits for a file in `$SCRATCH`, but not for ever.
pub const AWAIT: &str = r#"await() {
    n=0; until [ -e "$SCRATCH/$1" ]; do n=$((n + 1)); [ $n -lt 3000 ] || exit 9; sleep 0.02; done
}"#;

/// A project with the story `s`, which has the task `t`.
fn one_story() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["t"]);
    sandbox.commit_all("Plan");
    sandbox
}

/// A project with the epic `e`: each story, with those that it waits for and its tasks.
fn epic(stories: &[(&str, &[&str], &[&str])]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.saga(&["epic", "new", "e", "--title", "e"]).ok();
    for (id, after, tasks) in stories {
        let mut flags = vec!["--epic", "e"];
        flags.extend(after.iter().flat_map(|story| ["--after", story]));
        sandbox.story(id, &flags, tasks);
    }
    sandbox
}

/// An agent that notes its call in `$SCRATCH/calls`, runs `first`, and then does its task.
pub fn agent(first: &str) -> String {
    format!(
        "{AWAIT}\necho $SAGA_STORY_ID/$SAGA_TASK_ID >> \"$SCRATCH/calls\"\n{first}\n{WRITE_FILE}"
    )
}

/// An agent that does its task once `$SCRATCH/go` exists, and leaves its process id in `agent`.
fn waiting_agent() -> String {
    agent(r#"echo draft > draft; echo working; echo $$ > "$SCRATCH/agent"; await go"#)
}

/// `saga run`, with `agent(first)`.
pub fn run(sandbox: &Sandbox, args: &[&str], first: &str) -> Ran {
    sandbox.saga(&[&["run", "--exec", &agent(first)], args].concat())
}

pub fn calls(sandbox: &Sandbox) -> Vec<String> {
    sandbox.scratch("calls").lines().map(String::from).collect()
}

pub fn mark(sandbox: &Sandbox, file: &str) {
    std::fs::write(sandbox.dir.join(file), "").unwrap();
}

/// The line that a process writes into a file in `$SCRATCH`, once it is there.
#[track_caller]
pub fn awaited(sandbox: &Sandbox, file: &str) -> String {
    wait_until(&format!("{file} is written"), || sandbox.scratch(file).ends_with('\n'));
    sandbox.scratch(file).trim().to_owned()
}

/// Runs a shell command in the main checkout.
#[track_caller]
pub fn shell(sandbox: &Sandbox, script: &str) -> String {
    Ran::of(sandbox.command("sh").args(["-ec", script])).ok().out
}

fn exists(sandbox: &Sandbox, file: &str) -> bool {
    sandbox.root.join(file).exists()
}

fn is_alive(pid: &str) -> bool {
    let state = Ran::of(Command::new("ps").args(["-o", "stat=", "-p", pid])).out;
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}

/// The subjects of a branch's task commits, up to the colon.
pub fn task_commits(sandbox: &Sandbox, branch: &str) -> Vec<String> {
    let task = |subject: &String| Some(subject.strip_prefix("task(")?.split_once("):")?.0.into());
    sandbox.subjects(branch).iter().filter_map(task).collect()
}

/// One field of each item of a list, as text.
pub fn column(list: &Value, key: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    list.as_array()
        .unwrap_or_else(|| panic!("{list}"))
        .iter()
        .map(|item| text(&item[key]))
        .collect()
}

/// Where a program is on the real PATH.
fn installed(program: &str) -> String {
    let path = std::env::var_os("PATH").unwrap();
    let found =
        std::env::split_paths(&path).map(|dir| dir.join(program)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("{program} is not installed")).display().to_string()
}

/// A PATH with the sandbox's own scripts and just the tools that these tests need.
pub fn narrow_path(sandbox: &Sandbox) -> String {
    let dir = sandbox.dir.join("bin");
    for program in ["git", "sh", "sleep"] {
        std::os::unix::fs::symlink(Path::new(&installed(program)), dir.join(program)).unwrap();
    }
    dir.display().to_string()
}

/// A process in a group of its own, which does not outlive its test.
pub struct Background(Option<Child>);

impl Background {
    pub fn of(command: &mut Command) -> Self {
        let command = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(Some(command.spawn().unwrap()))
    }

    /// `saga run`, once its `waiting_agent` is at work.
    pub fn waiting_run(sandbox: &Sandbox, args: &[&str]) -> Self {
        let mut command = sandbox.saga_command(&["run", "--exec", &waiting_agent()]);
        let run = Self::of(command.args(args));
        awaited(sandbox, "agent");
        run
    }

    fn pid(&self) -> String {
        self.0.as_ref().unwrap().id().to_string()
    }

    /// Signals the whole group, as a terminal does.
    pub fn signal(self, name: &str) -> Ran {
        let kill = format!("kill -{name} -{}", self.pid());
        Ran::of(Command::new("sh").args(["-c", &kill])).ok();
        self.wait()
    }

    pub fn wait(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            _ = child.kill();
            _ = child.wait();
        }
    }
}
