//! `saga import`: all or nothing, repeatable, and never over a local change.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::Context;
use super::remove::archive_places;
use crate::error::{Error, Result};
use crate::import::{self, Source};
use crate::plan::{EpicOutline, StoryOutline, TaskOutline, faults, layout};
use crate::schema::{
    Epic, EpicChild, ImportCount, ImportReply, ImportRequest, PlanStory, Story, Task,
};
use crate::store::{Edit, PlanFile, Scope, parse_plan_file};

pub fn import(context: &Context, request: ImportRequest) -> Result<ImportReply> {
    // A planner may, since a person sees each of its gates before it is used.
    if context.binding_mode()?.is_none_or(|mode| mode.runs_commands()) {
        context.refuse_worker("import a plan")?;
    }
    let mut source = match (&request.path, &request.text) {
        (Some(path), None) => import::read_path(Path::new(path))?,
        (None, Some(text)) => import::read_text(text)?,
        _ => return Err(Error::usage("give either a path or a text")),
    };
    refuse_twins(&source)?;
    let none = ImportCount { read: 0, imported: 0, unchanged: 0, skipped: 0 };
    let reply = ImportReply {
        format: source.format.to_owned(),
        dry_run: request.dry_run,
        epics: none.clone(),
        stories: none.clone(),
        tasks: none,
        refs: Vec::new(),
        notes: source.notes.clone(),
    };
    let mut merge = Merge { edit: context.edit_plan()?, reply, added: Vec::new() };
    merge.leave_out_archived(&mut source);
    merge.reply.refs = source.stories.iter().map(|story| story.story.id.to_string()).collect();
    source.stories.iter().try_for_each(|story| merge.story(story))?;
    merge.epics(&source)?;
    if !request.dry_run {
        merge.edit.commit()?;
    }
    Ok(merge.reply)
}

fn refuse_twins(source: &Source) -> Result<()> {
    let epics = source.epics.iter().map(|epic| format!("epic `{}`", epic.id));
    let stories = source.stories.iter().flat_map(|PlanStory { story, tasks, .. }| {
        let tasks = tasks.iter().map(move |task| format!("task `{}/{}`", story.id, task.id));
        [format!("story `{}`", story.id)].into_iter().chain(tasks)
    });
    let mut seen = HashSet::new();
    let twin = epics.chain(stories).find(|name| !seen.insert(name.clone()));
    twin.map_or(Ok(()), |name| {
        Err(Error::new("duplicate-id", format!("the source has {name} twice"))
            .help("rename one of them"))
    })
}

struct Merge<'a> {
    edit: Edit<'a>,
    reply: ImportReply,
    /// The stories that are new here.
    added: Vec<Story>,
}

