//! Plan files that people, editors and merges have been at.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{column, files, json, project_with, ready, refuses, saga, set_by_hand, stored};

const A: &str = ".saga/stories/s/a.json";

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let sandbox = project_with(&["a", "b"]);
    let answers =
        || ["list", "ready", "show s/b", "check", "export"].map(|line| json(&sandbox, line));
    let before = answers();
    for (path, bytes) in files(&sandbox.root.join(".saga")) {
        let text = String::from_utf8(bytes).unwrap().replace('\n', "\r\n");
        fs::write(path, format!("\u{feff}{text}")).unwrap();
    }
    assert_eq!(answers(), before);
}

#[test]
fn one_bad_file_is_named_the_rest_load_and_its_dependents_wait() {
    let sandbox = project_with(&["a", "b"]);
    sandbox.story("other", &[], &["x"]);
    sandbox.write(A, sandbox.read(A).replace("pending", "pendign"));

    let problem = &saga(&sandbox, "--json check").exits(1).json()["problems"][0];
    assert_eq!(
        [&problem["severity"], &problem["file"], &problem["line"]],
        [&json!("error"), &json!(A), &json!(5)]
    );
    insta::assert_snapshot!(saga(&sandbox, "check").out, @r#"
    error: `status` cannot be "pendign"
     --> .saga/stories/s/a.json:5:13
    help: use one of pending, in_progress, completed

    0 epics, 2 stories, 3 tasks: 1 error, 0 warnings
    "#);
    assert_eq!(ready(&sandbox), ["other/x"]);
    saga(&sandbox, "list").ok().says(A);

    set_by_hand(&sandbox, "stories/s/b", "status", json!("completed"));
    let story = &json(&sandbox, "show s")["story"];
    assert!(story["status"] != "completed" && story["landed"] == false, "{story}");
    saga(&sandbox, "export").exits(1).says(A);
}

#[test]
fn check_tells_errors_from_warnings() {
    for (file, key, value, code, exit) in [
        ("a", "id", json!("z"), "id-mismatch", 1),
        ("a", "blockedBy", json!(["b"]), "cycle", 1),
        ("a", "blockedBy", json!(["ghost"]), "missing-blocker", 1),
        ("story", "status", json!("pending"), "unknown-key", 1),
        ("a", "colour", json!("red"), "unknown-key", 0),
        ("story", "epic", json!("ghost"), "missing-epic", 0),
    ] {
        let sandbox = project_with(&["a", "b"]);
        set_by_hand(&sandbox, &format!("stories/s/{file}"), key, value);
        let problems = &saga(&sandbox, "--json check").exits(exit).json()["problems"];
        assert_eq!(column(problems, "code"), [code]);
        assert!(problems[0]["line"].is_u64(), "{problems}");
        if file == "a" {
            assert_eq!(ready(&sandbox).is_empty(), exit == 1, "{code}");
        }
    }
}

#[test]
fn a_rewrite_keeps_a_tasks_unknown_keys() {
    let sandbox = project_with(&["a"]);
    set_by_hand(&sandbox, "stories/s/a", "estimate", json!({"days": 2}));
    saga(&sandbox, "edit s/a --subject New").ok();
    assert_eq!(stored(&sandbox, "stories/s/a")["estimate"], json!({"days": 2}));
}

#[test]
fn a_link_that_leads_outside_is_neither_read_nor_written() {
    for linked in [A, ".saga/stories/s", ".saga/stories"] {
        let sandbox = project_with(&["a"]);
        saga(&sandbox, "edit s/a --subject Private").ok();
        let outside = sandbox.dir.join("tmp/moved");
        fs::rename(sandbox.root.join(linked), &outside).unwrap();
        symlink(&outside, sandbox.root.join(linked)).unwrap();
        let before = files(&sandbox.dir.join("tmp"));

        saga(&sandbox, "check").exits(1).says("outside");
        for line in ["ready", "show s", "show s/a", "export"] {
            assert!(!saga(&sandbox, line).out.contains("Private"), "{line} through {linked}");
        }
        saga(&sandbox, "edit s/a --subject New").exits(1);
        saga(&sandbox, "rm s/a");
        assert_eq!(files(&sandbox.dir.join("tmp")), before, "{linked}");
    }
}

#[test]
fn a_plan_file_holds_at_most_eight_mib() {
    let sandbox = project_with(&["a"]);
    let text = "x".repeat(8 << 20);
    sandbox.saga_with_input(&["edit", "s/a", "--description", "-"], &text).exits(1).says("8 MiB");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    sandbox.write(A, text + " ");
    saga(&sandbox, "check").exits(1).says(A).says("8 MiB");
    refuses(&sandbox, "show s/a", 1, "too-large");
}

#[test]
fn deep_nesting_is_refused() {
    let sandbox = project_with(&["a"]);
    sandbox.write(A, "[".repeat(100_000));
    saga(&sandbox, "check").exits(1).says(A).says("64");
}
