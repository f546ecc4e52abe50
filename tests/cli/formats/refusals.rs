//! What is ambiguous, or would be lost in a rewrite, in each kind of file.

use super::fix::project;
use super::{problems, saga};

const CONFLICT: &str = "<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> other\n";

/// Asserts that `check` names the fault, and that `--fix` leaves the file as it is.
#[track_caller]
fn assert_named(cases: &[(&str, &str, u64, &str, &str)]) {
    let sandbox = project();
    for (file, text, line, cause, fix) in cases {
        let file = &format!(".saga/{file}");
        let clean = sandbox.read(file);
        sandbox.write(file, text);
        saga(&sandbox, "check --fix");
        assert_eq!(&sandbox.read(file), text);

        let problems = problems(&sandbox);
        let problem = problems.iter().find(|problem| problem["file"] == **file);
        let problem = problem.unwrap_or_else(|| panic!("{file} is not in {problems:?}"));
        let says = |key: &str, part: &str| problem[key].as_str().is_some_and(|s| s.contains(part));
        assert!(
            problem["line"] == *line && says("message", cause) && says("hint", fix),
            "{problem}"
        );
        sandbox.write(file, clean);
    }
}

#[test]
fn a_key_twice() {
    let json = "{\n\"id\": \"a\",\n\"id\": \"b\",}";
    let (yaml, markdown) = ("# One.\nid: a\nid: b", "---\nid: a\nid: b\n---");
    let cases = [
        ("config.json", json),
        ("epics/e.json", json),
        ("stories/s/story.json", json),
        ("stories/s/a.json", json),
        ("pipelines/p.json", json),
        ("agents/tester.yaml", yaml),
        ("tool-policy.yaml", yaml),
        ("pipeline.yaml", yaml),
        ("artifacts/design/till.md", markdown),
        ("messages/inbox/human/note.md", markdown),
    ];
    assert_named(&cases.map(|(file, text)| (file, text, 3, "`id` appears twice", "keep one")));
}

#[test]
fn conflict_markers() {
    let front = &format!("---\n{CONFLICT}---\n");
    let cases = [
        ("stories/s/a.json", &format!("{{\n{CONFLICT}}}\n")),
        ("stories/s/journal.md", &format!("Text.\n{CONFLICT}")),
        ("agents/tester.yaml", &format!("name: tester\n{CONFLICT}")),
        ("tool-policy.yaml", &format!("policies: {{}}\n{CONFLICT}")),
        ("pipeline.yaml", &format!("rounds: 1\n{CONFLICT}")),
        ("artifacts/design/till.md", front),
        ("messages/inbox/human/note.md", front),
    ];
    assert_named(&cases.map(|(file, text)| (file, text.as_str(), 2, "conflict", "")));
}

#[test]
fn conflict_markers_that_a_text_quotes_are_none() {
    let sandbox = project();
    sandbox.write(".saga/stories/s/journal.md", format!("I saw:\n\n```\n{CONFLICT}```\n"));
    saga(&sandbox, "check").ok().says("no problems");
}

#[test]
fn what_could_mean_two_things_or_has_no_place() {
    let task = r#"{"id": "a", "subject": "", "description": "", "status": "Done",
        "blocked_by": []}"#;
    assert_named(&[
        ("stories/s/a.json", task, 2, "`blockedBy` is missing", "rename `blocked_by`"),
        ("config.json", "{\n\"formatVersion\": 1.0}", 2, "1.0", "without a point"),
        ("config.json", "```json\n{}\n```\n", 1, "", "Markdown fence"),
        ("pipeline.yaml", "```yaml\nrounds: 1\n```\n", 1, "", "Markdown fence"),
        ("pipeline.yaml", "rounds:\u{a0}1\nstages: []\n", 2, "", "`rounds:` stands a no-break"),
        ("messages/inbox/human/note.md", "---\rfrom: a\r---\rHello\r", 1, "CR alone", "LF"),
        ("config.json", "{\n  // Slow.\n  \"verify\": [],}", 2, "comment", "move"),
        ("config.json", "{\n  # Slow.\n  \"verify\": []}", 2, "", "no comments"),
        ("tool-policy.yaml", "policies:\n  quiet:\n    allow:\n    # - Read\n", 3, "empty", "[]"),
        ("pipeline.yaml", "stages:\n\t- id: 4\n", 2, "tabs", "spaces"),
        ("pipeline.yaml", "stages:\n  - id: 4\n  - id: 5\n    nmae: P\n", 4, "nmae", "`name`"),
        ("agents/tester.yaml", "name: tester\npersona: P\n---\nname: b\n", 4, "second", "---"),
    ]);
}
