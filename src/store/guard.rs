//! Notices gates, settings and statuses that change in the main checkout while agents run.
//!
//! An agent can write any file, and saga cannot tell its edit from a person's. So what was there
//! before is remembered, saga's own commands keep that memory in step, and the rest is suspect.

use std::collections::BTreeMap;

use super::files::parse;
use super::{Definitions, Scope, Store};
use crate::error::Result;
use crate::plan::layout;
use crate::schema::{Guard, Task, TaskStatus};
use crate::sys::{Lock, fs};

const KEY: &str = "guard";
/// Begins the key of a copy of the guard without its gates. The guard's stamp follows.
const EXCERPT: &str = "settings-";
/// Fewer are read as fast as an excerpt.
const MANY_GATES: usize = 100;
/// Follows `story/task` in the key of what a task is spared of the proof.
pub const TERMS: &str = " terms";
const WATCHERS: &str = "watchers";
const SETTINGS: &[&str] = &[layout::CONFIG, layout::POLICY, layout::PIPELINE];

type Values = BTreeMap<String, String>;

/// A gate or a settings file that is not as approved. Empty text stands for none.
#[derive(Debug)]
pub struct Difference {
    /// `story/task`, or the path of a settings file.
    pub key: String,
    pub approved: String,
    pub found: String,
}

/// Held by a run for as long as it may start agents.
pub struct Watch {
    _lock: Lock,
}

pub fn is_settings(key: &str) -> bool {
    key.starts_with(layout::SAGA)
}

impl Store {
    /// Begins to watch. What another run, alive or dead, remembered stays as it is.
    pub fn watch(&self) -> Result<Watch> {
        let _edit = self.edit()?;
        let watch = Watch { _lock: Lock::shared(&self.state.lock_path(WATCHERS))? };
        let old: Option<Guard> = self.state.get(KEY)?;
        if old.as_ref().is_some_and(|old| old.only.is_empty()) {
            return Ok(watch);
        }
        let mut values = self.current_values()?;
        for (old, key) in old.iter().flat_map(|old| old.only.iter().map(move |key| (old, key))) {
            set(&mut values, key, old.values.get(key).map(String::as_str));
        }
        let completed = self.uncommitted_completions(layout::STORIES)?;
        let completed = completed.iter().map(|(story, task)| layout::task_file(story, &task.id));
        self.state.put(KEY, &Guard { values, only: Vec::new(), completed: completed.collect() })?;
        Ok(watch)
    }

    /// Ends a watch. After the last one, only what has changed stays suspect.
    pub fn unwatch(&self, watch: Watch) -> Result<()> {
        let _edit = self.edit()?;
        drop(watch);
        let (Some(_alone), Some(guard)) = (self.state.try_lock(WATCHERS)?, self.state.get(KEY)?)
        else {
            return Ok(());
        };
        self.remove_excerpts()?;
        let changed = differences(&guard, &self.current_values()?, |_| true);
        if changed.is_empty() {
            return self.state.delete::<Guard>(KEY);
        }
        let only = changed.iter().map(|change| change.key.clone()).collect();
        let values = changed.into_iter().map(|change| (change.key, change.approved)).collect();
        self.state.put(KEY, &Guard { values, only, completed: Vec::new() })
    }

    /// The changes to the settings, and to these very definitions, that no person has seen.
    pub(super) fn unapproved(&self, definitions: &Definitions) -> Result<Vec<Difference>> {
        let Some(guard) = self.state.get::<Guard>(KEY)? else { return Ok(Vec::new()) };
        let story = definitions.story.id.as_str();
        let mut found = self.settings_values()?;
        for task in &definitions.tasks {
            set_task(&mut found, &gate_key(story, &task.id), Some(task));
        }
        let concerns = |key: &str| is_settings(key) || key.split('/').next() == Some(story);
        Ok(differences(&guard, &found, concerns))
    }

    /// A settings file's text; or if that has changed unseen, its text before.
    pub fn approved_text(&self, file: &str) -> Result<Option<String>> {
        let watches =
            |guard: &Guard| guard.only.is_empty() || guard.only.iter().any(|key| key == file);
        match self.guard_of_settings()?.filter(watches) {
            Some(mut guard) => Ok(guard.values.remove(file).filter(|text| !text.is_empty())),
            None => self.read_text(file),
        }
    }

