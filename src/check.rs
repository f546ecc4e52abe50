//! What is wrong with the project's files beside its plan.

use crate::agent::{Agent, Catalogue};
use crate::error::Result;
use crate::pipeline::load_settings;
use crate::plan::layout;
use crate::schema::{Pipeline, Problem};
use crate::store::Project;

pub fn problems(project: &Project) -> Result<Vec<Problem>> {
    let Catalogue { agents, mut problems } = Catalogue::of(project)?;
    problems.extend(project.mail().all()?.problems);
    problems.extend(crate::artifact::read_all(&project.here)?.problems);
    problems.extend(of_pipelines(project, &agents)?);
    match project.load_policy() {
        Err(error) => problems.push(Problem::error(&error)),
        Ok(policy) => {
            problems.extend(
                policy.warnings.into_iter().map(|w| Problem::warning(&w.in_file(layout::POLICY))),
            );
            for agent in &agents {
                let Err(error) = agent.check_against(&policy.value) else { continue };
                // A built-in agent that the policy rules out matters only to whoever runs it.
                problems.push(match agent.file {
                    Some(_) => Problem::error(&error),
                    None => Problem::warning(&error.in_file(layout::POLICY)),
                });
            }
        }
    }
    Ok(problems)
}

fn of_pipelines(project: &Project, agents: &[Agent]) -> Result<Vec<Problem>> {
    let broken =
        Pipeline::ids(project)?.into_iter().filter_map(|id| Pipeline::load(project, &id).err());
    let mut problems: Vec<Problem> = broken.map(|error| Problem::error(&error)).collect();
    let settings = match load_settings(project) {
        Ok(settings) => settings,
        Err(error) => return Ok([vec![Problem::error(&error)], problems].concat()),
    };
    problems.extend(
        settings.warnings.into_iter().map(|w| Problem::warning(&w.in_file(layout::PIPELINE))),
    );
    let named = settings.value.stages.iter().flat_map(|stage| &stage.agents);
    for missing in
        named.filter(|named| !agents.iter().any(|agent| *agent.definition.name == named.name))
    {
        // An agent whose file is broken has been reported itself.
        let error =
            Agent::find(project, &missing.name).err().filter(|error| error.file().is_none());
        problems.extend(error.map(|error| Problem::error(&error.in_file(layout::PIPELINE))));
    }
    Ok(problems)
}
