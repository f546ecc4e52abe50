//! Whole epics: the scheduler, the merge queue, worktrees, sessions and crashes.