    /// The guard without its gates. A large plan has thousands, and the hook asks before every
    /// tool call, so the excerpt is kept. One that cannot be read or written is the same as none.
    fn guard_of_settings(&self) -> Result<Option<Guard>> {
        let key = self.state.stamp::<Guard>(KEY).map(|stamp| format!("{EXCERPT}{stamp:016x}"));
        if let Some(excerpt) = key.as_ref().and_then(|key| self.state.get(key).ok()?) {
            return Ok(Some(excerpt));
        }
        let Some(mut guard) = self.state.get::<Guard>(KEY)? else { return Ok(None) };
        let is_large = guard.values.len() + guard.completed.len() > MANY_GATES;
        guard.values.retain(|key, _| is_settings(key));
        guard.completed.clear();
        if let Some(key) = key.filter(|_| is_large) {
            _ = self.remove_excerpts().and_then(|()| self.state.put(&key, &guard));
        }
        Ok(Some(guard))
    }

    fn remove_excerpts(&self) -> Result<()> {
        let keys = self.state.keys::<Guard>()?;
        let mut excerpts = keys.iter().filter(|key| key.starts_with(EXCERPT));
        excerpts.try_for_each(|key| self.state.delete::<Guard>(key))
    }

    /// Whether the task has a gate that a person stands behind, whatever its file says by now.
    pub fn has_gate(&self, story: &str, task: &Task) -> Result<bool> {
        let key = gate_key(story, &task.id);
        let guard = self
            .state
            .get::<Guard>(KEY)?
            .filter(|guard| guard.only.is_empty() || guard.only.contains(&key));
        Ok(guard.map_or(task.gate().is_some(), |guard| {
            guard.values.get(&key).is_some_and(|gate| !gate.is_empty())
        }))
    }

    /// Those of the files that hold a change which no person has seen.
    pub fn suspect_files(&self, files: &[String]) -> Result<Vec<String>> {
        let guard = if files.is_empty() { None } else { self.state.get::<Guard>(KEY)? };
        let Some(guard) = guard else { return Ok(Vec::new()) };
        let mut found = self.settings_values()?;
        let mut keys = BTreeMap::new();
        for file in files {
            let Some((story, id)) = layout::task_of(file) else {
                keys.insert(file.clone(), file);
                continue;
            };
            // A file that cannot be read has lost its gate, as far as anybody can tell.
            let task = self.find_task(story, id).ok().flatten();
            set_task(&mut found, &gate_key(story, id), task.as_ref());
            keys.extend([gate_key(story, id), gate_key(story, id) + TERMS].map(|key| (key, file)));
        }
        let changed = differences(&guard, &found, |key| keys.contains_key(key));
        Ok(changed.iter().filter_map(|change| Some((*keys.get(&change.key)?).clone())).collect())
    }

    /// A person has seen these values, and wants them.
    pub fn approve(&self, values: &Values) -> Result<()> {
        let gates = values.iter().map(|(key, value)| (key.clone(), Some(value.clone())));
        Approvals { gates: gates.collect(), ..Approvals::default() }.record(self)
    }

