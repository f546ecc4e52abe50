//! `saga run --exec`: the agent's surroundings, attempts, commits and limits.

use serde_json::json;

use super::{json, project_with, run, run_with_interlude, saga, task_commits};
use crate::support::{Sandbox, WRITE_FILE};

const COUNT: &str = r#"echo $SAGA_TASK_ID >> "$SCRATCH/tasks""#;

#[test]
fn each_task_becomes_one_commit_and_nothing_is_left_behind() {
    let sandbox = Sandbox::named("it's a \"café\"");
    sandbox.story("s", &[], &["a", "b"]);
    run(&sandbox, WRITE_FILE).ok();

    assert_eq!(task_commits(&sandbox, "main"), ["task(s/a): a", "task(s/b): b"]);
    let changed = sandbox.git(&["diff", "--name-only", "HEAD^", "HEAD"]);
    assert_eq!(changed, ".saga/stories/s/b.json\n.saga/stories/s/journal.md\ns-b.txt");
    let trailers = sandbox.git(&[
        "log",
        "-1",
        "--format=%(trailers:key=Saga-Story,key=Saga-Task,key=Saga-Agent)",
    ]);
    assert_eq!(trailers.lines().count(), 3, "{trailers}");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    assert_eq!(sandbox.git(&["branch", "--format=%(refname:short)"]), "main");
    assert!(!sandbox.root.join(".saga/worktrees/s").exists());
    run(&sandbox, COUNT).ok();
    assert_eq!(sandbox.scratch("tasks"), "");
}

#[test]
fn the_plan_is_committed_and_nothing_else_of_the_users() {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["a"]);
    sandbox.write("staged", "");
    sandbox.git(&["add", "staged"]);
    sandbox.write("README", "Edited.\n");
    sandbox.write("untracked", "");
    run(&sandbox, WRITE_FILE).ok();
    assert_eq!(sandbox.git(&["status", "--porcelain"]), " M README\nA  staged\n?? untracked");
}

#[test]
fn the_agent_runs_in_the_worktree_with_its_variables_and_this_saga() {
    let sandbox = project_with(&["a"]);
    let report = r#"printf '%s\n' "$PWD" "$(git branch --show-current)" "$SAGA_STORY_ID/$SAGA_TASK_ID" \
        "$SAGA_PROJECT_DIR" "$SAGA_AGENT" "$SAGA_SLOT" "$(saga --version)" > s-a.txt"#;
    run(&sandbox, report).ok();
    let seen = sandbox.read("s-a.txt");
    let [dir, branch, task, project, agent, slot, version] = seen.lines().collect::<Vec<_>>()[..]
    else {
        panic!("{seen}")
    };
    assert_eq!(dir, sandbox.root.join(".saga/worktrees/s").to_str().unwrap());
    assert_eq!([branch, task, project], ["story/s", "s/a", sandbox.root.to_str().unwrap()]);
    assert!(!["", "human"].contains(&agent) && slot.parse::<u8>().is_ok(), "{seen}");
    assert_eq!(version, saga(&sandbox, "--version").out.trim());
}

