//! The commands that look after workers, worktrees and history.

use std::io::IsTerminal;

use clap::Subcommand;

use super::App;
use super::output::{self, Render};
use super::text::{self, Tone, count, paint, table};
use crate::error::Result;
use crate::ops::session::{self, Streaming};
use crate::ops::table;
use crate::schema::{
    Identity, RecoverReply, RecoverRequest, SessionListReply, SessionListRequest, SessionLogsReply,
    SessionRequest, SessionStatus, SessionStopReply, WorktreeAddRequest, WorktreeLine,
    WorktreeListReply, WorktreeListRequest, WorktreeReply, WorktreeRequest, WorktreeState,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List, follow and stop workers
    #[command(subcommand)]
    Session(SessionCommand),
    /// List, add, rebase and remove the stories' worktrees
    #[command(subcommand)]
    Worktree(WorktreeCommand),
    /// Compare the task files with git history, and find what dead workers left
    Recover {
        /// Mend what was found
        #[arg(long)]
        fix: bool,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum SessionCommand {
    /// Each story's last worker
    List {
        /// Every worker there ever was
        #[arg(long)]
        all: bool,
    },
    /// A worker's log
    Logs {
        /// A story, a worker or a run [default: the newest worker]
        name: Option<String>,
        /// Go on until the worker ends
        #[arg(short, long)]
        follow: bool,
        /// The agent's output as it came
        #[arg(long)]
        raw: bool,
    },
    /// Attach to a detached run's tmux session, or else follow the log
    Attach {
        /// A story, a worker or a run [default: the newest worker]
        name: Option<String>,
    },
    /// Stop workers and all that they started; their work is kept
    Stop {
        /// A story, a worker or a run [default: every run]
        name: Option<String>,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum WorktreeCommand {
    /// The worktrees, and whether each is clean, uncommitted, stash or unpushed
    List,
    /// Make a story's worktree, to work in by hand
    Add {
        story: String,
        /// The branch to start from
        #[arg(long, value_name = "BRANCH")]
        base: Option<String>,
        /// Check out only this folder, beside .saga and the files at the top
        #[arg(long, value_name = "DIR")]
        sparse: Vec<String>,
        /// The name of the author of its commits
        #[arg(long = "name", value_name = "NAME", requires = "email")]
        author: Option<String>,
        /// That author's e-mail address
        #[arg(long, requires = "author")]
        email: Option<String>,
    },
    /// Rebase a clean worktree on its base
    Sync { story: String },
    /// Remove a worktree and its branch, if nothing in them would be lost
    Rm {
        story: String,
        /// Remove the worktree all the same; its work stays on the branch and under a ref
        #[arg(long)]
        force: bool,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<u8> {
        match self {
            Self::Recover { fix } => app.call(&table::RECOVER, RecoverRequest { fix }),
            Self::Session(SessionCommand::List { all }) => {
                app.call(&table::SESSION_LIST, SessionListRequest { all })
            }
            Self::Session(SessionCommand::Stop { name }) => {
                app.call(&table::SESSION_STOP, SessionRequest { name })
            }
            Self::Session(SessionCommand::Logs { name, follow, raw }) => {
                logs(app, SessionRequest { name }, Streaming { follow, raw })
            }
            Self::Session(SessionCommand::Attach { name }) => {
                let request = SessionRequest { name };
                if std::io::stdin().is_terminal() && session::attach(&app.context()?, &request)? {
                    return Ok(0);
                }
                logs(app, request, Streaming { follow: true, raw: false })
            }
            Self::Worktree(WorktreeCommand::List) => {
                app.call(&table::WORKTREE_LIST, WorktreeListRequest {})
            }
            Self::Worktree(WorktreeCommand::Add { story, base, sparse, author, email }) => {
                let identity = author
                    .zip(email)
                    .map(|(name, email)| serde_json::json!({"name": name, "email": email}));
                let identity = identity.map(crate::schema::from_value::<Identity>).transpose()?;
                app.call(&table::WORKTREE_ADD, WorktreeAddRequest { story, base, sparse, identity })
            }
            Self::Worktree(WorktreeCommand::Sync { story }) => {
                app.call(&table::WORKTREE_SYNC, WorktreeRequest { story, force: false })
            }
            Self::Worktree(WorktreeCommand::Rm { story, force }) => {
                app.call(&table::WORKTREE_RM, WorktreeRequest { story, force })
            }
        }
    }
}

fn logs(app: &App, request: SessionRequest, how: Streaming) -> Result<u8> {
    let context = app.context()?;
    if app.output.json {
        // One document, so following means waiting for the end.
        if how.follow {
            session::stream(&context, request.clone(), how, &mut |_| true)?;
        }
        return app.output.reply(&app.ask(&table::SESSION_LOGS, request)?);
    }
    let print =
        if how.raw && !std::io::stdout().is_terminal() { output::print_raw } else { output::print };
    let mut printed = Ok(true);
    session::stream(&context, request, how, &mut |line| {
        printed = print(&format!("{line}\n"));
        matches!(printed, Ok(true))
    })?;
    printed.map(|_| 0)
}

impl Render for SessionListReply {
    fn render(&self) -> String {
        let rows = self.sessions.iter().zip(&self.workers).map(|(session, worker)| {
            let state = match (session.status, &worker.result) {
                (SessionStatus::Running, _) => paint(Tone::Busy, "running"),
                (_, Some(result)) => result.outcome.to_string(),
                (_, None) => paint(Tone::Bad, "killed"),
            };
            let started = format!("started {} ago", text::since(worker.started));
            vec![
                worker.story.to_string(),
                state,
                worker.machine.as_ref().map_or(worker.runner.clone(), |machine| {
                    format!("{} on {}", worker.runner, text::line(machine))
                }),
                started,
                paint(Tone::Faint, &worker.name),
            ]
        });
        if self.workers.is_empty() {
            "No worker is on record.\n".to_owned()
        } else {
            table("", rows)
        }
    }
}

impl Render for SessionLogsReply {
    fn render(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }
}

impl Render for SessionStopReply {
    fn render(&self) -> String {
        if self.stopped.is_empty() {
            return "No worker was running.\n".to_owned();
        }
        self.stopped.iter().map(|name| format!("stopped {name}\n")).collect()
    }
}

impl Render for WorktreeListReply {
    fn render(&self) -> String {
        if self.worktrees.is_empty() {
            "No worktrees.\n".to_owned()
        } else {
            table("", self.worktrees.iter().map(worktree_row))
        }
    }
}

impl Render for WorktreeReply {
    fn render(&self) -> String {
        match &self.worktree {
            Some(worktree) => table("", [worktree_row(worktree)]),
            None if self.kept.is_empty() => format!("removed the worktree of {}\n", self.story),
            None => format!(
                "removed the worktree of {}; its work is in {}\n",
                self.story,
                self.kept.join(" and ")
            ),
        }
    }
}

fn worktree_row(worktree: &WorktreeLine) -> Vec<String> {
    let tone = if worktree.state == WorktreeState::Clean { Tone::Good } else { Tone::Warn };
    let running = if worktree.running { paint(Tone::Busy, "running") } else { String::new() };
    let distance = format!("{} ahead, {} behind", worktree.ahead, worktree.behind);
    vec![
        worktree.story.clone(),
        paint(tone, worktree.state),
        running,
        distance,
        worktree.path.clone(),
    ]
}

impl Render for RecoverReply {
    fn render(&self) -> String {
        let mut text = String::new();
        for finding in &self.findings {
            let state =
                if finding.fixed { paint(Tone::Good, "fixed") } else { paint(Tone::Warn, "found") };
            let name = finding.ref_.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
            text += &format!("{state}  {name}{}\n", finding.message);
        }
        if self.findings.is_empty() {
            text += "The files agree with history, and no worker left anything behind.\n";
        } else if self.findings.iter().any(|finding| !finding.fixed && finding.code != "kept") {
            text += "`saga recover --fix` mends this.\n";
        }
        if let [first, ..] = &self.without_commit[..] {
            let tasks = count(self.without_commit.len() as u64, "task");
            text += &format!(
                "Complete without a task commit, and left so: {tasks}, such as {first}.\n"
            );
        }
        text
    }
}
