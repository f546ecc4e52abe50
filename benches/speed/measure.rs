//! Scratch projects, and timing commands side by side.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;

pub const SAGA: &str = env!("CARGO_BIN_EXE_saga");

/// A git repository with everything committed.
pub struct Project(pub PathBuf);

impl Project {
    pub fn new(root: PathBuf, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        std::fs::create_dir_all(&root)?;
        fill(&root)?;
        // git reads again each file that is as new as its index, which would flatter saga.
        std::thread::sleep(Duration::from_millis(1100));
        let project = Self(root);
        for args in [
            &["init", "-q", "-b", "main"][..],
            &["add", "-A"],
            &["-c", "gc.auto=0", "commit", "-qm", "Plan"],
        ] {
            run(&mut project.command("git", args))?;
        }
        Ok(project)
    }

    /// With none of the user's settings.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(found(program));
        command.current_dir(&self.0).args(args).env_clear().stdin(Stdio::null());
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(self.0.parent().map(|scratch| ("HOME", scratch)));
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "bench")
                .env(format!("GIT_{role}_EMAIL"), "bench@example.invalid");
        }
        command
    }

    pub fn saga(&self, args: &[&str]) -> Command {
        self.command(SAGA, args)
    }
}

/// With a bare name, the standard library would start it the slow way.
fn found(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut files = std::env::split_paths(&path).map(|dir| dir.join(program));
    files.find(|file| file.is_file()).unwrap_or(program.into())
}

pub struct Ran {
    pub milliseconds: f64,
    /// Of the largest process among the command and those that it waited for.
    pub megabytes: f64,
    pub output: String,
}

/// Both streams go to a pipe, as for an agent. A failure is an error.
pub fn run(command: &mut Command) -> Result<Ran> {
    let (mut reader, writer) = std::io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer);
    let (started, mut output) = (Instant::now(), String::new());
    let id = command.spawn()?.id().cast_signed();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    reader.read_to_string(&mut output)?;
    // SAFETY: `rusage` is plain numbers, and the child is ours and not yet collected.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (-1, std::mem::zeroed::<libc::rusage>());
        libc::wait4(id, &mut status, 0, &mut usage);
        (status, usage)
    };
    let milliseconds = started.elapsed().as_secs_f64() * 1000.0;
    if status != 0 {
        return Err(format!(
            "{:?} {:?} failed:\n{output}",
            command.get_program(),
            command.get_args()
        )
        .into());
    }
    Ok(Ran { milliseconds, megabytes: usage.ru_maxrss as f64 * 1024.0 / 1e6, output })
}

/// The first argument that makes this program run another, and print its peak of memory.
pub const PEAK: &str = "--peak";

/// A child's peak begins at its parent's, so a fresh process starts it.
pub fn megabytes(command: &Command) -> Result<f64> {
    let mut fresh = Command::new(std::env::current_exe()?);
    fresh.arg(PEAK).arg(command.get_program()).args(command.get_args()).env_clear();
    fresh.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ok(run(fresh.current_dir(command.get_current_dir().unwrap_or(Path::new("."))))?
        .output
        .trim()
        .parse()?)
}

pub fn time(mut command: Command) -> Result<f64> {
    Ok(run(&mut command)?.milliseconds)
}

/// The medians of two things that take turns, so that a machine's drift touches both alike. Each
/// is given the round's number. The first round only warms up.
pub fn side_by_side(
    rounds: usize,
    mut ours: impl FnMut(usize) -> Result<f64>,
    mut theirs: impl FnMut(usize) -> Result<f64>,
) -> Result<(f64, f64)> {
    let times = (0..=rounds).map(|round| Ok((ours(round)?, theirs(round)?)));
    let (ours, theirs) = times.collect::<Result<Vec<_>>>()?.into_iter().skip(1).unzip();
    Ok((median(ours), median(theirs)))
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