    /// Puts back what was approved before these keys changed.
    pub fn restore_approved<'a>(&self, keys: impl Iterator<Item = &'a String>) -> Result<()> {
        let mut edit = self.edit()?;
        let Some(guard) = self.state.get::<Guard>(KEY)? else { return Ok(()) };
        let keys: Vec<_> =
            keys.filter(|key| guard.only.is_empty() || guard.only.contains(key)).collect();
        let approved_value =
            |key: &str| guard.values.get(key).filter(|text| !text.is_empty()).cloned();
        for &key in &keys {
            match (key.split_once('/').filter(|_| !is_settings(key)), approved_value(key)) {
                (None, Some(text)) => edit.put_text(key.clone(), text)?,
                (None, None) => edit.remove(key.clone()),
                (Some((story, id)), _) => {
                    let id = id.trim_end_matches(TERMS);
                    let task = match self.find_task(story, id)? {
                        Some(task) => Some(task),
                        None => self.committed_tasks(&[(story, id)])?.pop().flatten(),
                    };
                    let Some(mut task) = task else { continue };
                    // Both at once, since the second change would start from the file again.
                    let (gate, terms) = (gate_key(story, id), gate_key(story, id) + TERMS);
                    if keys.contains(&&gate) {
                        task.verify = approved_value(&gate);
                    }
                    if keys.contains(&&terms) {
                        task = task.with_terms(approved_value(&terms).as_deref());
                    }
                    edit.put_task(story, &task)?;
                }
            }
        }
        edit.commit().map(drop)
    }

    /// Takes back each `completed` below `dir` that was written while agents ran, but not by saga.
    /// Returns the stories and tasks.
    pub fn undo_unbacked_completions(&self, dir: &str) -> Result<Vec<(String, Task)>> {
        let mut edit = self.edit()?;
        let unbacked = self.unbacked_completions(dir)?;
        for (story, task) in &unbacked {
            edit.put_task(story, &Task { status: TaskStatus::Pending, ..task.clone() })?;
        }
        edit.commit()?;
        Ok(unbacked)
    }

    pub(super) fn unbacked_completions(&self, dir: &str) -> Result<Vec<(String, Task)>> {
        let guard = self.state.get::<Guard>(KEY)?.filter(|guard| guard.only.is_empty());
        // A landing that was cut short has written statuses that are not committed yet.
        let Some(guard) = guard.filter(|_| !self.repo().is_ok_and(|repo| repo.is_moving_files()))
        else {
            return Ok(Vec::new());
        };
        let mut found = self.uncommitted_completions(dir)?;
        found
            .retain(|(story, task)| !guard.completed.contains(&layout::task_file(story, &task.id)));
        Ok(found)
    }

    /// The tasks that are complete on disk, and open in the main checkout's last commit.
    pub fn uncommitted_completions(&self, dir: &str) -> Result<Vec<(String, Task)>> {
        let dirt = self.repo()?.main.dirt_in(dir)?;
        let names = dirt.iter().filter_map(|dirt| layout::task_of(dirt.path.to_str()?));
        let names: Vec<(&str, &str)> = names.collect();
        let mut found = Vec::new();
        for ((story, id), committed) in names.iter().zip(self.committed_tasks(&names)?) {
            // A file that cannot be read completes nothing, and is reported with the plan.
            if committed.is_some_and(|task| task.status != TaskStatus::Completed)
                && let Ok(Some(task)) = self.find_task(story, id)
                && task.status == TaskStatus::Completed
            {
                found.push(((*story).to_owned(), task));
            }
        }
        Ok(found)
    }

    fn committed_tasks(&self, tasks: &[(&str, &str)]) -> Result<Vec<Option<Task>>> {
        let name = |(story, id): &(&str, &str)| format!("HEAD:{}", layout::task_file(story, id));
        let files = self.repo()?.read(&tasks.iter().map(name).collect::<Vec<_>>())?;
        let task = |((_, id), bytes): (&(&str, &str), Option<Vec<u8>>)| {
            Some(parse::<Task>(&bytes?, id).ok()?.value)
        };
        Ok(tasks.iter().zip(files).map(task).collect())
    }

    fn settings_values(&self) -> Result<Values> {
        let mut values = Values::new();
        let mut files: Vec<String> = SETTINGS.iter().map(|file| (*file).to_owned()).collect();
        // These decide which mode an agent gets.
        for (dir, ending) in [(layout::AGENTS, "ml"), (layout::PIPELINES, ".json")] {
            let names = fs::list(&self.resolve(dir)?)?
                .into_iter()
                .filter(|(name, _)| name.ends_with(ending));
            files.extend(names.map(|(name, _)| format!("{dir}/{name}")));
        }
        for file in files {
            set(&mut values, &file, self.read_text(&file)?.as_deref());
        }
        Ok(values)
    }

    fn current_values(&self) -> Result<Values> {
        let mut values = self.settings_values()?;
        for story in self.scan(Scope::All)?.stories {
            for task in &story.tasks {
                set(&mut values, &gate_key(&story.id, &task.id), task.verify.as_deref());
                if let Some(terms) = &task.terms {
                    values.insert(gate_key(&story.id, &task.id) + TERMS, terms.clone());
                }
            }
        }
        Ok(values)
    }
}