#[test]
fn the_prompt_holds_the_story_the_task_and_the_journal() {
    let sandbox = project_with(&["a", "b"]);
    saga(&sandbox, "edit s --description story-text --avoid story-avoid").ok();
    saga(
        &sandbox,
        "edit s/b --description task-text --guidance task-guidance --done-when task-end",
    )
    .ok();
    let note = "echo note-from-$SAGA_TASK_ID >> .saga/stories/s/journal.md";
    run(&sandbox, &format!(r#"cat > "$SCRATCH/prompt"; {note}; {WRITE_FILE}"#)).ok();

    let (prompt, journal) = (sandbox.scratch("prompt"), sandbox.read(".saga/stories/s/journal.md"));
    for text in [
        "story-text",
        "story-avoid",
        "task-text",
        "task-guidance",
        "task-end",
        "test -f s-b.txt",
        "## Completed\n- s/a",
        "note-from-a",
    ] {
        assert!(prompt.contains(text), "no {text} in {prompt}");
    }
    let places = ["note-from-a", "completed `a`", "note-from-b", "completed `b`"]
        .map(|text| journal.find(text));
    assert!(places[0].is_some() && places.is_sorted(), "{journal}");
}

#[test]
fn a_failed_gate_is_retried_with_its_output_in_the_prompt() {
    let sandbox = project_with(&["a"]);
    sandbox
        .saga(&["edit", "s/a", "--verify", "test -f s-a.txt || { expr 6000 + 42; false; }"])
        .ok();
    run(&sandbox, &format!("if grep -qx 6042; then {WRITE_FILE}; fi; {COUNT}")).ok();
    assert_eq!(sandbox.scratch("tasks"), "a\na\n");
    assert!(sandbox.read(".saga/stories/s/journal.md").contains("attempt 1 at `a` failed"));
}

#[test]
fn three_failures_stop_the_story_and_a_rerun_goes_on_with_its_work() {
    let sandbox = project_with(&["a", "b"]);
    run(&sandbox, &format!("{COUNT}; touch s-a.txt; [ $SAGA_TASK_ID = a ] || echo x >> draft"))
        .exits(3);
    assert_eq!(sandbox.scratch("tasks"), "a\nb\nb\nb\n");
    assert_eq!([sandbox.status_of("s/a"), sandbox.status_of("s/b")], ["completed", "pending"]);
    assert_eq!(sandbox.subjects("main"), ["Start", "Plan"]);
    saga(&sandbox, "status").ok().says("failed 3 times");

    run(&sandbox, &format!("{COUNT}; {WRITE_FILE}")).ok();
    assert_eq!(sandbox.scratch("tasks"), "a\nb\nb\nb\nb\n");
    assert_eq!(sandbox.read("draft"), "x\nx\nx\n");
}

#[test]
fn an_agent_that_exits_with_an_error_claims_nothing() {
    let sandbox = project_with(&["a"]);
    sandbox.configure(json!({"worker": {"maxAttempts": 1}}));
    run(&sandbox, &format!("{COUNT}; {WRITE_FILE}; exit 7")).exits(3).says("code 7");
    assert_eq!((&*sandbox.scratch("tasks"), &*sandbox.status_of("s/a")), ("a\n", "pending"));
}

#[test]
fn the_agents_commits_are_folded_and_kept_under_a_ref() {
    let sandbox = project_with(&["a"]);
    run(
        &sandbox,
        "for f in one s-a.txt; do touch $f; git add $f; git commit -qm own-$f; done; touch loose",
    )
    .ok();
    assert_eq!(sandbox.subjects("main"), ["Start", "Plan", "task(s/a): a"]);
    assert_eq!(sandbox.git(&["ls-files", ":!.saga"]), "README\nloose\none\ns-a.txt");
    let kept = sandbox.subjects("--glob=refs/saga/*");
    assert!(["own-one", "own-s-a.txt"].iter().all(|own| kept.iter().any(|s| s == own)), "{kept:?}");
}

#[test]
fn what_a_gate_writes_is_not_committed() {
    let sandbox = project_with(&["a"]);
    sandbox.saga(&["edit", "s/a", "--verify", "touch litter; echo more >> README"]).ok();
    run(&sandbox, WRITE_FILE).ok();
    assert_eq!(sandbox.git(&["ls-files", ":!.saga"]), "README\ns-a.txt");
    assert_eq!(sandbox.read("README"), "A project.\n");
}

#[test]
fn edits_after_the_last_task_become_a_fix_commit() {
    let sandbox = project_with(&["a"]);
    run(&sandbox, &format!("{WRITE_FILE}; saga done s/a && touch afterthought")).ok();
    assert_eq!(
        sandbox.subjects("main")[2..],
        ["task(s/a): a", "fix(s): edits after the last task"]
    );
}

#[test]
fn a_persons_edits_reach_the_next_attempt() {
    let sandbox = project_with(&["a", "b"]);
    let edits = || {
        saga(&sandbox, "edit s/a --description Reworded").ok();
        sandbox
            .saga(&["edit", "s/b", "--guidance", "second-thought", "--verify", "test -s s-b.txt"])
            .ok();
        saga(&sandbox, "task new s/c --subject c --after b").ok();
    };
    run_with_interlude(&sandbox, edits).ok();
    let prompt = sandbox.scratch("prompt-b");
    assert!(prompt.contains("second-thought") && prompt.contains("test -s"), "{prompt}");
    assert_eq!(task_commits(&sandbox, "main").len(), 3);
    assert_eq!(json(&sandbox, "show s/a")["task"]["description"], "Reworded");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_second_run_starts_no_second_worker() {
    let sandbox = project_with(&["a"]);
    let second = || {
        run(&sandbox, COUNT).exits(3);
        saga(&sandbox, "done s/a").exits(3);
        assert_eq!(json(&sandbox, "status")["running"][0]["ref"], "s/a");
    };
    run_with_interlude(&sandbox, second).ok();
    assert_eq!(sandbox.scratch("tasks"), "a\n");
}

#[test]
fn the_limit_on_cycles_counts_anew_for_each_run() {
    let sandbox = project_with(&["a", "b", "c"]);
    sandbox.configure(json!({"worker": {"maxCycles": 2}}));
    run(&sandbox, WRITE_FILE).exits(3).says("limit");
    assert_eq!(task_commits(&sandbox, "story/s").len(), 2);
    run(&sandbox, WRITE_FILE).ok();
}

#[test]
fn the_time_limit_ends_the_agent_and_uses_no_attempt() {
    let sandbox = project_with(&["a"]);
    sandbox.configure(json!({"worker": {"maxTime": 0.02, "maxAttempts": 1}}));
    run(&sandbox, "sleep 600").exits(3).says("worker.maxTime");
    sandbox.saga(&["run", "s", "--exec", WRITE_FILE, "--max-time", "5"]).ok();
}

#[test]
fn a_gate_that_hangs_fails_in_time() {
    let sandbox = project_with(&["a"]);
    sandbox.configure(json!({"worker": {"maxGateTime": 0.002, "maxAttempts": 1}}));
    sandbox.saga(&["edit", "s/a", "--verify", "sleep 600"]).ok();
    saga(&sandbox, "done s/a").exits(1).says("ran out of time");
    run(&sandbox, WRITE_FILE).exits(3).says("ran out of time");
    assert_eq!(sandbox.status_of("s/a"), "pending");
}

#[test]
fn commits_are_signed_when_git_is_set_to_sign() {
    let sandbox = Sandbox::new();
    let signer = r#"cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf '%s\n' '-----BEGIN PGP SIGNATURE-----' test '-----END PGP SIGNATURE-----'"#;
    sandbox.git(&["config", "gpg.program", sandbox.script("signer", signer).to_str().unwrap()]);
    sandbox.git(&["config", "commit.gpgSign", "true"]);
    sandbox.story("s", &[], &["a"]);
    // The base moves meanwhile, so the task's commit is made a second time.
    run_with_interlude(&sandbox, || {
        _ = sandbox.git(&["commit", "--allow-empty", "-qm", "Meanwhile"])
    })
    .ok();
    let log = sandbox.git(&["log", "--format=raw"]);
    assert_eq!(log.matches("\ngpgsig ").count(), sandbox.subjects("main").len() - 1, "{log}");
}
