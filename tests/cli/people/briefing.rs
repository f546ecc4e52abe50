use serde_json::{Value, json};

use crate::support::{Sandbox, WRITE_FILE};

fn hook(sandbox: &Sandbox, mut event: Value) -> String {
    event["cwd"] = json!(sandbox.root);
    sandbox.saga_with_input(&["hook"], event.to_string()).ok().out
}

#[test]
fn the_digest_says_where_the_work_stands() {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["a", "b", "c"]);
    sandbox.saga(&["run", "s/a", "--exec", WRITE_FILE]).ok();
    sandbox
        .saga(&["checkpoint", "open", "--on", "s/b", "--type", "decision", "--question", "Tabs?"])
        .ok();
    sandbox.saga(&["checkpoint", "resolve", "cp-1", "--answer", "Spaces"]).ok();
    sandbox
        .saga(&[
            "checkpoint",
            "open",
            "--on",
            "s/c",
            "--type",
            "human-action",
            "--question",
            "Log in",
        ])
        .ok();
    sandbox.write(".saga/messages/inbox/human/note.md", "# Lunch\n");

    let digest = sandbox.saga(&["prime", "s"]).ok().out;
    for part in [
        "- s is held, 1 of 3 tasks complete",
        "## Next\n- s/b: b\n- s/c: c",
        "## Blockers\n- s/c waits for a person (cp-2): Log in",
        "- s/b: Tabs? **Answer:** Spaces",
        "## Unread mail\n- human: Lunch (note)",
        "## Completed\n- s/a: a",
        "worker-s completed `a`",
        "## The task at hand\nb: b",
    ] {
        assert!(digest.contains(part), "{part:?} is not in:\n{digest}");
    }
}

#[test]
fn the_digest_stays_small_on_any_plan_and_says_what_it_left_out() {
    let sandbox = Sandbox::new();
    let (long, text) = ("x".repeat(190), "語 ".repeat(3000));
    let story = |n: usize| {
        let task = |t: usize| {
            let status = ["completed", "in_progress", "pending"][t % 3];
            json!({"id": format!("{long}{t}"), "subject": text, "description": text, "status": status, "blockedBy": []})
        };
        let story = json!({"id": format!("{long}{n}"), "title": text, "description": text.replace(' ', "\n")});
        json!({"story": story, "tasks": (0..30).map(task).collect::<Vec<_>>(), "journal": text.replace(' ', "\n")})
    };
    let plan = json!({"stories": (0..3).map(story).collect::<Vec<_>>()});
    sandbox.saga_with_input(&["import", "-"], plan.to_string()).ok();
    (0..40).for_each(|n| sandbox.write(&format!(".saga/messages/inbox/human/{n}.md"), &text));

    for reference in [None, Some(format!("{long}0")), Some(format!("{long}0/{long}2"))] {
        let args: Vec<&str> = ["prime"].into_iter().chain(reference.as_deref()).collect();
        let digest = sandbox.saga(&args).ok().says("## Left out").says("Unread mail: ").out;
        assert!(digest.len() < 8000, "{}", digest.len());
    }
}

#[test]
fn a_session_starts_with_the_digest_also_after_compaction() {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["a"]);
    for source in ["startup", "compact"] {
        let answer = hook(&sandbox, json!({"hook_event_name": "SessionStart", "source": source}));
        let answer: Value = serde_json::from_str(&answer).unwrap();
        assert_eq!(answer["hookSpecificOutput"]["additionalContext"], sandbox.saga(&["prime"]).out);
    }
}

#[test]
fn an_agents_own_steps_are_recorded_once_and_change_no_plan() {
    let sandbox = Sandbox::new();
    let used = |tool: &str, input: Value, response: Value| {
        let event = json!({"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": input, "tool_response": response});
        assert_eq!(hook(&sandbox, event), "");
    };
    for status in ["pending", "completed"] {
        let todos = json!([{"content": "Read", "status": status}, {"content": "Write", "status": "pending"}]);
        used("TodoWrite", json!({"todos": todos}), json!({}));
    }
    used("TaskCreate", json!({"subject": "Tidy up"}), json!({"task": {"id": "9"}}));
    used(
        "TaskUpdate",
        json!({"taskId": "9"}),
        json!({"statusChange": {"from": "pending", "to": "completed"}}),
    );

    let progress = sandbox.read(".saga/todos/session/progress.md");
    let steps: Vec<&str> = progress.lines().map(|line| &line[line.find('[').unwrap()..]).collect();
    let expected = [
        "[pending] Read",
        "[pending] Write",
        "[completed] Read",
        "[pending] #9 Tidy up",
        "[completed] #9 Tidy up",
    ];
    assert_eq!(steps, expected);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}
