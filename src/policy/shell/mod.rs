//! What a shell command would do, decided by parsing it as bash.

mod expansion;
mod options;
mod programs;
mod syntax;
mod variables;
mod walk;
mod word;
mod wrappers;
mod writes;

#[cfg(test)]
mod tests;

use std::path::PathBuf;

use walk::Walk;

/// What a command evidently does. Best effort: a script or a build can write anything.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Survey {
    /// Every simple command found anywhere, wrappers and what they wrap alike, as words after
    /// quote removal. A word that is not literal is kept as written.
    pub commands: Vec<Vec<String>>,
    /// Literal paths that it writes, removes or moves, joined onto any literal `cd` before them.
    pub writes: Vec<PathBuf>,
}

/// Ok if the command can be shown to change nothing; else a reason that a model can act on.
///
/// `saga_may` decides for calls of `saga`, given the arguments after the program's name.
pub fn check_read_only(command: &str, saga_may: &dyn Fn(&[String]) -> bool) -> Result<(), String> {
    let walk = Walk::over(command)?;
    if let Some(reason) = walk.objection {
        return Err(reason);
    }
    walk.calls
        .iter()
        .filter(|call| !call.wraps)
        .try_for_each(|call| programs::check(&call.words, saga_may))
}

/// Best effort, for modes that allow the shell. Err if it does not parse.
pub fn survey(command: &str) -> Result<Survey, String> {
    let walk = Walk::over(command)?;
    let commands = walk.calls.iter().map(|call| word::texts(&call.words)).collect();
    Ok(Survey { commands, writes: walk.writes })
}
