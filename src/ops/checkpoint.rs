//! `saga checkpoint`.

use super::Context;
use crate::error::Result;
use crate::run::carry_out_answer;
use crate::schema::{
    CheckpointListReply, CheckpointListRequest, CheckpointReply, CheckpointResolveRequest,
    Resolution,
};
use crate::sys;

pub fn list(context: &Context, request: CheckpointListRequest) -> Result<CheckpointListReply> {
    let state = &context.project.state;
    let mut checkpoints = if request.all { state.answered_checkpoints()? } else { Vec::new() };
    checkpoints.extend(state.open_checkpoints()?);
    checkpoints.sort_by_key(|checkpoint| checkpoint.opened);
    Ok(CheckpointListReply { checkpoints })
}

pub fn resolve(context: &Context, request: CheckpointResolveRequest) -> Result<CheckpointReply> {
    context.require_person("resolve a checkpoint")?;
    let project = &context.project;
    let (by, at) = (context.name.clone(), sys::now());
    let resolution = Resolution { by, at, answer: request.answer, rejected: request.reject };
    let checkpoint = project
        .state
        .answer(&request.id, resolution, |checkpoint| carry_out_answer(project, checkpoint))?;
    Ok(CheckpointReply { checkpoint })
}
