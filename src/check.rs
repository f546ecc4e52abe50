//! What is wrong with the project's files beside its plan.

use crate::agent::Catalogue;
use crate::error::Result;
use crate::plan::layout;
use crate::schema::Problem;
use crate::store::Project;

pub fn problems(project: &Project) -> Result<Vec<Problem>> {
    let Catalogue { agents, mut problems } = Catalogue::of(project)?;
    problems.extend(project.mail().all()?.problems);
    problems.extend(crate::artifact::read_all(&project.here)?.problems);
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
