//! Limits on time and cycles, pauses, and `notify`.

use serde_json::json;

use super::*;

#[test]
fn the_time_limit_ends_the_agent_and_starts_no_other_story() {
    let sandbox = epic(&[("a", &[], &["t"]), ("b", &[], &["t"])]);
    let reply =
        run(&sandbox, &["e", "--json", "--max-time", "0.02"], "await never").exits(3).json();
    assert_eq!(column(&reply["stories"], "outcome"), ["limit", "limit"]);
    assert!(column(&reply["stories"], "reason").iter().all(|why| why.contains("--max-time")));
    assert!(!exists(&sandbox, ".saga/worktrees/b"));
    run(&sandbox, &["e"], "").ok();
}

#[test]
fn the_cycle_limit_counts_anew_for_each_run_and_spend_adds_up() {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["one", "two", "three", "four"]);
    run(&sandbox, &["s", "--max-cycles", "2"], "").exits(3).says("--max-cycles");
    assert_eq!(task_commits(&sandbox, "story/s"), ["s/one", "s/two"]);
    let reply = run(&sandbox, &["s", "--json", "--max-cycles", "2"], "").ok().json();
    assert_eq!(reply["stories"][0]["spend"]["cycles"], 4);
}

#[test]
fn an_agent_that_makes_no_progress_is_stopped_even_across_runs() {
    let sandbox = one_story();
    run(&sandbox, &["s", "--max-cycles", "2"], "exit 0").exits(3);
    let reply = run(&sandbox, &["s", "--json"], "exit 0").exits(3).says("failed 3 times").json();
    assert_eq!(calls(&sandbox).len(), 3);
    assert_eq!(reply["stories"][0]["spend"]["cycles"], 3);
    assert_eq!(sandbox.status_of("s/t"), "pending");
}

#[test]
fn a_silent_agent_is_ended() {
    let sandbox = one_story();
    sandbox.configure(json!({"worker": {"maxSilence": 0.003, "maxAttempts": 1}}));
    run(&sandbox, &["s"], "await never").exits(3).says("printed nothing");
}

#[test]
fn exit_code_75_pauses_and_uses_neither_an_attempt_nor_a_cycle() {
    let sandbox = one_story();
    sandbox.configure(json!({"worker": {"maxAttempts": 1}}));
    let started = std::time::Instant::now();
    let once = r#"! mkdir "$SCRATCH/once" || exit 75"#;
    run(&sandbox, &["s", "--max-cycles", "1"], once).ok().says("going on in 2 s");
    assert!(started.elapsed().as_secs() >= 2);
    assert_eq!(calls(&sandbox).len(), 2);
}

#[test]
fn a_pause_beyond_the_limit_ends_the_whole_run() {
    let sandbox = epic(&[("a", &[], &["t"]), ("b", &[], &["t"])]);
    sandbox.configure(json!({"worker": {"maxPause": 0}}));
    run(&sandbox, &["e"], "exit 75").exits(3).says("worker.maxPause");
    assert_eq!(calls(&sandbox), ["a/t"]);
}

#[test]
fn notify_runs_once_for_each_stopped_story_and_once_at_the_end() {
    let sandbox = epic(&[("bad", &[], &["t"]), ("after", &["bad"], &["t"]), ("good", &[], &["t"])]);
    let notify = r#"echo "$SAGA_EVENT:$SAGA_STORY_ID" >> "$SCRATCH/events"
        echo "$SAGA_MESSAGE" > "$SCRATCH/message"; cat > "$SCRATCH/details""#;
    sandbox.configure(json!({"notify": notify}));
    let reply =
        run(&sandbox, &["e", "--json"], "[ $SAGA_STORY_ID != bad ] || exit 1").exits(3).json();
    assert_eq!(sandbox.scratch("events"), "needs-person:bad\nended:\n");
    assert_eq!(sandbox.scratch("message"), "1 of 3 stories landed\n");
    assert_eq!(serde_json::from_str::<Value>(&sandbox.scratch("details")).unwrap(), reply);

    run(&sandbox, &["e"], "").ok();
    assert_eq!(sandbox.scratch("events"), "needs-person:bad\nended:\nended:\n");
}

#[test]
fn a_failing_notify_is_only_a_warning() {
    let sandbox = one_story();
    sandbox.configure(json!({"notify": "echo no mailer; exit 4"}));
    run(&sandbox, &["s"], "").ok().says("exit code 4: no mailer");
}
