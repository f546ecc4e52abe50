//! A program that answers one request after another, and so need not be started for each.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::Cmd;
use crate::error::{Error, IoContext, Result};

/// A process keeps what it learned at its start, such as settings and the time, so an older one
/// is replaced.
const LIFE: Duration = Duration::from_secs(3);

/// Its processes end when it is dropped, or when saga dies.
#[derive(Default)]
pub struct Dialogue {
    /// One for each thread that has asked at the same moment.
    idle: Mutex<Vec<Partner>>,
}

impl Dialogue {
    /// Sends a request, and has `hear` read the whole answer. The program must read a request to
    /// its end before it answers at any length.
    pub fn ask<T>(
        &self,
        program: impl FnOnce() -> Cmd,
        request: &[u8],
        hear: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T> {
        let mut partner = self.take_idle().map_or_else(|| Partner::start(program()), Ok)?;
        let answer = partner.ask(request, hear).map_err(|cause| partner.failure(cause))?;
        self.idle().push(partner);
        Ok(answer)
    }

    fn take_idle(&self) -> Option<Partner> {
        let mut idle = self.idle();
        // One may have died meanwhile, as of Ctrl-C.
        idle.retain_mut(|partner| {
            partner.started.elapsed() < LIFE && matches!(partner.child.try_wait(), Ok(None))
        });
        idle.pop()
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Partner>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Partner {
    cmd: Cmd,
    child: Child,
    answers: Option<BufReader<ChildStdout>>,
    /// Reads standard error all along, or a full pipe would stop the program.
    complaints: Option<JoinHandle<io::Result<Vec<u8>>>>,
    started: Instant,
}

impl Partner {
    fn start(mut cmd: Cmd) -> Result<Self> {
        cmd.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (sender, started) = mpsc::channel();
        // A program is tied to the thread that starts it, and this one lives as long as it does.
        let start_and_listen = move || {
            let (mut spawned, mut bytes) = (cmd.command.spawn(), Vec::new());
            let pipe = spawned.as_mut().ok().and_then(|child| child.stderr.take());
            _ = sender.send((cmd, spawned));
            pipe.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut bytes)).map(|_| bytes)
        };
        let thread = thread::Builder::new().spawn(start_and_listen);
        let complaints = Some(thread.cannot("start", Path::new("a thread"))?);
        let (cmd, spawned) =
            started.recv().map_err(|_| Error::new("internal", "a thread crashed"))?;
        let mut child = spawned.map_err(|error| cmd.cannot_start(&error))?;
        let answers = child.stdout.take().map(BufReader::new);
        Ok(Self { cmd, child, answers, complaints, started: Instant::now() })
    }

    fn ask<T>(
        &mut self,
        request: &[u8],
        hear: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> io::Result<T> {
        let pipes = self.child.stdin.as_mut().zip(self.answers.as_mut());
        let (requests, answers) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(request)?;
        hear(answers)
    }

    /// Closes both pipes, so that the program ends even in the middle of an answer.
    fn end(&mut self) -> io::Result<std::process::ExitStatus> {
        self.answers = None;
        self.child.wait()
    }

    /// What the program says about its failure; or else `cause`.
    fn failure(&mut self, cause: io::Error) -> Error {
        let status = self.end();
        let stderr = self.complaints.take().and_then(|reader| reader.join().ok()?.ok());
        let program = Path::new(self.cmd.command.get_program());
        let ended =
            status.and_then(|status| if status.success() { Err(cause) } else { Ok(status) });
        match ended.cannot("read the answer of", program) {
            Ok(status) => {
                let (stdout, stderr) = (Vec::new(), stderr.unwrap_or_default());
                self.cmd.failure(&Output { status, stdout, stderr })
            }
            Err(error) => error,
        }
    }
}

impl Drop for Partner {
    fn drop(&mut self) {
        // Its answers have been heard, so how it ends changes nothing.
        _ = self.end();
    }
}

/// The next line, without its line break. An answer that is cut short is an error.
pub fn hear_line(answer: &mut dyn BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    answer.read_until(b'\n', &mut line)?;
    line.pop_if(|last| *last == b'\n').ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok(String::from_utf8_lossy(&line).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(dialogue: &Dialogue, request: &str) -> Result<String> {
        let program =
            || Cmd::shell(r#"while read -r line; do eval "$line"; done"#).tied_to_caller();
        dialogue.ask(program, format!("{request}\n").as_bytes(), hear_line)
    }

    #[test]
    fn one_process_answers_until_it_dies_and_then_another() {
        let dialogue = Dialogue::default();
        let first = ask(&dialogue, "echo $$").unwrap();
        assert_eq!(ask(&dialogue, "echo $$; exit").unwrap(), first);
        dialogue.idle()[0].child.wait().unwrap();
        assert_ne!(ask(&dialogue, "echo $$").unwrap(), first);
    }

    #[test]
    fn a_process_outlives_the_thread_that_asked_first() {
        let dialogue = Dialogue::default();
        let first = thread::scope(|scope| scope.spawn(|| ask(&dialogue, "echo $$")).join());
        assert_eq!(ask(&dialogue, "sleep 0.05; echo $$").unwrap(), first.unwrap().unwrap());
    }

    #[test]
    fn a_failure_is_told_in_the_programs_words() {
        let error = ask(&Dialogue::default(), "printf half; echo broken >&2; exit 3").unwrap_err();
        assert!(error.message().ends_with("failed: broken"), "{error}");
    }

    #[test]
    fn many_warnings_do_not_stop_the_program() {
        let answer = ask(&Dialogue::default(), "head -c 200000 /dev/zero >&2; echo done");
        assert_eq!(answer.unwrap(), "done");
    }
}
