//! Holds a tool call to the caller's mode, to a worker's scope, and to what only a person may do.

use std::path::{Path, PathBuf};

use crate::claude::hook::{Answer, Event};
use crate::error::Result;
use crate::git::Checkout;
use crate::ops::Context;
use crate::plan::layout;
use crate::policy::{
    Mode, Place, Policy, SagaCall, Use, is_claude_settings, shell, worker_may_write,
};
use crate::sys;

struct Judge<'a> {
    context: &'a Context<'a>,
    event: &'a Event,
    policy: Policy,
    mode: Option<Mode>,
    /// The story, if the caller is its worker.
    story: Option<String>,
    cwd: PathBuf,
    /// What the person must agree to.
    question: Option<String>,
}

/// `Err` inside is a refusal.
type Ruling = Result<Result<(), String>>;

pub fn judge(context: &Context, event: &Event) -> Result<Answer> {
    let policy = context.project.policy()?;
    let mode = context.mode_name()?.map(|name| policy.mode(&name)).transpose()?;
    let cwd = event.cwd.clone().unwrap_or_else(|| context.project.here.clone());
    let mut judge = Judge {
        context,
        event,
        policy,
        mode,
        story: sys::env("SAGA_STORY_ID"),
        cwd,
        question: None,
    };
    let mut ruling = match (event.command()?, event.written_file()?) {
        (Some(command), _) => judge.shell(command)?,
        (_, Some(file)) => judge.file(Path::new(file))?,
        _ => judge.by_mode(&Use::Other),
    };
    if ruling.is_ok() {
        ruling = judge.within_rate_limits()?;
    }
    Ok(match (ruling, judge.question) {
        (Err(reason), _) => Answer::Refuse(reason),
        // Nobody is there to ask, and saga's own commands refuse an agent what it may not do.
        (Ok(()), Some(question)) if !context.declared_agent => Answer::Ask(question),
        (Ok(()), _) => Answer::Silent,
    })
}

