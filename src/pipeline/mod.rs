//! From a goal to delivered code. Each agent's turn in a stage is an ordinary story of one task,
//! so stages get the worker, the gates, the merge queue and the recovery of `saga run`.

pub mod approval;
pub mod brief;
pub mod findings;
pub mod outputs;
mod stages;

pub use stages::{DELIVERY, IMPLEMENTATION, PLANNING, load_settings};

use crate::error::{Error, Result, did_you_mean};
use crate::plan::layout::{self, PIPELINES};
use crate::schema::{self, Config, Pipeline, PipelineStep, Stage, WorktreeSettings};
use crate::store::Project;
use crate::sys::fs;

impl Pipeline {
    pub(crate) fn ids(project: &Project) -> Result<Vec<String>> {
        let files = fs::list(&project.resolve(PIPELINES)?)?.into_iter();
        Ok(files.filter_map(|(name, _)| Some(name.strip_suffix(".json")?.to_owned())).collect())
    }

    pub(crate) fn load(project: &Project, id: &str) -> Result<Self> {
        let ids = Self::ids(project)?;
        if !ids.iter().any(|known| known == id) {
            return Err(Error::new("not-found", format!("there is no pipeline `{id}`"))
                .help("`saga pipeline status` shows what there is")
                .maybe_help(did_you_mean(id, ids.iter().map(String::as_str))));
        }
        let file = layout::pipeline_file(id);
        let bytes = project.read_bytes(&file)?.unwrap_or_default();
        let pipeline: Self = schema::load(&bytes).map_err(|error| error.in_file(&file))?.value;
        if pipeline.id != id {
            let message = format!("the id is `{}`, but the name says `{id}`", pipeline.id);
            return Err(Error::new("id-mismatch", message)
                .in_file(file)
                .help("make them the same"));
        }
        Ok(pipeline)
    }

    pub(crate) fn all(project: &Project) -> Result<Vec<Self>> {
        Self::ids(project)?.iter().map(|id| Self::load(project, id)).collect()
    }

    /// The epic that planning has made: the one of the pipeline's name, else the only new one.
    pub(crate) fn find_epic(&self, project: &Project) -> Result<Option<String>> {
        if self.epic.is_some() || project.has_epic(&self.id) {
            return Ok(Some(self.epic.clone().unwrap_or_else(|| self.id.to_string())));
        }
        let Some(planning) = self.steps.iter().find(|step| step.number() == PLANNING) else {
            return Ok(None);
        };
        let mut epics = project.epic_ids();
        epics.retain(|epic| !planning.other_epics.contains(epic));
        Ok(epics.pop().filter(|_| epics.is_empty()))
    }
}

impl PipelineStep {
    pub(crate) fn number(&self) -> u64 {
        self.stage.get()
    }
}

/// A story's part in a pipeline.
pub struct Part {
    pub pipeline: Pipeline,
    pub stage: Stage,
    /// `None` for a story of the planned epic.
    pub step: Option<PipelineStep>,
}

impl Part {
    pub fn of(project: &Project, story: &str) -> Result<Option<Self>> {
        for pipeline in Pipeline::all(project)? {
            let step = pipeline.steps.iter().find(|step| step.story == story).cloned();
            // An epic that cannot be read is reported with the plan.
            let epic =
                pipeline.epic.as_ref().and_then(|epic| project.find_epic(epic).ok().flatten());
            if step.is_some()
                || epic.is_some_and(|epic| epic.children.iter().any(|child| child.id == story))
            {
                let number = step.as_ref().map_or(IMPLEMENTATION, PipelineStep::number);
                let stage = load_settings(project)?.value.stage(number)?;
                return Ok(Some(Self { pipeline, stage, step }));
            }
        }
        Ok(None)
    }

    pub fn agent(&self) -> String {
        let of_stage = || self.stage.agent_names().into_iter().next().unwrap_or_default();
        self.step.as_ref().map_or_else(of_stage, |step| step.agent.clone())
    }

    /// Lays the stage's own settings over the project's.
    pub fn adjust(&self, config: &mut Config) {
        let (own, project) = (self.stage.worktree.clone().unwrap_or_default(), config.worktree());
        let mut worktree = WorktreeSettings {
            sparse: if own.sparse_checkout.is_empty() {
                project.sparse.clone()
            } else {
                own.sparse_checkout
            },
            sync: own.auto_sync.or(project.sync),
            identity: own.identity.or(project.identity.clone()),
            ..project
        };
        config.conflicts = self.stage.conflicts.clone().or(config.conflicts.take());
        // A stage that only writes documents runs nothing, and could not mend a failing gate.
        if self.step.is_some() {
            config.verify.clear();
            worktree.setup.take_if(|_| self.stage.number() != DELIVERY);
        }
        config.worktree = Some(worktree);
    }
}
