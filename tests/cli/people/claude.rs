//! With the real Claude Code, and a scripted model.

use serde_json::json;

use crate::model::{Model, Turn};
use crate::support::Sandbox;

#[test]
#[ignore = "needs Claude Code"]
fn the_agent_opens_a_decision_and_the_next_run_tells_the_model_the_answer() {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["a"]);
    let ask =
        "touch begun.txt; saga checkpoint open --on s/a --type decision --question 'Which store?'";
    let model = Model::start([Turn::start(1), Turn::shell(ask)]);

    model.saga(&sandbox, &["run", "s"]).exits(3).says("saga checkpoint resolve cp-1");
    assert_eq!(model.requests().len(), 2, "the agent is ended once it has asked");

    sandbox.saga(&["checkpoint", "resolve", "cp-1", "--answer", "Use the blue one"]).ok();
    model.add([
        Turn::start(1),
        Turn::shell("mv begun.txt s-a.txt"),
        Turn::complete(1),
        Turn::say("Done."),
    ]);
    model.saga(&sandbox, &["run", "s"]).ok().says("landed");
    assert!(model.requests()[2]["messages"].to_string().contains("Use the blue one"));
}

#[test]
#[ignore = "needs Claude Code"]
fn mail_reaches_the_model_mid_run_and_its_own_tasks_are_only_recorded() {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["a"]);
    let model = Model::start([
        Turn::shell(
            "touch s-a.txt; saga --as lead mail send --to s --subject Steer --body \"Use $((6 * 7)) tabs\"",
        ),
        Turn::call("TaskCreate", json!({"subject": "Look around", "description": "First."})),
        Turn::complete(2),
        Turn::complete(1),
        Turn::say("Done."),
    ]);
    model.saga(&sandbox, &["run", "s"]).ok();

    assert!(model.requests()[1]["messages"].to_string().contains("Use 42 tabs"));
    assert_eq!(model.fresh_starts(), [0]);
    assert!(
        sandbox.read(".saga/todos/s/progress.md").contains("worker-s [completed] #2 Look around")
    );
    assert_eq!(sandbox.json(&["list"])["stories"][0]["total"], 1);
}