impl Judge<'_> {
    fn by_mode(&self, usage: &Use) -> Result<(), String> {
        if self.story.is_some() && self.event.tool_name == "EnterWorktree" {
            return Err("A worker stays in its own worktree.".to_owned());
        }
        self.mode.as_ref().map_or(Ok(()), |mode| mode.permits(&self.event.tool_name, usage))
    }

    fn file(&mut self, path: &Path) -> Ruling {
        let place = self.context.project.place_of(&self.cwd, path);
        let by_mode = match &place {
            // Every worker is asked to keep its journal.
            Place::Checkout(Some(story), path)
                if self.story.as_ref() == Some(story)
                    && path == Path::new(&layout::journal_file(story)) =>
            {
                Ok(())
            }
            Place::Checkout(_, path) | Place::Outside(path) => self.by_mode(&Use::Write(path)),
            Place::GitDir => self.by_mode(&Use::Write(Path::new(".git"))),
        };
        let is_plan =
            matches!(&place, Place::Checkout(_, path) if path.starts_with(layout::STORIES));
        if is_plan
            && self.mode.as_ref().is_some_and(|mode| !mode.runs_commands())
            && self.event.tool_input.to_string().contains("verify")
        {
            self.question =
                Some("This may set a gate, which saga will run as a command.".to_owned());
        }
        Ok(by_mode.and(self.in_scope(&place)?))
    }

    fn shell(&mut self, command: &str) -> Ruling {
        let is_unrestricted =
            self.mode.is_none() && self.story.is_none() && !self.policy.require_branch;
        if is_unrestricted && !command.contains("saga") {
            return Ok(Ok(()));
        }
        let by_mode = self.by_mode(&Use::Shell(command));
        // What the mode lets through unparsed, saga's commands and the check of the diff still hold.
        let Ok(survey) = shell::survey(command) else { return Ok(by_mode) };
        for call in SagaCall::among(&survey.commands) {
            let sets_gate = call == SagaCall::Plans { gate: true };
            let changes_gate = survey
                .commands
                .iter()
                .any(|words| words.iter().any(|word| word == "edit" || word == "rm"));
            match call {
                SagaCall::SwitchesMode => {
                    return Ok(Err("Only a person can switch the mode. Ask them to.".to_owned()));
                }
                SagaCall::ForPerson => {
                    self.question =
                        Some("Only you may decide this; saga will take it as your word.".to_owned())
                }
                _ if sets_gate
                    && (changes_gate
                        || self.mode.as_ref().is_some_and(|mode| !mode.runs_commands())) =>
                {
                    self.question = Some(
                        "This sets or removes a gate, which saga runs as a command.".to_owned(),
                    );
                }
                _ => {}
            }
        }
        if by_mode.is_err() {
            return Ok(by_mode);
        }
        for path in &survey.writes {
            let place = self.context.project.place_of(&self.cwd, path);
            let ruling = match &place {
                Place::Outside(path) if is_scratch(path) => Ok(()),
                Place::Checkout(_, path) if !self.may_change(path) => self.by_mode_for_file(path),
                place => self.in_scope(place)?,
            };
            if ruling.is_err() {
                return Ok(ruling);
            }
        }
        Ok(Ok(()))
    }

    fn may_change(&self, path: &Path) -> bool {
        path.ends_with("journal.md") || self.mode.as_ref().is_none_or(|mode| mode.may_write(path))
    }

    /// A shell that may run anything still may not write what Write may not.
    fn by_mode_for_file(&self, path: &Path) -> Result<(), String> {
        self.mode.as_ref().map_or(Ok(()), |mode| mode.permits("Write", &Use::Write(path)))
    }

    fn in_scope(&mut self, place: &Place) -> Ruling {
        if let Some(story) = &self.story {
            return Ok(worker_may_write(story, place));
        }
        let is_switch =
            |path: &Path| path == Path::new(layout::POLICY) || path.starts_with(layout::AGENTS);
        match place {
            Place::GitDir if self.mode.is_some() => {
                return Ok(Err(
                    "The git directory holds the mode, which only a person can change.".to_owned(),
                ));
            }
            Place::Checkout(_, path)
                if self.mode.is_some() && (is_switch(path) || is_claude_settings(path)) =>
            {
                return Ok(Err(format!(
                    "{} decides what agents may do, so only a person changes it.",
                    path.display()
                )));
            }
            Place::Checkout(_, path)
                if self.mode.is_some() && path == Path::new(layout::CONFIG) =>
            {
                self.question = Some("These settings hold the project's gates.".to_owned());
            }
            Place::Checkout(story, path)
                if self.policy.require_branch && !path.starts_with(layout::SAGA) =>
            {
                return self.on_story_branch(story.as_deref());
            }
            _ => {}
        }
        Ok(Ok(()))
    }

    fn on_story_branch(&self, worktree: Option<&str>) -> Ruling {
        let project = &self.context.project;
        let dir = worktree
            .map_or(project.here.clone(), |story| project.root.join(layout::worktree_dir(story)));
        let branch = Checkout::at(&dir).map_or(Ok(None), |checkout| checkout.branch())?;
        let story = branch.as_deref().and_then(|branch| branch.strip_prefix("story/"));
        Ok(match story.is_some_and(|story| project.has_story(story)) {
            true => Ok(()),
            false => Err("Edits need a story's branch here. Run `saga worktree add STORY`, and work in that folder.".to_owned()),
        })
    }

    fn within_rate_limits(&self) -> Ruling {
        let Some(mode) = &self.mode else { return Ok(Ok(())) };
        let tool = &self.event.tool_name;
        let limits = mode
            .rate_limits(tool)
            .map(|(rule, count, time)| (format!("{} {rule}", mode.name), count, time));
        let limits: Vec<_> = limits.collect();
        Ok(self.context.project.state.use_up(&limits)?.map_or(Ok(()), |(position, wait)| {
            let (count, seconds) = (limits[position].1, wait.as_secs() + 1);
            Err(format!("In {} mode, {tool} has reached its rate limit of {count}. It has room again in {seconds} s.", mode.name))
        }))
    }
}

/// Commands need temporary files.
fn is_scratch(path: &Path) -> bool {
    let temp = std::env::temp_dir();
    ["/tmp", "/private/tmp", "/var/tmp", "/dev"].iter().any(|dir| path.starts_with(dir))
        || path.starts_with(temp.canonicalize().unwrap_or(temp))
}
