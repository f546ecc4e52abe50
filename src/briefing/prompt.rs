//! A worker's prompt.

use super::code_block;
use crate::plan::layout;
use crate::schema::{Checkpoint, Failure, Task};
use crate::store::Definitions;

/// What one agent process is started for.
#[derive(Clone, Copy)]
pub enum Job<'a> {
    /// This task alone; exit 0 claims it.
    Task(&'a Task),
    /// The native task list, beginning with this task.
    List(&'a Task),
    /// Every task is complete, but the story fails a gate.
    Repair,
}

pub struct Prompt<'a> {
    pub definitions: &'a Definitions,
    pub job: Job<'a>,
    /// Who the agent is, and how it works.
    pub role: &'a str,
    /// The documents of a pipeline's earlier stages.
    pub earlier: Option<&'a str>,
    /// The story's resolved checkpoints, oldest first.
    pub answers: &'a [Checkpoint],
    /// The story's state digest.
    pub digest: &'a str,
    /// Mail that has just been delivered, as text.
    pub mail: Option<&'a str>,
    pub failure: Option<&'a Failure>,
}

impl Prompt<'_> {
    pub fn text(&self) -> String {
        let story = &self.definitions.story;
        let mut parts = vec![
            self.role.to_owned(),
            "You are carrying out part of a plan, alone and without memory of earlier work. \
             All that is known stands below, or in the files of this git worktree."
                .to_owned(),
            format!("# Story `{}`: {}\n\n{}", story.id, story.title, story.description),
        ];
        for (label, text) in [
            ("Guidance", &story.guidance),
            ("Done when", &story.done_when),
            ("Avoid", &story.avoid),
        ] {
            parts.extend(text.as_ref().map(|text| format!("**{label}:**\n{text}")));
        }
        parts.extend(self.earlier.map(str::to_owned));
        parts.push(self.digest.to_owned());
        parts.extend(self.long_answers());
        parts.push(self.job());
        parts.extend(self.failure.map(|failure| {
            let output = Some(&failure.output).filter(|output| !output.is_empty());
            let output = output.map(|output| code_block(output)).unwrap_or_default();
            format!(
                "# The last attempt failed\n\n{}. Its changes are still here, unless it says \
                 otherwise below; find the cause before you change more.\n\n{output}",
                failure.summary
            )
        }));
        parts.extend(self.mail.map(|mail| format!("# New mail\n\n{mail}")));
        parts.push(self.rules());
        parts.iter().map(|part| part.trim()).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    /// The digest has only the beginning of a long answer.
    fn long_answers(&self) -> Option<String> {
        let verdicts = self.answers.iter().filter_map(|old| Some((old, old.verdict()?)));
        let long = verdicts.filter(|(_, verdict)| verdict.len() > 400 || verdict.contains('\n'));
        let texts: Vec<String> =
            long.map(|(old, verdict)| format!("**{}**\n\n{verdict}", old.question)).collect();
        let recent = &texts[texts.len().saturating_sub(5)..];
        (!recent.is_empty()).then(|| format!("# Answers in full\n\n{}", recent.join("\n\n")))
    }

    fn job(&self) -> String {
        match self.job {
            Job::Task(task) => format!(
                "# Your task: `{}`: {}\n\n{}\n\nDo this task and no other. Exit with 0 when it is \
                 done, and with another code if you could not do it.",
                task.id,
                task.subject,
                task.briefing()
            ),
            Job::List(first) => format!(
                "# Your job\n\nThe tasks are in your task list. Call TaskList, then take them one \
                 at a time, lowest id first, beginning with \"{}\":\n\n\
                 1. Read the task with TaskGet. Its description holds its guidance and its gate.\n\
                 2. Set it to `in_progress` with TaskUpdate, and do the work.\n\
                 3. Set it to `completed`. This runs its gate. If that is refused, mend the cause \
                 and try again.",
                first.subject
            ),
            Job::Repair => "# Your job\n\nEvery task is complete, but the story as a whole is not \
                 accepted, as the next section says. Other work may have landed meanwhile. Repair \
                 it so that both this story and that work hold, and then exit."
                .to_owned(),
        }
    }

    fn rules(&self) -> String {
        let Definitions { story, config, .. } = self.definitions;
        let mut rules = vec![
            "Work only in this folder. Do not commit, switch branches or push: saga runs the \
             gate and commits what passed."
                .to_owned(),
            "Do not weaken a test or a gate to make it pass.".to_owned(),
            format!(
                "Add what the next agent must know (decisions, traps) to the end of {}. Change \
                 nothing else in .saga/ but artifacts.",
                layout::journal_file(&story.id)
            ),
            format!(
                "If you need a person's decision, check or action, do not guess. Run `saga checkpoint \
                 open --on {}/TASK --type decision|human-verify|human-action --question \"...\" \
                 [--option X]...` and then stop. Your work is kept, and the next agent gets the answer.",
                story.id
            ),
        ];
        if !config.protect.is_empty() {
            let paths = config.protect.join(", ");
            rules.push(format!("A change to these paths stops the story for a person: {paths}"));
        }
        rules.extend(config.gates().map(|gate| format!("The finished story must pass: {gate}")));
        format!("# Rules\n\n- {}", rules.join("\n- "))
    }
}
