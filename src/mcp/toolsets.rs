//! The table of tools.

use super::tool::Effect::{Adds, Overwrites, Reads};
use super::tool::{Tool, action};
use crate::ops::{artifact, checkpoint, create, data, done, edit, git, look, mail, search, work};

type Tools = fn() -> Vec<Tool>;

/// The sets that `--toolsets` adds to the default one.
const OPTIONAL: &[(&str, Tools)] =
    &[("git", git_tools), ("data", data_tools), ("memory", memory_tools)];

pub fn names() -> impl Iterator<Item = &'static str> {
    OPTIONAL.iter().map(|(name, _)| *name)
}

pub fn select(names: &[String]) -> Vec<Tool> {
    let chosen = OPTIONAL.iter().filter(|(name, _)| names.iter().any(|named| named == name));
    default_tools().into_iter().chain(chosen.flat_map(|(_, tools)| tools())).collect()
}

/// Every session pays for these: at most 12 tools, in 12,000 bytes.
fn default_tools() -> Vec<Tool> {
    vec![
        Tool::new("prime", Reads, "The briefing. Call it first.", look::prime),
        Tool::new("list", Reads, "List the stories.", look::list),
        Tool::new("show", Reads, "Show an epic, a story or a task.", look::show),
        Tool::new("ready", Reads, "List the tasks that can start.", look::ready),
        Tool::group(
            "plan",
            Overwrites,
            "Add an epic, a story or a task, or edit one. Give one key. `verify` is the gate, a \
             shell command; once set, only a person changes it.",
            [
                ("epic", action(create::new_epic)),
                ("story", action(create::new_story)),
                ("task", action(create::new_task)),
                ("edit", action(edit::edit)),
            ],
        ),
        Tool::new("claim", Adds, "Take a ready task.", work::claim),
        Tool::new("release", Overwrites, "Give a claimed task back.", work::release),
        Tool::new("done", Overwrites, "Run a task's gate; complete it if that passes.", done::done),
        Tool::group(
            "mail",
            Adds,
            "Send mail (the person is `human`), list your unread mail, or read one message and \
             mark it read. Give one key.",
            [
                ("send", action(mail::send)),
                ("inbox", action(mail::inbox)),
                ("read", action(mail::read)),
            ],
        ),
        Tool::new("checkpoint", Adds, "Hold work until a person answers.", checkpoint::open),
        Tool::group(
            "artifact",
            Overwrites,
            "Markdown documents: requirements, research, designs, reports. Give one key.",
            [
                ("new", action(artifact::new)),
                ("edit", action(artifact::edit)),
                ("show", action(artifact::show)),
                ("list", action(artifact::list)),
            ],
        ),
        Tool::new("search", Reads, "Find what holds all of some words.", search::search),
    ]
}

fn git_tools() -> Vec<Tool> {
    vec![
        Tool::new("git_history", Reads, "A file's commits, across renames.", git::history),
        Tool::new("git_blame", Reads, "The commit behind each line of a file.", git::blame),
        Tool::new("git_authors", Reads, "Commits and changed lines by author.", git::authors),
        Tool::new("git_compare", Reads, "Compare two branches.", git::compare),
        Tool::new("git_origin", Reads, "The story and task behind a commit or line.", git::origin),
    ]
}

fn data_tools() -> Vec<Tool> {
    vec![
        Tool::new("data_query", Reads, "Query a JSON, YAML or TOML file.", data::query),
        Tool::new("data_convert", Reads, "Convert between JSON, YAML and TOML.", data::convert),
    ]
}

fn memory_tools() -> Vec<Tool> {
    let description = "Search by meaning: ask in a sentence. Without `kinds`, it searches past \
        transcripts, journals and artifacts. The first call is slow.";
    vec![Tool::new("memory_search", Reads, description, search::recall)]
}
