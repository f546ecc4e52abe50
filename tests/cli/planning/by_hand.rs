//! `claim`, `done`, `release` and `reopen`.

use serde_json::json;

use super::{column, json, project_with, ready, refuses, run, saga, task_commits};
use crate::support::{Sandbox, WRITE_FILE, wait_until};

#[test]
fn a_claim_holds_a_task_without_changing_a_file() {
    let sandbox = project_with(&["a", "b"]);
    refuses(&sandbox, "claim s/b", 3, "not-ready");
    saga(&sandbox, "--as one claim s").ok();
    assert_eq!(sandbox.status_of("s/a"), "in_progress");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    saga(&sandbox, "--as two claim s/a").exits(3).says("one");
    refuses(&sandbox, "--as two release s/a", 1, "not-yours");
    saga(&sandbox, "--as one release s/a").ok();
    assert_eq!(ready(&sandbox), ["s/a"]);
}

#[test]
fn a_claim_expires_and_only_its_holder_renews_it() {
    let sandbox = project_with(&["a"]);
    saga(&sandbox, "--as one claim s/a").ok();
    refuses(&sandbox, "--as two claim s/a --renew", 3, "not-ready");
    saga(&sandbox, "--as one claim s/a --renew --minutes 0.002").ok();
    wait_until("the claim expires", || ready(&sandbox) == ["s/a"]);
    saga(&sandbox, "--as two claim s/a").ok();
}

#[test]
fn done_runs_the_gate_and_names_what_it_unblocked() {
    let sandbox = project_with(&["a", "b"]);
    refuses(&sandbox, "done s/b", 3, "blocked");
    refuses(&sandbox, "done s/a", 1, "gate-failed");
    assert_eq!(sandbox.status_of("s/a"), "pending");

    sandbox.write("s-a.txt", "");
    assert_eq!(column(&json(&sandbox, "-C .saga done s/a")["unblocked"], "id"), ["b"]);
    assert_eq!(sandbox.subjects("main"), ["Start", "Plan"]);
    saga(&sandbox, "done s/a").ok().says("already");
}

#[test]
fn the_last_task_of_a_story_unblocks_the_next_story() {
    let sandbox = Sandbox::new();
    saga(&sandbox, "epic new e --title E").ok();
    sandbox.story("s", &["--epic", "e"], &["a"]);
    sandbox.story("next", &["--after", "s"], &["x"]);
    sandbox.write("s-a.txt", "");
    assert_eq!(column(&json(&sandbox, "done s/a")["unblocked"], "story"), ["next"]);
}

#[test]
fn done_commits_the_work_with_its_status_when_asked() {
    let sandbox = project_with(&["a"]);
    sandbox.write("s-a.txt", "");
    saga(&sandbox, "done s/a --commit").ok();
    assert_eq!(task_commits(&sandbox, "main"), ["task(s/a): a"]);
    assert_eq!(
        sandbox.git(&["diff", "--name-only", "HEAD^", "HEAD"]),
        ".saga/stories/s/a.json\ns-a.txt"
    );
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_task_with_no_gate_completes_as_unverified() {
    let sandbox = project_with(&[]);
    saga(&sandbox, "task new s/a --subject A").ok();
    saga(&sandbox, "done s/a").ok().says("unverified");
    assert_eq!(json(&sandbox, "status")["unverified"], json!(1));
}

#[test]
fn reading_runs_no_gate() {
    let sandbox = project_with(&["a"]);
    sandbox.saga(&["edit", "s/a", "--verify", r#"echo ran > "$SCRATCH/gate""#]).ok();
    for line in [
        "status",
        "list",
        "ready",
        "show s/a",
        "check",
        "export",
        "claim",
        "run s --exec true --dry-run",
    ] {
        saga(&sandbox, line);
    }
    assert_eq!(sandbox.scratch("gate"), "");
}

#[test]
fn a_reopened_task_is_done_again_whether_or_not_its_story_landed() {
    for land in ["merge", "none"] {
        let sandbox = project_with(&["a", "b"]);
        sandbox.saga(&["run", "s", "--exec", WRITE_FILE, "--land", land]).ok();
        saga(&sandbox, "reopen s/b").ok();
        assert_eq!(ready(&sandbox), ["s/b"]);
        run(&sandbox, "echo $SAGA_TASK_ID >> again").ok();
        assert_eq!(sandbox.read("again"), "b\n");
    }
}
