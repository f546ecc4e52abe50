//! `saga search`.

use super::Context;
use crate::error::Result;
use crate::index::{self, Answer, Filter, Query, Ranking};
use crate::schema::{SearchReply, SearchRequest};

const DEFAULT_LIMIT: u64 = 10;

pub fn search(context: &Context, request: SearchRequest) -> Result<SearchReply> {
    let project = &context.project;
    let story = request.story.map(|story| project.target_story(&story)).transpose()?;
    let filter = Filter { kinds: &request.kinds, story: story.as_ref().map(|id| id.as_str()) };
    let query = Query::parse(&request.query);
    let start = request.offset.unwrap_or(0) as usize;
    let end = match request.limit.unwrap_or(DEFAULT_LIMIT) {
        0 => usize::MAX,
        limit => start.saturating_add(limit as usize),
    };

    let Answer { value: (documents, total, suggestion), indexed, problems } =
        index::consult(project, |index| {
            let Ranking { best, total } = index.rank(&query, &filter, end)?;
            let page = best.get(start..end.min(best.len())).unwrap_or_default();
            let suggestion = if total == 0 { index.respell(&request.query)? } else { None };
            Ok((index.documents(page)?, total, suggestion))
        })?;
    Ok(SearchReply {
        hits: documents.into_iter().map(|document| document.hit(&query)).collect(),
        more: total.saturating_sub(end) as u64,
        suggestion,
        indexed,
        problems,
    })
}
