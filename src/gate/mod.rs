//! Runs a gate: a person's shell command, as written, under a time limit.

pub mod bounds;
mod outcome;
mod own_tree;
pub mod roll;
pub mod setup;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::error::Result;
use crate::git::Index;
use crate::sandbox::{self, Room, Sandbox, Tenant};
use crate::schema::{Config, GateRun, Span, SpanKind};
use crate::state::State;
use crate::sys::{
    self, Cancel, Cmd, Env, Exit, Progress, ScratchDir, Standby, Supervised, Voice, fs,
};
use crate::text::last_lines;
use roll::Printed;
use roll::reports::Reports;

/// How much of a failure's output goes into a prompt.
pub const OUTPUT_TAIL: u64 = 6000;
/// How much of the output a roll is read from.
const ROLL_TAIL: u64 = 16 * fs::MIB;

#[derive(Clone)]
pub struct Gate<'a> {
    pub state: &'a State,
    pub config: &'a Config,
    pub voice: Voice<'a>,
    /// `None` for a gate of the whole project.
    pub task: Option<&'a str>,
    /// Whether the tests that it reports count, and not its exit code alone.
    pub reads_roll: bool,
    /// The project's folder in the checkout that it judges.
    pub top: PathBuf,
    /// The folder below that in which it runs.
    pub within: &'a Path,
    /// The same folder in the checkout that the user's environment was made for.
    pub users: &'a Path,
    pub env: Vec<(&'static str, OsString)>,
    pub sandbox: Option<Sandbox>,
    /// Ends the gate without a verdict.
    pub cancel: &'a Cancel,
    pub standby: Standby,
}

impl Gate<'_> {
    pub fn run(&self, command: &str) -> Result<GateRun> {
        let room = self.room(&self.tenant())?;
        let run = self.run_in(room.as_ref(), command, command);
        self.collect(room.as_ref(), None).and(run)
    }

    /// One of the repository's hooks, as `git commit -a` runs it: at the top, and on `index`.
    /// `file` is its argument, and lies alone in its folder.
    pub fn run_hook(&self, hook: &Path, index: &Index, file: Option<&Path>) -> Result<GateRun> {
        let (shared, name) = (file.and_then(Path::parent), hook.file_name().unwrap_or_default());
        let room =
            self.room(&Tenant { shared, index: Some(index), hook: Some(hook), ..self.tenant() })?;
        let view = room.as_ref().map(|room| room.view.clone()).unwrap_or_default();
        let quoted = |path: &Path| {
            format!("'{}'", view.inside(path).to_string_lossy().replace('\'', r"'\''"))
        };
        // A sandbox has that index as its own.
        let variable = room.is_none().then(|| format!("GIT_INDEX_FILE={}", quoted(&index.path())));
        let script = format!(
            "cd {} && {} GIT_EDITOR=: {} {}",
            quoted(&index.checkout.top),
            variable.unwrap_or_default(),
            quoted(hook),
            file.map(quoted).unwrap_or_default(),
        );
        let gate = Gate { reads_roll: false, ..self.clone() };
        let run = gate.run_in(room.as_ref(), &name.to_string_lossy(), &script);
        self.collect(room.as_ref(), Some(index)).and(run)
    }

    /// For a command that installs packages.
    pub fn with_network(mut self) -> Self {
        self.sandbox.iter_mut().for_each(|sandbox| sandbox.settings.gate_network = None);
        self
    }

    pub fn tenant(&self) -> Tenant<'_> {
        Tenant {
            dir: &self.top,
            users: self.users,
            has_setup: self.config.worktree().setup.is_some(),
            has_network: self.sandbox.iter().all(|it| it.settings.gate_network != Some(false)),
            state: None,
            shared: None,
            index: None,
            hook: None,
        }
    }

    /// `None` where nothing is confined.
    pub fn room(&self, tenant: &Tenant) -> Result<Option<Room>> {
        self.sandbox.as_ref().map(|it| Room::open(it, tenant, &self.state.scratch())).transpose()
    }

    /// See `Room::collect`.
    pub fn collect(&self, room: Option<&Room>, index: Option<&Index>) -> Result<()> {
        let warnings = room.map(|room| room.collect(index)).transpose()?;
        warnings.into_iter().flatten().try_for_each(|text| self.voice.say(Progress::Warning(text)))
    }

    /// `command` is what people are told has run.
    fn run_in(&self, room: Option<&Room>, command: &str, script: &str) -> Result<GateRun> {
        self.voice.say(Progress::Doing(format!("running {command}")))?;
        // A gate that asks for a failure would have failed by its roll.
        let reads_roll = self.reads_roll && !command.trim_start().starts_with('!');
        let scratch = ScratchDir::within(&self.state.scratch())?;
        let (log, story) = (scratch.path().join("output"), &self.voice.story);
        let dir = self.top.join(self.within);
        let cmd = (Cmd::shell(script).dir(&dir).env("SAGA_TASK_ID", self.task.unwrap_or_default()))
            .envs(roll::asking_for_names(&Env::of_process()).into_iter().filter(|_| reads_roll));
        let cmd = self.furnish(cmd, room, scratch.path())?.env("SAGA_STORY_ID", story);
        let reports = Reports::before_run(&self.top, &self.config.test_reports)?;

        let (lock, limit) = (self.state.processes_lock(story), self.config.worker().gate_time());
        let gate = Supervised { cmd, lock: &lock, input: None, log: &log, interrupt_first: false };
        let started = Instant::now();
        let is_late = || (started.elapsed() > limit).then_some(());
        let run = |span: &mut Span| {
            let exit = gate.run(&self.standby, || self.cancel.check().map(|()| is_late()))?;
            span.passed = Some(matches!(exit, Exit::Code(0)));
            Ok(exit)
        };
        let (exit, time) = match self.voice.timed(SpanKind::Gate, command, run)? {
            Exit::Code(code) => (Some(code), started.elapsed()),
            Exit::Stopped(()) => (None, limit),
        };
        let text = fs::tail(&log, 0, if reads_roll { ROLL_TAIL } else { OUTPUT_TAIL })?;
        let mut text = anstream::adapter::strip_str(&text).to_string();
        if room.is_some() && exit == Some(1) {
            sandbox::check_start(&text)?;
        }
        let dir = room.map_or(dir.clone(), |room| room.view.inside(&dir));
        let roll = match reads_roll {
            true => reports.read()?.or_else(|| roll::read(&Printed { text: &text, dir: &dir })),
            false => None,
        };
        if roll.is_some() {
            text = text.lines().filter(|line| !roll::is_noise(line)).collect::<Vec<_>>().join("\n");
        }
        let output = last_lines(&text, OUTPUT_TAIL as usize + "[...]\n".len()).to_owned();
        let (command, seconds) = (command.to_owned(), time.as_secs_f64());
        Ok(GateRun { command, exit, seconds, output, roll, flaky: Vec::new() })
    }

    /// Gives a command the environment of this checkout, and confines it. `scratch` must outlast it.
    pub fn furnish(&self, cmd: Cmd, room: Option<&Room>, scratch: &Path) -> Result<Cmd> {
        // In a sandbox, the checkout lies where the user's environment looks for it.
        let top = if room.is_some() { self.users } else { &self.top };
        let own = match self.config.proves() {
            true => own_tree::variables(self.state, self.users, top)?,
            false => Vec::new(),
        };
        let env = Env::of_process().with(own.clone());
        let cmd = cmd.envs(own).envs(self.env.clone());
        match room {
            Some(room) => room.confine(&cmd),
            None => Ok(cmd.env("PATH", sys::path_with_saga(scratch, &env)?)),
        }
    }
}