impl Merge<'_> {
    /// To archive is a local change too. An id can be used again, so the title must agree as well.
    fn leave_out_archived(&mut self, source: &mut Source) {
        let Self { edit, reply, .. } = self;
        let mut archived = HashSet::new();
        source.stories.retain(|PlanStory { story, tasks, .. }| {
            let places = archive_places("stories", &story.id, "/story.json");
            let is_same = |old: Story| old.title == story.title;
            if edit.has_story(&story.id) || !any_file(edit, places, &story.id, is_same) {
                return true;
            }
            skip(&mut reply.stories, 1);
            skip(&mut reply.tasks, tasks.len());
            reply.notes.push(format!("`{}` is archived here, and stays so", story.id));
            archived.insert(story.id.to_string());
            false
        });
        source.epics.retain_mut(|epic| {
            epic.children.retain(|child| !archived.contains(child.id.as_str()));
            for child in &mut epic.children {
                child.blocked_by.retain(|id| !archived.contains(id.as_str()));
            }
            // With a story that is not archived, the epic is needed again.
            let is_needed = edit.has_epic(&epic.id) || !epic.children.is_empty();
            let places = archive_places("epics", &epic.id, ".json");
            if is_needed || !any_file(edit, places, &epic.id, |old: Epic| old.title == epic.title) {
                return true;
            }
            skip(&mut reply.epics, 1);
            reply.notes.push(format!("`epic:{}` is archived here, and stays so", epic.id));
            false
        });
    }

    fn story(&mut self, source: &PlanStory) -> Result<()> {
        let id = source.story.id.as_str();
        let mut outline = StoryOutline::named(id);
        let local = self.local::<Story>(&layout::story_file(id), id)?;
        if count(&mut self.reply.stories, &mut self.reply.notes, id, local.as_ref(), &source.story)
        {
            self.edit.put(layout::story_file(id), &source.story)?;
            self.added.push(source.story.clone());
        } else {
            let plan = self.edit.plan(Scope::Story(id))?;
            outline = plan.story(id).cloned().unwrap_or(outline);
        }
        let known_faults: Vec<_> = faults::of_story(&outline);
        for task in &source.tasks {
            let local = self.local::<Task>(&layout::task_file(id, &task.id), &task.id)?;
            let name = format!("{id}/{}", task.id);
            if count(&mut self.reply.tasks, &mut self.reply.notes, &name, local.as_ref(), task) {
                self.edit.add_task(id, task)?;
                outline.tasks.push(TaskOutline::of(task));
            }
        }
        outline.arrange();
        super::edit::refuse_new(known_faults, faults::of_story(&outline))
            .map_err(|e| in_source("story", id, &e))?;
        let file = layout::journal_file(id);
        match (&source.journal, self.edit.read_text(&file)?) {
            (Some(journal), None) => self.edit.put_text(file, journal.clone())?,
            (Some(journal), Some(local)) if !local.starts_with(journal.trim_end()) => {
                self.reply
                    .notes
                    .push(format!("the journal of `{id}` differs here, and is kept as it is"));
            }
            _ => {}
        }
        Ok(())
    }

    fn epics(&mut self, source: &Source) -> Result<()> {
        let plan = self.edit.plan(Scope::All)?;
        let mut written: BTreeMap<String, Epic> = BTreeMap::new();
        for epic in &source.epics {
            let local = self.local::<Epic>(&layout::epic_file(&epic.id), &epic.id)?;
            let name = format!("epic:{}", epic.id);
            if count(&mut self.reply.epics, &mut self.reply.notes, &name, local.as_ref(), epic) {
                written.insert(epic.id.to_string(), epic.clone());
            }
        }
        // A new story joins its epic, also one that was here before.
        for story in &self.added {
            let mut listings =
                source.epics.iter().flat_map(|epic| epic.children.iter().map(move |c| (epic, c)));
            let (id, child) = match (listings.find(|(_, child)| child.id == story.id), &story.epic)
            {
                (Some((epic, child)), _) => (&epic.id, child.clone()),
                (None, Some(id)) if !source.epics.iter().any(|epic| epic.id == *id) => {
                    (id, EpicChild::new(story.id.clone()))
                }
                _ => continue,
            };
            if !written.contains_key(id.as_str()) {
                written.extend(self.edit.find_epic(id)?.map(|epic| (id.to_string(), epic)));
            }
            if let Some(epic) = written
                .get_mut(id.as_str())
                .filter(|e| !e.children.iter().any(|c| c.id == child.id))
            {
                epic.children.push(child);
            }
        }
        let added: HashSet<&str> = self.added.iter().map(|story| story.id.as_str()).collect();
        let mut listed = HashSet::new();
        for (id, epic) in &written {
            let known_faults = plan.epic(id).map(faults::of_epic).unwrap_or_default();
            super::edit::refuse_new(known_faults, faults::of_epic(&EpicOutline::of(epic)))
                .map_err(|e| in_source("epic", id, &e))?;
            for child in
                epic.children.iter().filter(|c| !plan.epic(id).is_some_and(|e| e.lists(&c.id)))
            {
                let here = plan.story(&child.id);
                let fault = match here.and_then(|story| story.epic.as_ref()) {
                    _ if here.is_none() && !added.contains(child.id.as_str()) => {
                        "which does not exist"
                    }
                    other if other.is_some() || !listed.insert(&child.id) => {
                        "which another epic lists too"
                    }
                    _ => continue,
                };
                let error =
                    Error::new("missing-story", format!("it lists story `{}`, {fault}", child.id));
                return Err(in_source("epic", id, &error));
            }
            self.edit.put_epic(epic)?;
        }
        Ok(())
    }

    /// The main checkout's own copy. One that cannot be read is an error, and is not overwritten.
    fn local<T: PlanFile>(&self, file: &str, id: &str) -> Result<Option<T>> {
        let parsed = self.edit.read_bytes(file)?.map(|bytes| parse_plan_file::<T>(&bytes, id));
        Ok(parsed.transpose().map_err(|error| error.in_file(file))?.map(|loaded| loaded.value))
    }
}

/// Whether one of the files matches, up to the first that is not there.
fn any_file<T: PlanFile>(
    edit: &Edit,
    files: impl Iterator<Item = String>,
    id: &str,
    matches: impl Fn(T) -> bool,
) -> bool {
    let mut contents = files.map_while(|file| edit.read_bytes(&file).ok().flatten());
    contents.any(|bytes| parse_plan_file(&bytes, id).is_ok_and(|loaded| matches(loaded.value)))
}

fn skip(count: &mut ImportCount, records: usize) {
    count.read += records as u64;
    count.skipped += records as u64;
}

/// Counts a record, and says whether it is to be written.
fn count<T: PartialEq>(
    count: &mut ImportCount,
    notes: &mut Vec<String>,
    name: &str,
    local: Option<&T>,
    new: &T,
) -> bool {
    count.read += 1;
    match local {
        None => count.imported += 1,
        Some(local) if local == new => count.unchanged += 1,
        Some(_) => {
            count.skipped += 1;
            notes.push(format!("`{name}` differs here, and is kept as it is"));
        }
    }
    local.is_none()
}

fn in_source(kind: &str, id: &str, error: &Error) -> Error {
    Error::new(error.code(), format!("nothing was imported: in {kind} `{id}`, {}", error.message()))
        .help("mend the source, and import it again")
        .maybe_help(error.hint().map(str::to_owned))
}
