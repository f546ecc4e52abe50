//! The process between saga and an agent or a gate, which lets nothing that they start outlive saga.
//!
//! Its standard input is a pipe from saga, with one order a line. The pipe closes when saga wants a
//! stop, and also when saga is killed, which saga itself could never react to. Once all processes of
//! an order are gone, it answers with one byte, the exit code.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{Cmd, Lock, fs, platform, process_table};
use crate::error::{Error, IoContext, Result};

/// The first argument that makes `saga` a supervisor.
pub const VERB: &str = "__supervise";
/// The exit code of a command that has given none.
pub(super) const KILLED: u8 = 137;

/// In the environment of all that a supervisor has started, with its id.
const MARK: &str = "SAGA_SUPERVISOR";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Order {
    pub command: Vec<OsString>,
    /// `None` takes a variable out.
    pub env: Vec<(OsString, Option<OsString>)>,
    pub dir: Option<OsString>,
    pub input: OsString,
    pub log: Option<OsString>,
    pub interrupt_first: bool,
}

enum Event {
    Order(Box<Order>),
    Stop,
    Exited(u8),
    AllGone,
}

/// The lock of the nearest supervisor above this process whose lock lies in `dir`.
pub fn lock_above(dir: &Path) -> Option<std::path::PathBuf> {
    process_table::ancestors().find_map(|args| match &args[..] {
        [_, verb, lock, ..] if verb == VERB && Path::new(lock).starts_with(dir) => {
            Some(lock.into())
        }
        _ => None,
    })
}

/// Takes a lock's path, and carries out orders until it is stopped. Returns the exit code of the
/// command that it has not answered for.
pub fn main(args: &[OsString]) -> Result<u8> {
    let [lock, command @ ..] = args else {
        return Err(Error::usage(format!("`{VERB}` is for saga's own use")));
    };
    let lock = Path::new(lock);
    // A session of its own keeps a kill of saga's process group from reaching the supervisor.
    rustix::process::setsid().map_err(io::Error::from).cannot("detach", Path::new(VERB))?;
    platform::adopt_orphans().cannot("adopt the orphans of", Path::new(VERB))?;
    let (sender, events) = mpsc::channel();
    watch_caller(&sender).cannot("watch", Path::new("signals"))?;
    // A run of the first release asks like this, once an upgrade has replaced its program.
    if let [input, way, command @ ..] = command {
        let (input, command) = (input.clone(), command.to_vec());
        let order =
            Order { command, input, interrupt_first: way == "interrupt", ..Order::default() };
        return Ok(carry_out(&order, lock, &sender, &events)?.0);
    }
    while let Ok(Event::Order(order)) = events.recv() {
        match carry_out(&order, lock, &sender, &events)? {
            (code, true) => io::stdout().write_all(&[code]).and_then(|()| io::stdout().flush()),
            (code, false) => return Ok(code),
        }
        .cannot("write", Path::new("the answer"))?;
    }
    Ok(KILLED)
}

/// The exit code, and whether another order may follow.
fn carry_out(
    order: &Order,
    lock: &Path,
    sender: &Sender<Event>,
    events: &Receiver<Event>,
) -> Result<(u8, bool)> {
    // The next worker takes this lock to know that the last one's processes are gone.
    let _alive = Lock::shared(lock)?;
    if let Some(log) = &order.log {
        // The command inherits it, and a failure to start that is reported there.
        let log = fs::append(Path::new(log))?;
        rustix::stdio::dup2_stderr(log)
            .map_err(io::Error::from)
            .cannot("open", Path::new("a log"))?;
    }
    let input = File::open(&order.input).cannot("read", Path::new(&order.input))?;
    let (program, args) = order.command.split_first().ok_or_else(|| Error::usage("no command"))?;
    let mut cmd = Cmd::new(program).args(args);
    for (name, value) in &order.env {
        match value {
            Some(value) => cmd.command.env(name, value),
            None => cmd.command.env_remove(name),
        };
    }
    if let Some(dir) = &order.dir {
        cmd.command.current_dir(dir);
    }
    let mut cmd = cmd.env(MARK, process_table::own_pid().to_string()).tied_to_caller();
    let spawned = cmd.command.stdin(input).stdout(io::stderr()).process_group(0).spawn();
    let child = Pid::from_child(&spawned.map_err(|error| cmd.cannot_start(&error))?);
    let sender = sender.clone();
    thread::spawn(move || reap(child, &sender));
    Ok(see_out(child, events, order.interrupt_first))
}

fn watch_caller(sender: &Sender<Event>) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let (on_signal, on_pipe) = (sender.clone(), sender.clone());
    thread::spawn(move || signals.forever().try_for_each(|_| on_signal.send(Event::Stop)));
    thread::spawn(move || {
        // An order that is cut short means that saga has been killed.
        let orders = io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
        orders.map(Event::Order).chain([Event::Stop]).try_for_each(|event| on_pipe.send(event).ok())
    });
    Ok(())
}

/// Collects the child and every orphan, until none is left.
fn reap(child: Pid, sender: &Sender<Event>) {
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => {
                let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                let code = status.exit_status().or(by_signal).unwrap_or(1);
                _ = sender.send(Event::Exited(code as u8));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => break,
        }
    }
    while !unadopted().is_empty() {
        thread::sleep(Duration::from_millis(20));
    }
    _ = sender.send(Event::AllGone);
}

fn unadopted() -> Vec<i32> {
    platform::unadopted(&format!("{MARK}={}", process_table::own_pid()))
}

fn signal_all(signal: Signal) {
    let mut all = [process_table::descendants(process_table::own_pid()), unadopted()].concat();
    // A second SIGTERM means "at once" to many programs.
    all.sort_unstable();
    all.dedup();
    process_table::signal(&all, signal);
}

/// Waits for the first reason to end, then ends every process, ever less politely. Returns the exit
/// code, and whether all are gone with no stop asked for.
fn see_out(child: Pid, events: &Receiver<Event>, interrupt_first: bool) -> (u8, bool) {
    let (mut code, mut is_stopped) = (KILLED, false);
    let mut all_gone_within = |time: Duration, first: Option<Event>| {
        let deadline = Instant::now() + time;
        let later = || events.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        first.into_iter().chain(std::iter::from_fn(later)).any(|event| {
            match event {
                Event::Exited(exited) => code = exited,
                Event::Stop | Event::Order(_) => is_stopped = true,
                Event::AllGone => {}
            }
            matches!(event, Event::AllGone)
        })
    };
    let first = events.recv().ok();
    let mut patience = Duration::from_millis(2);
    if interrupt_first && matches!(first, Some(Event::Stop)) {
        _ = rustix::process::kill_process_group(child, Signal::INT);
        patience = Duration::from_secs(1);
    }
    let mut are_gone = all_gone_within(patience, first);
    if !are_gone {
        signal_all(Signal::TERM);
        let mut patience = Duration::from_millis(500);
        // Bounded, because a process stuck in the kernel cannot be killed.
        for _ in 0..200 {
            are_gone = all_gone_within(patience, None);
            if are_gone {
                break;
            }
            _ = rustix::process::kill_process_group(child, Signal::KILL);
            signal_all(Signal::KILL);
            patience = Duration::from_millis(50);
        }
    }
    (code, are_gone && !is_stopped)
}
