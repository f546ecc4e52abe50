//! Runs an agent or a gate below a supervisor, with its output in a log.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::supervisor::{self, KILLED, Order};
use super::{Cmd, fs, own_program};
use crate::error::{IoContext, Result};

pub struct Supervised<'a> {
    pub cmd: Cmd,
    /// Held, shared, for as long as any of the program's processes lives.
    pub lock: &'a Path,
    pub input: Option<&'a Path>,
    /// Both output streams are appended here. They never pass through saga's memory.
    pub log: &'a Path,
    /// Begin a stop with SIGINT, after which Claude Code still reports its cost.
    pub interrupt_first: bool,
}

pub enum Exit<Reason> {
    Code(i32),
    Stopped(Reason),
}

/// Keeps the last supervisor for the next command. It ends with the last clone of this.
#[derive(Clone, Default)]
pub struct Standby(Arc<Mutex<Option<Supervisor>>>);

struct Supervisor {
    child: Child,
    lock: PathBuf,
}

impl Supervised<'_> {
    /// Runs the program until it exits, or until `should_stop`, which is asked often, gives a
    /// reason. When this returns, no process that the program started is left.
    pub fn run<Reason>(
        self,
        standby: &Standby,
        mut should_stop: impl FnMut() -> Result<Option<Reason>>,
    ) -> Result<Exit<Reason>> {
        if !self.cmd.folder().is_dir() {
            return Err(self.cmd.cannot_start(&io::ErrorKind::NotFound.into()));
        }
        let start = || Supervisor::start(self.lock, self.log);
        let mut supervisor = standby.take(self.lock).map_or_else(start, Ok)?;
        let program = Path::new(self.cmd.program());
        supervisor.send(&self.order()).cannot("start", program)?;
        while !supervisor.has_answer().cannot("wait for", program)? {
            if let Some(reason) = should_stop()? {
                // However the supervisor ends now, the reason for the stop is the answer.
                return Ok(Exit::Stopped(reason));
            }
        }
        let Some(code) = supervisor.answer() else {
            let status = supervisor.child.wait().cannot("wait for", program)?;
            return Ok(Exit::Code(status.code().unwrap_or(KILLED.into())));
        };
        standby.replace(Some(supervisor));
        Ok(Exit::Code(code.into()))
    }

    fn order(&self) -> Order {
        let command = &self.cmd.command;
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let env = command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into)));
        Order {
            command: words.map(Into::into).collect(),
            env: env.collect(),
            dir: command.get_current_dir().map(Into::into),
            input: self.input.unwrap_or(Path::new("/dev/null")).into(),
            log: Some(self.log.into()),
            interrupt_first: self.interrupt_first,
        }
    }
}

impl Standby {
    /// Before a long wait, since each takes some memory.
    pub fn dismiss(&self) {
        self.replace(None);
    }

    fn replace(&self, next: Option<Supervisor>) -> Option<Supervisor> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), next)
    }

    fn take(&self, lock: &Path) -> Option<Supervisor> {
        let mut last = self.replace(None).filter(|last| last.lock == lock)?;
        matches!(last.child.try_wait(), Ok(None)).then_some(last)
    }
}

impl Supervisor {
    fn start(lock: &Path, log: &Path) -> Result<Self> {
        let mut cmd = Cmd::new(own_program()?).arg(supervisor::VERB).arg(lock);
        cmd.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(fs::append(log)?);
        let child = cmd.command.spawn().map_err(|error| cmd.cannot_start(&error))?;
        Ok(Self { child, lock: lock.to_owned() })
    }

    fn send(&mut self, order: &Order) -> io::Result<()> {
        let line = [serde_json::to_vec(order)?, b"\n".to_vec()].concat();
        match self.child.stdin.iter_mut().try_for_each(|pipe| pipe.write_all(&line)) {
            // Its exit code tells the rest.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            sent => sent,
        }
    }

    /// Waits for a moment. Its end is an answer too.
    fn has_answer(&self) -> io::Result<bool> {
        const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        let pipe = self.child.stdout.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        match rustix::event::poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&TICK)) {
            Err(rustix::io::Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }

    /// `None` if it has ended.
    fn answer(&mut self) -> Option<u8> {
        let mut code = [0];
        self.child.stdout.as_mut()?.read_exact(&mut code).ok().map(|()| code[0])
    }
}

impl Drop for Supervisor {
    /// Closes its input, and so waits until all below it have ended.
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}
