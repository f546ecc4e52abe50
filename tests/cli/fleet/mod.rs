//! Several clones, one bare remote and a real PostgreSQL server.

mod connecting;
mod failures;
mod people;
pub mod server;

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::support::{Ran, SAGA, Sandbox, WRITE_FILE, wait_until};
use server::Server;

/// `await FILE` waits for a file in `$SCRATCH`, but not for ever.
const AWAIT: &str = r#"await() {
    n=0; until [ -e "$SCRATCH/$1" ]; do n=$((n + 1)); [ $n -lt 3000 ] || exit 9; sleep 0.05; done
}"#;

pub struct Fleet {
    /// Its repository wrote the plan, and stands for a person's laptop.
    pub sandbox: Sandbox,
    pub server: Server,
}

/// A `saga run` in the background, with a process group of its own.
struct Running {
    child: Child,
    log: std::path::PathBuf,
}

impl Fleet {
    /// The epic `e`: each story, with those that it waits for and its tasks.
    pub fn new(stories: &[(&str, &[&str], &[&str])]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.configure(json!({"verify": ["test -f README"], "worker": {"leaseSeconds": 6}}));
        sandbox.saga(&["epic", "new", "e", "--title", "e"]).ok();
        for (id, after, tasks) in stories {
            let after = after.iter().flat_map(|story| ["--after", story]);
            sandbox.story(id, &["--epic", "e"].into_iter().chain(after).collect::<Vec<_>>(), tasks);
        }
        sandbox.commit_all("Plan");
        sandbox.git(&["init", "-q", "--bare", "-b", "main", "../remote.git"]);
        sandbox.git(&["-C", "../remote.git", "config", "receive.denyNonFastForwards", "true"]);
        sandbox.git(&[
            "remote",
            "add",
            "origin",
            &sandbox.dir.join("remote.git").to_string_lossy(),
        ]);
        sandbox.git(&["push", "-q", "-u", "origin", "main"]);
        Self { sandbox, server: Server::start() }
    }

    /// saga in a clone, which is made if it is new.
    pub fn command(&self, clone: &str, args: &[&str]) -> Command {
        let dir = self.sandbox.dir.join(clone);
        if !dir.exists() {
            self.sandbox.git(&["clone", "-q", "../remote.git", &format!("../{clone}")]);
        }
        let mut command = self.sandbox.command(SAGA);
        command
            .current_dir(dir)
            .env("SAGA_COORDINATOR", self.server.url())
            .env("CLONE", clone)
            .args(args);
        command
    }

    pub fn saga(&self, clone: &str, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(clone, args))
    }

    fn json(&self, clone: &str, args: &[&str]) -> Value {
        self.saga(clone, &[&["--json"], args].concat()).json()
    }

    /// Runs the epic with an agent that notes its call in `$SCRATCH/calls`, runs `first`, and then
    /// does its task.
    fn start(&self, clone: &str, flags: &[&str], first: &str) -> Running {
        let note = r#"echo $CLONE $SAGA_STORY_ID/$SAGA_TASK_ID >> "$SCRATCH/calls""#;
        let agent = format!("{AWAIT}\n{note}\n{first}\n{WRITE_FILE}");
        Running::of(
            self.command(clone, &[&["run", "e", "--exec", &agent], flags].concat()),
            self.sandbox.dir.join(format!("{clone}.log")),
        )
    }

    fn calls(&self) -> Vec<String> {
        self.sandbox.scratch("calls").lines().map(String::from).collect()
    }

    fn mark(&self, file: &str) {
        std::fs::write(self.sandbox.dir.join(file), "").unwrap();
    }

    #[track_caller]
    fn awaited(&self, file: &str) {
        wait_until(&format!("{file} exists"), || self.sandbox.dir.join(file).exists());
    }

    #[track_caller]
    fn remote(&self, args: &[&str]) -> String {
        self.sandbox.git(&[&["-C", "../remote.git"], args].concat())
    }

    /// The task of each task commit on the remote's base, sorted.
    fn landed_tasks(&self) -> Vec<String> {
        let subjects = self.remote(&["log", "--format=%s", "main"]);
        let task =
            |subject: &str| Some(subject.strip_prefix("task(")?.split_once("):")?.0.to_owned());
        let mut tasks: Vec<String> = subjects.lines().filter_map(task).collect();
        tasks.sort();
        tasks
    }
}

impl Running {
    fn of(mut command: Command, log: std::path::PathBuf) -> Self {
        let file = std::fs::File::create(&log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).process_group(0).spawn();
        Self { child: child.unwrap(), log }
    }

    fn said(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    fn signal(&self, name: &str) {
        Ran::of(Command::new("kill").args(["-s", name, &self.child.id().to_string()])).ok();
    }

    fn finish(mut self) -> Ran {
        Ran { code: self.child.wait().unwrap().code(), out: self.said(), err: String::new() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}:\n{}", self.log.display(), self.said());
        }
        _ = (self.child.kill(), self.child.wait());
    }
}
