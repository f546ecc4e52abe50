//! The whole fleet, as a person sees and steers it from a clone that runs nothing.

use super::*;
use crate::mcp::client::Client;
use crate::model::{Model, Turn};

#[test]
#[ignore = "needs PostgreSQL"]
fn mail_checkpoints_and_sessions_reach_across_clones() {
    let fleet = Fleet::new(&[("s", &[], &["a", "b"])]);
    let agent = r#"cat > "$SCRATCH/prompt"
        if [ $SAGA_TASK_ID = b ] && [ ! -e "$SCRATCH/at-b" ]; then
            echo thinking; touch "$SCRATCH/at-b"; await go
            saga mail send --to human --subject "from afar"
            saga checkpoint open --on s/b --type decision --question "Which colour?"; exit
        fi"#;
    let running = fleet.start("one", &["--wait"], agent);
    fleet.awaited("at-b");
    wait_until("the task shows", || {
        fleet.json("project", &["status"])["running"][0]["ref"] == "s/b"
    });
    let status = fleet.json("project", &["status"]);
    assert!(status["done"] == 1 && status["running"][0]["machine"].is_string(), "{status}");
    fleet.saga("project", &["session", "list"]).ok().says("running");
    wait_until("the log shows", || {
        fleet.saga("project", &["session", "logs", "s"]).out.contains("thinking")
    });
    fleet.saga("project", &["claim", "s/b"]).exits(3);
    fleet.saga("project", &["diff", "s"]).exits(3).says("in another clone");

    let waiting = Running::of(
        fleet.command("project", &["mail", "wait"]),
        fleet.sandbox.dir.join("wait.log"),
    );
    fleet.mark("go");
    waiting.finish().ok().says("from afar");
    wait_until("the run waits", || running.said().contains("saga checkpoint resolve cp-1"));
    fleet.saga("project", &["mail", "send", "--to", "s", "--subject", "Mind the gap"]).ok();
    fleet.saga("project", &["checkpoint", "resolve", "cp-1", "--answer", "Teal"]).ok();
    running.finish().ok();
    let prompt = fleet.sandbox.scratch("prompt");
    assert!(prompt.contains("Teal") && prompt.contains("Mind the gap"), "{prompt}");
    assert_eq!(
        fleet.remote(&["log", "--format=%s", "main"]).matches("checkpoint(decision)").count(),
        1
    );

    // The laptop has not pulled, and without the setting it knows only its own files.
    assert_eq!(fleet.json("project", &["list"])["stories"][0]["landed"], true);
    assert_eq!(fleet.sandbox.json(&["list"])["stories"][0]["landed"], false);
    fleet.sandbox.git(&["pull", "-q"]);
    fleet.saga("project", &["reopen", "s/b"]).ok();
    assert_eq!(fleet.json("project", &["ready"])["tasks"][0]["id"], "b");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stopped_worker_stays_stopped_but_a_stopped_run_hands_over() {
    let fleet = Fleet::new(&[("s", &[], &["a"])]);
    let agent = r#"touch "$SCRATCH/$CLONE-begun"; await never"#;
    let first = fleet.start("one", &[], agent);
    fleet.awaited("one-begun");
    let second = fleet.start("two", &[], agent);
    wait_until("it waits", || second.said().contains("waiting for other clones"));
    first.signal("TERM");
    fleet.awaited("two-begun");
    fleet.saga("project", &["session", "stop", "s"]).ok();
    second.finish().exits(3);
    assert_eq!(fleet.calls(), ["one s/a", "two s/a"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_claim_by_hand_has_one_winner_among_clones() {
    let fleet = Fleet::new(&[("s", &[], &["a"])]);
    fleet.saga("one", &["--as", "ann", "claim"]).ok();
    fleet.saga("two", &["--as", "bob", "claim", "s/a"]).exits(3).says("ann");
    fleet.saga("two", &["release", "s/a"]).ok();
    fleet.saga("two", &["--as", "bob", "claim"]).ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_budget_holds_for_all_clones_together() {
    let stories = ["p", "q", "r", "s", "t", "u"].map(|id| (id, &[][..], &["a"][..]));
    let fleet = Fleet::new(&stories);
    // It stands in for Claude Code: it spends a dollar, or what it is allowed, and does nothing.
    let claude = r#"[ "$1" != --version ] || { echo 2.1.358; exit; }
        echo '{"hook_event_name":"SessionStart","source":"startup"}' | saga hook
        limit=$(echo "$*" | sed -n 's/.*--max-budget-usd \([0-9.]*\).*/\1/p')
        cost=$(awk "BEGIN { print $limit < 1 ? $limit : 1 }")
        echo $CLONE $cost >> "$SCRATCH/costs"; touch "$SCRATCH/$CLONE-begun"; await go
        echo '{"type":"result","subtype":"error_max_budget_usd","is_error":true,"total_cost_usd":'$cost'}'"#;
    fleet.sandbox.script("claude", &format!("{AWAIT}\n{claude}"));
    let start = |clone: &str| {
        Running::of(
            fleet.command(clone, &["run", "e", "-j", "2", "--max-cost", "2.5"]),
            fleet.sandbox.dir.join(format!("{clone}.log")),
        )
    };
    let runs = ["one", "two"].map(start);
    let leases = "SELECT count(*) FROM saga.leases WHERE name LIKE 'lease.%' AND expires > now()";
    wait_until("an agent runs", || !fleet.sandbox.scratch("costs").is_empty());
    wait_until("both clones work", || fleet.server.sql(leases) == "4");
    fleet.mark("go");
    for running in runs {
        running.finish().exits(3).says("its limit is $2.50");
    }
    let costs = fleet.sandbox.scratch("costs");
    let spent: f64 =
        costs.lines().map(|line| line.split_once(' ').unwrap().1.parse::<f64>().unwrap()).sum();
    assert!((2.49..2.51).contains(&spent), "{costs}");
    let shown = fleet.json("project", &["status"])["spend"]["costUsd"].as_f64().unwrap();
    assert!((shown - spent).abs() < 0.001, "{shown} and {spent}");
}

#[test]
#[ignore = "needs PostgreSQL and Claude Code"]
fn claude_codes_hooks_bring_mail_and_each_task_is_pushed_while_it_runs() {
    let fleet = Fleet::new(&[("s", &[], &["a", "b"])]);
    let pushed = format!("{AWAIT}\ntouch s-b.txt \"$SCRATCH/at-b\"; await go; env");
    let model = Model::start([
        Turn::shell("touch s-a.txt"),
        Turn::complete(1),
        Turn::shell(&pushed),
        Turn::complete(2),
        Turn::say("Done."),
    ]);
    let mut command = model.saga_command(&fleet.sandbox, &["run", "e"]);
    command.env("SAGA_COORDINATOR", fleet.server.url());
    let running = Running::of(command, fleet.sandbox.dir.join("run.log"));
    fleet.awaited("at-b");
    wait_until("the first task is pushed", || {
        fleet.remote(&["log", "--branches", "--format=%s"]).contains("task(s/a)")
    });
    fleet.saga("far", &["mail", "send", "--to", "s", "--subject", "Mind the gap"]).ok();
    fleet.mark("go");
    running.finish().ok();
    let told = model.requests()[3].to_string();
    assert!(told.contains("Mind the gap") && told.contains("SAGA_SLOT="));
    assert!(!told.contains(super::server::PASSWORD));
    assert_eq!(fleet.landed_tasks(), ["s/a", "s/b"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_mcp_client_sees_and_hears_of_other_clones() {
    let fleet = Fleet::new(&[("s", &[], &["a"])]);
    let mut client =
        Client::spawn(&mut fleet.command("one", &["mcp", "--as", "reader"])).initialized();
    client.request("resources/subscribe", json!({"uri": "saga://stories/s"}));
    fleet.saga("two", &["claim", "s/a"]).ok();
    assert_eq!(client.notification()["method"], "notifications/resources/updated");
    assert_eq!(client.call("ready", json!({}))["tasks"], json!([]));
}
