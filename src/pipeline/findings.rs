//! A verification report's findings, as tasks.

use pulldown_cmark::{Event, Parser, Tag};

use crate::error::Result;
use crate::git::message::shorten;
use crate::import::markdown::sections;
use crate::schema::{Task, TaskId, TaskStatus};

/// One task for each finding in the reports, given as path and text. Each waits for the one
/// before, since two findings often have one cause.
pub fn tasks(reports: &[(String, String)]) -> Result<Vec<Task>> {
    let mut tasks: Vec<Task> = Vec::new();
    for (file, text) in reports {
        for finding in findings(text) {
            let subject = finding.lines().next().unwrap_or_default().replace("**", "");
            let id = TaskId::new(&format!("finding-{}", tasks.len() + 1))?;
            let description =
                format!("{finding}\n\nThis was found by verification; the report is {file}.");
            let task =
                Task::new(id, shorten(subject.trim(), 100), description, TaskStatus::Pending);
            let before = tasks.last().map(|before| before.id.clone());
            tasks.push(Task {
                verify: finding.lines().find_map(gate),
                ..task.with_blocked_by(before)
            });
        }
    }
    Ok(tasks)
}

/// The subsections under `## Findings`, or else its list items.
fn findings(report: &str) -> Vec<String> {
    let mut found = Vec::new();
    let parts = sections(report, 2).1;
    for part in parts.iter().filter(|part| part.title.eq_ignore_ascii_case("findings")) {
        let subsections = sections(part.body, 3).1;
        found.extend(
            subsections.iter().map(|finding| format!("{}\n\n{}", finding.title, finding.body)),
        );
        if subsections.is_empty() {
            found.extend(list_items(part.body));
        }
    }
    let says_none = |text: &String| {
        let words = text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        ["", "none", "no findings", "nothing", "n/a"].contains(&words.as_str())
    };
    found.retain(|finding| !says_none(finding));
    found
}

fn list_items(text: &str) -> Vec<String> {
    let (mut items, mut depth) = (Vec::new(), 0_usize);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 1 && matches!(tag, Tag::Item) {
                    let without_mark = text[range]
                        .trim_start()
                        .split_once(char::is_whitespace)
                        .map(|(_, rest)| rest);
                    items.push(
                        without_mark
                            .unwrap_or_default()
                            .trim()
                            .trim_start_matches("[ ] ")
                            .to_owned(),
                    );
                }
                depth += 1;
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    items
}

/// Only a command in backticks is a gate, because prose must never be run.
fn gate(line: &str) -> Option<String> {
    let (label, rest) = line.split_once(':')?;
    let command = rest.trim_matches(['*', ' ']).strip_prefix('`')?.strip_suffix('`')?;
    let is_gate = label.trim_matches(['-', '*', ' ']).eq_ignore_ascii_case("verify")
        && !command.contains('`');
    is_gate.then(|| command.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(report: &str) -> Vec<(String, Option<String>)> {
        let tasks = tasks(&[("r.md".into(), report.into())]).unwrap();
        tasks.into_iter().map(|task| (task.subject, task.verify)).collect()
    }

    #[test]
    fn items_and_subsections_are_findings_and_only_quoted_commands_are_gates() {
        let list = "## Checks\n- fine\n## Findings\n1. **Crash**\n   - verify: `sh t.sh`\n2. Slow\n   verify: try it\n";
        assert_eq!(read(list), [("Crash".into(), Some("sh t.sh".into())), ("Slow".into(), None)]);
        assert_eq!(
            read("## Findings\n### Crash\n- step one\n- step two\n"),
            [("Crash".into(), None)]
        );
    }

    #[test]
    fn a_report_can_say_that_all_is_well_in_several_ways() {
        for report in ["## Findings\nNone.", "## Findings\n- None.\n", "# Report\nAll holds."] {
            assert_eq!(read(report), []);
        }
    }
}
