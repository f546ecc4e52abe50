//! `saga artifact`, and what `saga check` says about artifacts.

use serde_json::json;

use crate::support::{Ran, Sandbox};

const FILE: &str = ".saga/artifacts/research/cache.md";
const FRONT: &str = "---\nid: cache\ntype: research\nstage: 3\ncreated: 2030-01-31\n\
    updated: 2030-01-31 09:30\nversion: 1.10\nstatus: draft # for now\ntags:\n  - speed\n\
    # Who to ask.\nowner: {team: 'core', seats: 1.50}\n---\n";

fn new(sandbox: &Sandbox, flags: &[&str]) -> String {
    sandbox.saga(&[&["artifact", "new"], flags].concat()).ok().out.trim_end().to_owned()
}

#[test]
fn each_type_and_template_has_its_folder_and_passes_check() {
    let sandbox = Sandbox::new();
    for (flag, name, start) in [
        ("--type", "discovery", "discovery/requirements/requirements"),
        ("--type", "context", "context/codebase-analysis/analysis"),
        ("--type", "research", "research/research"),
        ("--type", "design", "design/architecture/architecture"),
        ("--type", "plan", "planning/plans/plan"),
        ("--type", "task", "planning/tasks/task"),
        ("--type", "execution", "implementation/execution-log"),
        ("--type", "verification", "delivery/verification"),
        ("--template", "decision-record", "design/decisions/adr"),
    ] {
        let file = new(&sandbox, &[flag, name, "--title", "../Log in: now"]);
        assert_eq!(file, format!(".saga/artifacts/{start}-log-in-now.md"));
    }
    let again = new(&sandbox, &["--type", "plan", "--title", "Log in now", "--tag", "true,a: b"]);
    assert!(again.ends_with("plan-log-in-now-2.md"));
    sandbox.write(".saga/artifacts/design/diagram.svg", "<svg/>");
    assert_eq!(sandbox.json(&["check"])["problems"], json!([]));

    let count = |flags: &[&str]| {
        sandbox.json(&[&["artifact", "list"], flags].concat())["artifacts"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!([count(&[]), count(&["--stage", "5"]), count(&["--type", "design"])], [10, 3, 2]);
    assert_eq!([count(&["--tag", "true,a: b"]), count(&["--status", "review"])], [1, 0]);
    sandbox
        .saga(&["artifact", "new", "--type", "plan", "--template", "project", "--title", "x"])
        .exits(2);
}

#[test]
fn a_rewrite_keeps_the_body_the_comments_and_unknown_keys() {
    for ending in ["\n", "\r\n"] {
        let sandbox = Sandbox::new();
        let body = "\n\n# Cache  \n\n---\n\ttabs \r\nno final newline";
        sandbox.write(FILE, FRONT.replace('\n', ending) + body);
        sandbox.saga(&["artifact", "edit", "cache", "--status", "review", "--tag", "io"]).ok();
        let kept = "version: 1.10\nstatus: review # for now\ntags: [speed, io]\n# Who to ask.\n\
            owner: {team: 'core', seats: 1.50}\n---\n";
        let text = sandbox.read(FILE);
        assert!(text.ends_with(&(kept.replace('\n', ending) + body)), "{text}");
    }
}

#[test]
fn new_content_raises_the_version_ends_an_approval_and_shows_in_the_history() {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, format!("{FRONT}\n# Cache\n\nOld.\n"));
    sandbox.saga(&["artifact", "edit", FILE, "--status", "approved"]).ok().says("1.10.0, approved");
    sandbox.commit_all("Approve");
    sandbox.git(&["mv", FILE, ".saga/artifacts/research/moved.md"]);
    sandbox.commit_all("Move");
    let edit = || sandbox.saga_with_input(&["artifact", "edit", "cache", "--body", "-"], "New.\n");
    edit().ok().says("1.11.0, review");
    edit().ok().says("unchanged");
    sandbox.commit_all("Revise");
    assert_eq!(sandbox.json(&["artifact", "show", "moved"])["body"], "\n# Cache\n\nNew.\n");
    let history = sandbox.json(&["artifact", "history", "cache"]);
    let revisions = history["revisions"].as_array().unwrap().iter();
    assert_eq!(
        json!(revisions.map(|one| [&one["subject"], &one["version"]]).collect::<Vec<_>>()),
        json!([["Revise", "1.11.0"], ["Move", "1.10.0"], ["Approve", "1.10.0"]])
    );
}

#[test]
fn a_relation_shows_from_both_ends() {
    let sandbox = Sandbox::new();
    let first = new(&sandbox, &["--type", "research", "--title", "First"]);
    let second = new(&sandbox, &["--type", "design", "--title", "Second", "--related", &first]);
    let related = |file: &str| sandbox.json(&["artifact", "show", file])["related"].clone();
    assert_eq!(related(&first)[0]["title"], "Second");
    assert_eq!(related(&second)[0]["title"], "First");
    sandbox.saga(&["artifact", "edit", &second, "--unrelated", &first]).ok();
    assert_eq!(related(&first), json!([]));
}

#[test]
fn check_names_each_fault_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, FRONT);
    let other = FRONT.replace("id: cache", "id: other");
    for (text, severity, code, line) in [
        ("# Notes\n".to_owned(), "error", "invalid", 1),
        (FRONT.to_owned(), "error", "duplicate-id", 2),
        (other.replace("type: research", "type: plan"), "error", "misplaced", 3),
        (other.replace("stage: 3", "stage: 4"), "error", "misplaced", 4),
        (other.replace("draft", "nearly"), "error", "invalid", 8),
        (other.replace("tags", "related_artifacts"), "warning", "missing-related", 9),
    ] {
        sandbox.write(".saga/artifacts/research/other.md", text);
        let problem = &sandbox.json(&["check"])["problems"][0];
        let found = json!([problem["severity"], problem["code"], problem["line"]]);
        assert_eq!(found, json!([severity, code, line]), "{problem}");
        assert!(problem["hint"].is_string(), "{problem}");
        sandbox.saga(&["artifact", "show", FILE]).ok();
    }
}

#[test]
fn an_agent_writes_only_where_its_mode_allows_and_approves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.saga(&["mode", "discovery"]).ok();
    let agent = |args: &[&str]| {
        Ran::of(sandbox.saga_command(&[&["artifact"], args].concat()).env("SAGA_AGENT", "scout"))
    };
    agent(&["new", "--type", "research", "--title", "A"]).ok();
    agent(&["new", "--type", "design", "--title", "A"]).exits(1).says("discovery mode");
    agent(&["edit", "research-a", "--status", "approved"]).exits(1).says("only a person");
    agent(&["edit", "research-a", "--status", "review"]).ok();
}

#[test]
fn in_a_worktree_artifacts_stay_in_that_worktree() {
    let sandbox = Sandbox::new();
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    let file = new(&sandbox, &["-C", "../side", "--type", "research", "--title", "Aside"]);
    assert!(sandbox.dir.join("side").join(&file).exists() && !sandbox.root.join(&file).exists());
}
