//! `saga graph`.

use super::Context;
use super::look::scope_of;
use crate::error::Result;
use crate::plan::{Target, layout};
use crate::schema::{GraphFormat, GraphReply, GraphRequest, GraphView};

pub fn graph(context: &Context, request: GraphRequest) -> Result<GraphReply> {
    let project = &context.project;
    let target = request.ref_.map(|reference| project.target(&reference)).transpose()?;
    let plan = project.plan(scope_of(target.as_ref()))?;
    let (graphs, paths): (Vec<GraphView>, Vec<String>) = match &target {
        None => {
            let epics = plan.epics.iter().map(|epic| plan.epic_graph(epic));
            (epics.chain(plan.graph_outside_epics()).collect(), vec![layout::SAGA.to_owned()])
        }
        Some(Target::Epic(id)) => {
            // An epic that cannot be read is in no plan, and this says why.
            project.epic(id)?;
            let epic = plan.epic(id).ok_or_else(|| project.no_epic(id))?;
            let stories = plan.stories_of(epic).map(|story| layout::story_dir(&story.id));
            (vec![plan.epic_graph(epic)], stories.chain([layout::epic_file(id)]).collect())
        }
        Some(Target::Story(id) | Target::Task(id, _)) => {
            let story = plan.story(id).ok_or_else(|| project.no_story(id))?;
            (vec![plan.story_graph(story)], vec![layout::story_dir(id)])
        }
    };
    let source = match request.format {
        None | Some(GraphFormat::Text) => None,
        Some(GraphFormat::Mermaid) => Some(GraphView::mermaid(&graphs)),
        Some(GraphFormat::Dot) => Some(GraphView::dot(&graphs)),
    };
    let problems = paths.iter().flat_map(|path| plan.problems_in(path)).cloned().collect();
    Ok(GraphReply { graphs, source, problems })
}
