//! Tasks without their long texts.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, LazyLock, OnceLock};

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

/// How many of a story's tasks are in each state.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tally {
    pub pending: u64,
    pub in_progress: u64,
    pub done: u64,
    /// Of those that are done.
    pub unverified: u64,
}

/// A story's tasks. Copies of a plan share them, until one changes them.
#[derive(Clone, Default)]
pub struct Tasks {
    tally: OnceLock<Tally>,
    /// Stands in for `own` until the first change.
    deferred: Option<Arc<Deferred>>,
    own: Option<Arc<TaskList>>,
}

type Deferred = LazyLock<TaskList, Box<dyn FnOnce() -> TaskList + Send>>;

#[derive(Clone, Default)]
struct TaskList {
    list: Vec<TaskOutline>,
    /// The positions in `list`, sorted by id.
    by_id: Vec<usize>,
}

impl TaskList {
    fn of(list: Vec<TaskOutline>) -> Self {
        let mut by_id: Vec<usize> = (0..list.len()).collect();
        by_id.sort_unstable_by_key(|position| &list[*position].id);
        Self { list, by_id }
    }
}

impl Tasks {
    /// From tasks that are in dependency order already.
    pub fn in_order(list: Vec<TaskOutline>) -> Self {
        Self { own: Some(Arc::new(TaskList::of(list))), ..Self::default() }
    }

    /// Like `in_order`, for tasks that may never be looked at: of most stories, the tally is enough.
    pub fn deferred(
        tally: Tally,
        list: impl FnOnce() -> Vec<TaskOutline> + Send + 'static,
    ) -> Self {
        let deferred = Deferred::new(Box::new(|| TaskList::of(list())));
        Self { tally: tally.into(), deferred: Some(Arc::new(deferred)), own: None }
    }

    pub fn tally(&self) -> Tally {
        let count = |is: fn(&TaskOutline) -> bool| self.iter().filter(|t| is(t)).count() as u64;
        *self.tally.get_or_init(|| Tally {
            pending: count(|task| task.status == TaskStatus::Pending),
            in_progress: count(|task| task.status == TaskStatus::InProgress),
            done: count(TaskOutline::is_complete),
            unverified: count(TaskOutline::is_unverified),
        })
    }

    pub(super) fn position(&self, id: &str) -> Option<usize> {
        let TaskList { list, by_id } = self.loaded();
        let id_at = |position: &usize| list.get(*position).map(|task| task.id.as_str());
        Some(by_id[by_id.binary_search_by_key(&Some(id), id_at).ok()?])
    }

    fn loaded(&self) -> &TaskList {
        static NONE: TaskList = TaskList { list: Vec::new(), by_id: Vec::new() };
        self.own.as_deref().or_else(|| self.deferred.as_deref().map(Deref::deref)).unwrap_or(&NONE)
    }
}

impl Deref for Tasks {
    type Target = Vec<TaskOutline>;

    fn deref(&self) -> &Self::Target {
        &self.loaded().list
    }
}

impl DerefMut for Tasks {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.tally.take();
        if let Some(deferred) = self.deferred.take() {
            self.own = Some(Arc::new(TaskList::clone(&deferred)));
        }
        &mut Arc::make_mut(self.own.get_or_insert_default()).list
    }
}

impl PartialEq for Tasks {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}

impl<'a> IntoIterator for &'a Tasks {
    type Item = &'a TaskOutline;
    type IntoIter = std::slice::Iter<'a, TaskOutline>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
