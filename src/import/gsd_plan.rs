//! One GSD `PLAN.md` as a story. Its tags look like XML, but hold raw `<` and `&`.

use std::ops::Range;

use super::draft::Item;
use super::markdown::{dedent, fenced, headed, paragraphs, split_title};
use crate::schema::{CheckpointType, TaskStatus};

/// The story's title is that of its heading or its objective, and may be empty.
pub fn story(body: &str, status: TaskStatus) -> Item {
    let mut story = Item::default();
    let (tasks, rest) = cut_tasks(body);
    for (attributes, inner) in tasks {
        story.push_step(Item { status: Some(status), ..task(attributes, inner) });
    }
    let (heading, mut rest) = split_title(&rest);
    let objective = take(&mut rest, "objective");
    let feature = take(&mut rest, "feature");
    if !feature.is_empty() {
        story.push_step(Item { status: Some(status), ..task("", &feature) });
    }
    story.done_when = take(&mut rest, "success_criteria");
    let parts = [
        ("context", "Context"),
        ("verification", "Verification"),
        ("execution_context", "GSD's execution context"),
        ("output", "GSD's output"),
    ];
    let parts = parts.map(|(tag, heading)| headed(heading, &take(&mut rest, tag)));
    let sentence = objective.lines().next().and_then(|line| line.split(". ").next());
    story.title = heading.or(sentence).unwrap_or_default().trim_end_matches('.').to_owned();
    story.text =
        paragraphs([&*objective, rest.trim()].into_iter().chain(parts.iter().map(|p| &**p)));
    story
}

/// Each task's attributes and content, and the text around them. An end tag may be missing.
fn cut_tasks(body: &str) -> (Vec<(&str, &str)>, String) {
    let block = openings(body, "tasks").next();
    let start = block.as_ref().map_or(0, |tag| tag.end);
    let end = block.as_ref().and(body.rfind("</tasks>")).filter(|end| *end >= start);
    let inside = &body[start..end.unwrap_or(body.len())];
    let tags: Vec<_> = openings(inside, "task").collect();
    let start_of = |number: usize| tags.get(number).map_or(inside.len(), |tag| tag.start);
    let mut rest = vec![&body[..block.map_or(0, |tag| tag.start)], &inside[..start_of(0)]];
    let mut tasks = Vec::new();
    for (number, tag) in tags.iter().enumerate() {
        let content = &inside[tag.end..start_of(number + 1)];
        let (inner, after) = content.rsplit_once("</task>").unwrap_or((content, ""));
        tasks.push((&inside[tag.clone()], inner));
        rest.push(after);
    }
    rest.extend(end.map(|end| &body[end + "</tasks>".len()..]));
    (tasks, paragraphs(rest.into_iter().map(str::trim)))
}

fn task(attributes: &str, inner: &str) -> Item {
    let mut rest = inner.to_owned();
    // The long parts go first, since they may hold anything, and an option has a name of its own.
    let [action, behavior, implementation, options, steps, mut verify] =
        ["action", "behavior", "implementation", "options", "how-to-verify", "verify"]
            .map(|tag| take(&mut rest, tag));
    let [name, decision, built, files, criteria, done] =
        ["name", "decision", "what-built", "files", "acceptance_criteria", "done"]
            .map(|tag| take(&mut rest, tag));
    let automated = take(&mut verify, "automated");
    let check = paragraphs([&*fenced("sh", &automated), verify.trim()]);
    let rest = dedent(&rest);
    let titles = [&name, &decision, &built, &action, &rest];
    let title = titles.into_iter().find_map(|text| text.lines().next()).unwrap_or_default();
    let parts = [
        ("Decision", &decision),
        ("Options", &options),
        ("What was built", &built),
        ("How to verify", &steps),
        ("Behavior", &behavior),
        ("Implementation", &implementation),
        ("Files", &files),
        ("Verify", &check),
    ];
    let parts = parts.map(|(heading, text)| headed(heading, text));
    let more_of_name = name.split_once('\n').map_or("", |(_, more)| more);
    let text = [more_of_name, &action, &rest].into_iter().chain(parts.iter().map(|p| &**p));
    Item {
        done_when: paragraphs([&*done, &criteria]),
        guidance: guidance(attributes),
        gate: command(&automated, verify.trim()),
        ..Item::new("", title, paragraphs(text))
    }
}

fn guidance(attributes: &str) -> String {
    let kinds =
        [CheckpointType::HumanVerify, CheckpointType::Decision, CheckpointType::HumanAction];
    match kinds.iter().find(|kind| attributes.contains(&format!("checkpoint:{kind}"))) {
        Some(kind) => format!(
            "This task is for a person. Ask with `saga checkpoint open --type {kind}` on it, \
             and go on only with their answer."
        ),
        None if attributes.contains("tdd=\"true\"") => "Write a failing test first.".to_owned(),
        None => String::new(),
    }
}

/// What is marked as a command: `<automated>`, or a `<verify>` that is one piece of code.
fn command(automated: &str, verify: &str) -> Option<String> {
    fn code(text: &str) -> Option<&str> {
        text.strip_prefix('`')?.strip_suffix('`').filter(|code| !code.contains('`'))
    }
    let command =
        if automated.is_empty() { code(verify)? } else { code(automated).unwrap_or(automated) };
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
    // GSD writes this word where a test is yet to be made.
    (!command.starts_with("MISSING") && !command.trim().is_empty()).then(|| {
        entities
            .iter()
            .fold(command.to_owned(), |text, (entity, plain)| text.replace(entity, plain))
    })
}

/// The opening tags that begin a line or follow a tag. Elsewhere, prose speaks of one.
fn openings<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut last_end = 0;
    text.match_indices('<').filter_map(move |(start, _)| {
        let after = text[start + 1..]
            .strip_prefix(name)
            .filter(|rest| rest.starts_with(['>', ' ', '\n']))?;
        let before = text[..start].trim_end_matches([' ', '\t']);
        let length = after.find(['<', '>']).filter(|at| after[*at..].starts_with('>'))?;
        let is_tag = start >= last_end && (before.is_empty() || before.ends_with(['\n', '>']));
        is_tag.then(|| {
            last_end = text.len() - after.len() + length + 1;
            start..last_end
        })
    })
}

/// Cuts the first whole element of that name out of the text, and returns its content.
fn take(text: &mut String, name: &str) -> String {
    let closing = format!("</{name}>");
    let Some(tag) = openings(text, name).next() else { return String::new() };
    let Some(length) = text[tag.end..].find(&closing) else { return String::new() };
    let inner = dedent(&text[tag.end..tag.end + length]);
    let start = text[..tag.start].trim_end().len();
    text.replace_range(start..tag.end + length + closing.len(), "\n");
    inner
}
