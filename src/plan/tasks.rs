//! Tasks without their long texts.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::schema::{Claim, Task, TaskStatus};

#[derive(Debug, Clone, PartialEq)]
pub struct TaskOutline {
    pub id: String,
    pub subject: String,
    pub status: TaskStatus,
    pub blocked_by: Vec<String>,
    pub verify: Option<String>,
    pub claim: Option<Box<Claim>>,
}

impl TaskOutline {
    pub fn of(task: &Task) -> Self {
        Self {
            id: task.id.to_string(),
            subject: task.subject.clone(),
            status: task.status,
            blocked_by: task.blocked_by.iter().map(ToString::to_string).collect(),
            verify: task.gate().map(str::to_owned),
            claim: None,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.status == TaskStatus::Completed
    }

    pub fn is_unverified(&self) -> bool {
        self.is_complete() && self.verify.is_none()
    }
}

impl Task {
    /// A blank `verify` would pass anything, so it is no gate.
    pub(crate) fn gate(&self) -> Option<&str> {
        self.verify.as_deref().filter(|command| !command.trim().is_empty())
    }
}

/// A story's tasks. Copies of a plan share them, until one changes them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tasks(Arc<TaskList>);

#[derive(Debug, Clone, Default, PartialEq)]
struct TaskList {
    list: Vec<TaskOutline>,
    /// The positions in `list`, sorted by id.
    by_id: Vec<usize>,
}

impl Tasks {
    /// From tasks that are in dependency order already.
    pub fn in_order(list: Vec<TaskOutline>) -> Self {
        let mut by_id: Vec<usize> = (0..list.len()).collect();
        by_id.sort_unstable_by_key(|position| &list[*position].id);
        Self(Arc::new(TaskList { list, by_id }))
    }

    pub(super) fn position(&self, id: &str) -> Option<usize> {
        let id_at = |position: &usize| self.get(*position).map(|task| task.id.as_str());
        let found = self.0.by_id.binary_search_by_key(&Some(id), id_at).ok()?;
        Some(self.0.by_id[found])
    }
}

impl Deref for Tasks {
    type Target = Vec<TaskOutline>;

    fn deref(&self) -> &Self::Target {
        &self.0.list
    }
}

impl DerefMut for Tasks {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut Arc::make_mut(&mut self.0).list
    }
}

impl<'a> IntoIterator for &'a Tasks {
    type Item = &'a TaskOutline;
    type IntoIter = std::slice::Iter<'a, TaskOutline>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