/// What a change made through saga's own commands means for the guard.
#[derive(Default)]
pub(super) struct Approvals {
    gates: Vec<(String, Option<String>)>,
    completed: Vec<String>,
    removed_stories: Vec<String>,
    /// The gates come from an agent that may run no command, so a person must see them first.
    pub untrusted: bool,
}

impl Approvals {
    /// Only a gate that this change sets is approved, not one that it merely writes back.
    pub fn task_changed(&mut self, story: &str, id: &str, old: Option<&Task>, new: Option<&Task>) {
        if new.is_none() || old.and_then(Task::gate) != new.and_then(Task::gate) {
            self.gates.push((gate_key(story, id), new.and_then(Task::gate).map(str::to_owned)));
        }
        if old.and_then(Task::terms) != new.and_then(Task::terms) {
            self.gates.push((gate_key(story, id) + TERMS, new.and_then(Task::terms)));
        }
        let is_complete =
            |task: Option<&Task>| task.is_some_and(|t| t.status == TaskStatus::Completed);
        if is_complete(new) && !is_complete(old) {
            self.completed.push(layout::task_file(story, id));
        }
    }

    pub fn settings_changed(&mut self, file: &str, text: String) {
        self.gates.push((file.to_owned(), Some(text)));
    }

    pub fn story_removed(&mut self, story: &str) {
        self.removed_stories.push(gate_key(story, ""));
    }

    pub fn record(self, project: &Store) -> Result<()> {
        if self.gates.is_empty() && self.completed.is_empty() && self.removed_stories.is_empty() {
            return Ok(());
        }
        project.state.update(KEY, |guard: &mut Option<Guard>| {
            if self.untrusted {
                let new: Vec<String> = self
                    .gates
                    .iter()
                    .filter(|gate| gate.1.is_some())
                    .map(|gate| gate.0.clone())
                    .collect();
                match guard {
                    // A watch suspects whatever it has not been told of.
                    Some(guard) if guard.only.is_empty() => {}
                    Some(guard) => guard.only.extend(new),
                    None if new.is_empty() => {}
                    None => {
                        *guard =
                            Some(Guard { values: Values::new(), only: new, completed: Vec::new() })
                    }
                }
            } else if let Some(guard) = guard {
                guard
                    .values
                    .retain(|key, _| !self.removed_stories.iter().any(|s| key.starts_with(s)));
                for (key, value) in &self.gates {
                    set(&mut guard.values, key, value.as_deref());
                }
                guard.completed.extend(self.completed);
            }
            Ok(())
        })
    }
}

fn gate_key(story: &str, task: &str) -> String {
    format!("{story}/{task}")
}

fn set_task(values: &mut Values, key: &str, task: Option<&Task>) {
    set(values, key, task.and_then(Task::gate));
    set(values, &format!("{key}{TERMS}"), task.and_then(Task::terms).as_deref());
}

fn set(values: &mut Values, key: &str, value: Option<&str>) {
    match value.filter(|value| !value.is_empty()) {
        Some(value) => values.insert(key.to_owned(), value.to_owned()),
        None => values.remove(key),
    };
}

fn differences(guard: &Guard, found: &Values, concerns: impl Fn(&str) -> bool) -> Vec<Difference> {
    let mut keys: Vec<&String> = match guard.only.is_empty() {
        true => guard.values.keys().chain(found.keys()).collect(),
        false => guard.only.iter().collect(),
    };
    keys.retain(|key| concerns(key));
    keys.sort_unstable();
    keys.dedup();
    let text = |values: &Values, key: &str| values.get(key).cloned().unwrap_or_default();
    (keys.into_iter())
        .map(|key| Difference {
            key: key.clone(),
            approved: text(&guard.values, key),
            found: text(found, key),
        })
        .filter(|difference| difference.approved != difference.found)
        .collect()
}
