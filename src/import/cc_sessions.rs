//! cc-sessions: `sessions/tasks/`. A task becomes a story, and a folder of several an epic.

use std::collections::BTreeMap;

use super::document::NOT_MARKDOWN;
use super::draft::{Draft, Item};
use super::fields::{Header, Meaning, meaning};
use super::folder::{Folder, split_path};
use super::markdown::{checkboxes, headed, labelled_line, paragraphs, sections, split_title};
use crate::error::Result;
use crate::schema::TaskStatus;

const TASKS: &str = "sessions/tasks";
/// The prefixes of a task's name, the most urgent first.
const PRIORITIES: [&str; 4] = ["h-", "m-", "l-", "?-"];

pub fn read(folder: &mut Folder, draft: &mut Draft) -> Result<()> {
    let has_early_tasks = |top: &String| {
        folder.names(top).unwrap_or_default().iter().any(|name| name.ends_with(".md"))
    };
    let early = || folder.locate(".claude/tasks").filter(has_early_tasks);
    let Some(top) = folder.locate(TASKS).or_else(early) else { return Ok(()) };
    draft.formats.push("cc-sessions");
    let mut single = Item::filler("cc-sessions", "Tasks from cc-sessions", "By priority.");
    let mut folders: BTreeMap<String, Vec<Item>> = BTreeMap::new();
    for file in folder.files(&top)? {
        let below = file.strip_prefix("done/").unwrap_or(&file);
        if !file.ends_with(".md") {
            draft.source.skip(&file, NOT_MARKDOWN);
        } else if ["TEMPLATE.md", "README.md"].contains(&below) || below.starts_with("indexes/") {
            draft.source.skip(&file, "a template or an index");
        } else if let Some(story) =
            folder.parse(&format!("{top}{file}"), |text| story(&file, text, draft))?.flatten()
        {
            match below.split_once('/') {
                Some((dir, _)) => folders.entry(dir.to_owned()).or_default().push(story),
                None => single.children.push(story),
            }
        }
    }
    for (name, mut stories) in folders {
        if stories.len() == 1 {
            single.children.append(&mut stories);
            continue;
        }
        // The README's criteria are those of the whole, so they come last.
        stories.sort_by_key(|story| story.key == name);
        let title =
            stories.last().filter(|story| story.key == name).map_or(&name, |story| &story.title);
        let text = format!("Imported from cc-sessions: the folder `{name}`");
        let epic = Item::filler(&name, title, &text);
        draft.epics.push(Item { children: stories, ..epic });
    }
    single
        .children
        .sort_by_key(|story| PRIORITIES.iter().position(|p| story.key.starts_with(p)).unwrap_or(1));
    draft.epics.push(single);
    Ok(())
}

/// One task. It is known by its place, since its front matter could be anybody's.
pub fn read_file(folder: &mut Folder, name: &str, draft: &mut Draft) -> Result<()> {
    let path = folder.root.join(name);
    let top = folder.root.ancestors().find(|dir| dir.ends_with(TASKS));
    if let Some(file) =
        top.and_then(|top| path.strip_prefix(top).ok()).filter(|_| name.ends_with(".md"))
    {
        draft.formats.push("cc-sessions");
        let story = folder.parse(name, |text| story(&file.to_string_lossy(), text, draft))?;
        draft.stories.extend(story.flatten());
    }
    Ok(())
}

/// `None` for one that is skipped.
fn story(file: &str, text: &str, draft: &mut Draft) -> Result<Option<Item>> {
    let (header, body) = Header::of(text)?;
    let (heading, body) = split_title(body);
    let (opening, parts) = sections(&body, 2);
    let below = file.strip_prefix("done/").unwrap_or(file);
    let key = below.strip_suffix("/README.md").unwrap_or(below.trim_end_matches(".md"));

    let word = header.text("status")?.or(labelled_line(opening, "Status").map(Into::into));
    let is_filed = below != file && word.as_deref().map(meaning) != Some(Meaning::Dropped);
    let word = if is_filed { Some("done") } else { word.as_deref() };
    let Some(status) = draft.status(key, word.unwrap_or_default()) else { return Ok(None) };

    let name = header.text("name")?.or(header.text("task")?);
    let title = heading.map(|title| title.trim_start_matches("Task: ")).or(name.as_deref());
    let mut story = Item::new(key, title.unwrap_or(split_path(key).1), "");
    let (steps, opening) = checkboxes(opening);
    story.push_checkboxes(steps);
    let mut kept = vec![opening];
    for part in parts {
        let (steps, rest) = checkboxes(part.body);
        kept.push(if steps.is_empty() { part.whole.to_owned() } else { headed(part.title, &rest) });
        story.push_checkboxes(steps);
    }
    kept.extend([format!("Imported from cc-sessions: `{file}`"), header.as_markdown()]);
    story.text = paragraphs(kept.iter().map(String::as_str));
    let status = if word.is_none() && story.is_complete() { TaskStatus::Completed } else { status };
    draft.settle_checklist(&mut story, status);
    Ok(Some(story))
}
