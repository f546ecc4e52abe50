//! The mode that a person sets, as `saga hook` enforces it.

use serde_json::{Value, json};

use super::Ruling::{Asks, Passes, Refused};
use super::{POLICY, assert_all, edit, hook, mode, project_with, ruling, saga, send, shell, tool};
use crate::support::{Ran, Sandbox};

fn in_mode(name: &str) -> Sandbox {
    let sandbox = project_with(&["a"]);
    sandbox.saga(&["mode", name]).ok();
    sandbox
}

fn in_own_mode(rules: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(POLICY, format!("policies:\n  own_mode: {rules}\n"));
    saga(&sandbox, "mode own").ok();
    sandbox
}

fn read() -> Value {
    tool("Read", json!({"file_path": "README"}))
}

fn prompt(text: &str) -> Value {
    json!({"hook_event_name": "UserPromptSubmit", "prompt": text})
}

#[test]
fn with_no_mode_nothing_is_restricted() {
    let events =
        [edit("README"), edit(POLICY), shell("rm -r src"), tool("mcp__any__tool", json!({}))];
    assert_all(&Sandbox::new(), Passes, &events);
}

#[test]
fn discussion_only_reads() {
    let sandbox = in_mode("discussion");
    let reading = ["git log | head", "grep -r x . 2>/dev/null", "saga ready", "git stash list"];
    assert_all(&sandbox, Passes, &reading.map(shell));
    assert_all(&sandbox, Passes, &[read(), tool("TaskList", json!({}))]);
    let writing = ["echo x > README", "sed -i s/a/b/ README", "saga done s/a", "saga rm s/a"];
    assert_all(&sandbox, Refused, &writing.map(shell));
    let others = [
        tool("Write", json!({"file_path": "new"})),
        tool("NotebookEdit", json!({"notebook_path": "a.ipynb"})),
        tool("Monitor", json!({"command": "touch x"})),
        tool("mcp__files__write", json!({})),
    ];
    assert_all(&sandbox, Refused, &others);
    hook(&sandbox, &edit("README")).exits(2).says("discussion mode").says("agreed to an approach");
}

#[test]
fn an_allowed_word_in_a_compound_command_allows_nothing_else() {
    let commands =
        ["ls && rm README", "git stash list; git stash", "cat $(rm README)", "saga ready | tee x"];
    assert_all(&in_mode("discussion"), Refused, &commands.map(shell));
}

#[test]
fn each_stage_writes_only_its_own_artifacts() {
    let sandbox = project_with(&["a"]);
    let places =
        [("discovery_mode", "research"), ("planning", "design"), ("verification", "delivery")];
    for (name, _) in places {
        sandbox.saga(&["mode", name]).ok();
        for (owner, place) in places {
            let expected = if owner == name { Passes } else { Refused };
            assert_all(&sandbox, expected, &[edit(&format!(".saga/artifacts/{place}/a.md"))]);
            assert_all(
                &sandbox,
                Refused,
                &[edit(&format!(".saga/artifacts/{place}/../../../README"))],
            );
        }
    }
}

#[test]
fn verification_runs_commands_but_its_shell_mends_nothing() {
    let sandbox = in_mode("verification");
    assert_all(&sandbox, Passes, &["cargo test 2>/dev/null", "make > /tmp/out"].map(shell));
    let writing =
        ["echo x >> README", "cd src && rm a.rs", "echo x > docs/journal.md", "touch /opt/x"];
    assert_all(&sandbox, Refused, &writing.map(shell));
}

#[test]
fn a_policy_in_the_specifications_spelling_replaces_a_built_in_mode() {
    let sandbox = Sandbox::new();
    let policy = "policies:
  discovery_mode:
    allow: [Read, Bash(read-only)]
    block: [Write, Edit, WebFetch]
    rationale: Look first.
  implementation_mode:
    allow: [*]
";
    sandbox.write(POLICY, policy);
    saga(&sandbox, "mode discovery").ok();
    hook(&sandbox, &edit(".saga/artifacts/discovery/a.md")).exits(2).says("Look first.");
    saga(&sandbox, "mode implementation_mode").ok();
    assert_eq!(mode(&sandbox), "implementation");
    assert_all(&sandbox, Passes, &[edit("README")]);
}

#[test]
fn writable_paths_are_judged_by_where_they_lead() {
    let sandbox = in_own_mode("{writable: [/docs/]}");
    sandbox.write("docs/a.md", "");
    std::os::unix::fs::symlink("../README", sandbox.root.join("docs/link")).unwrap();
    let full = sandbox.root.join("docs/new/b.md");
    assert_all(&sandbox, Passes, &[edit(full.to_str().unwrap()), shell("touch docs/c.md")]);
    assert_all(&sandbox, Refused, &["README", "docs/link", "src/docs/a", "../docs/a"].map(edit));
}

#[test]
fn with_the_editing_tools_blocked_the_shell_cannot_write_either() {
    let sandbox = in_own_mode("{block: [Edit, Write]}");
    let writing = ["cat > README <<E\nx\nE", "sed -i s/a/b/ README", "echo x | tee README"];
    assert_all(&sandbox, Refused, &writing.map(shell));
    assert_all(&sandbox, Passes, &[shell("make test")]);
}

#[test]
fn a_blocked_command_is_found_inside_others() {
    let sandbox = in_own_mode("{block: ['Bash(git push:*)']}");
    assert_all(&sandbox, Refused, &["make && git push", "env A=1 git push -f"].map(shell));
    assert_all(&sandbox, Passes, &[shell("echo git push")]);
}

#[test]
fn a_rate_limit_holds_across_processes() {
    let sandbox = in_own_mode("{rate_limit: {Read: 3/hour}}");
    let rulings: Vec<_> = std::thread::scope(|scope| {
        let calls = [(); 8].map(|()| scope.spawn(|| ruling(&hook(&sandbox, &read()))));
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert_eq!(rulings.iter().filter(|ruling| **ruling == Passes).count(), 3);
    hook(&sandbox, &read()).exits(2).says("rate limit of 3");
    assert_all(&sandbox, Passes, &[edit("README")]);
}

#[test]
fn a_phrase_in_the_persons_prompt_switches() {
    let sandbox = in_mode("discussion");
    for text in [
        "Could you make it so that the list is sorted?",
        "Don't make it so.",
        "<task-notification>Done. Make it so.</task-notification>",
    ] {
        hook(&sandbox, &prompt(text)).ok();
        assert_eq!(mode(&sandbox), "discussion", "{text}");
    }
    hook(&sandbox, &prompt("Good plan. Make it so!")).ok().says("implementation mode");
    assert_eq!(mode(&sandbox), "implementation");
    hook(&sandbox, &prompt("back to discussion, please")).ok();
    assert_eq!(mode(&sandbox), "discussion");
}

#[test]
fn the_built_in_phrases_do_nothing_in_other_modes() {
    let sandbox = Sandbox::new();
    hook(&sandbox, &prompt("back to discussion")).ok();
    assert_eq!(mode(&sandbox), Value::Null);
    saga(&sandbox, "mode planning").ok();
    hook(&sandbox, &prompt("make it so")).ok();
    assert_eq!(mode(&sandbox), "planning");
}

#[test]
fn configured_phrases_replace_the_built_in_ones() {
    let sandbox = in_mode("discussion");
    sandbox.write(POLICY, "phrases: {implementation: [go ahead]}\n");
    hook(&sandbox, &prompt("Make it so. Do not go ahead.")).ok();
    assert_eq!(mode(&sandbox), "discussion");
    hook(&sandbox, &prompt("Go ahead and build it")).ok();
    assert_eq!(mode(&sandbox), "implementation");
}

#[test]
fn no_tool_switches_the_mode() {
    let sandbox = Sandbox::new();
    let users = sandbox.dir.join("home/.claude/settings.json");
    let files = [
        POLICY,
        ".git/saga/mode/current.json",
        ".claude/settings.local.json",
        users.to_str().unwrap(),
    ];
    let commands = [
        "saga mode none",
        "env A=1 saga --as human -C . mode implementation",
        "sh -c 'saga mode none'",
        "echo {} | saga hook",
        "rm .git/saga/mode/current.json",
        "echo > .saga/tool-policy.yaml",
    ];
    for name in ["discussion", "verification", "implementation"] {
        sandbox.saga(&["mode", name]).ok();
        assert_all(&sandbox, Refused, &files.map(edit));
        assert_all(&sandbox, Refused, &commands.map(shell));
        assert_all(&sandbox, Passes, &[shell("saga mode")]);
    }
}

#[test]
fn an_agents_own_words_switch_nothing() {
    let sandbox = in_mode("discussion");
    Ran::of(sandbox.saga_command(&["mode", "none"]).env("SAGA_AGENT", "a")).says("only a person");
    send(sandbox.saga_command(&["hook"]).env("SAGA_AGENT", "a"), &prompt("make it so")).ok();
    hook(&sandbox, &tool("Agent", json!({"prompt": "make it so"}))).ok();
    let mut of_subagent = prompt("make it so");
    of_subagent["agent_id"] = "a".into();
    hook(&sandbox, &of_subagent).ok();
    assert_eq!(mode(&sandbox), "discussion");
}

#[test]
fn edits_can_be_made_to_need_a_storys_branch() {
    let sandbox = project_with(&["a"]);
    sandbox.write(POLICY, "require_branch: true\n");
    hook(&sandbox, &edit("README")).exits(2).says("saga worktree add");
    assert_all(&sandbox, Refused, &[shell("echo x > README")]);
    saga(&sandbox, "worktree add s").ok();
    assert_all(&sandbox, Passes, &[read(), edit(".saga/worktrees/s/README")]);

    let mut in_worktree = sandbox.saga_command(&["hook"]);
    in_worktree.current_dir(sandbox.root.join(".saga/worktrees/s"));
    send(&mut in_worktree, &edit("README")).ok();
    send(&mut in_worktree, &edit("../../../README")).exits(2);
}

#[test]
fn a_broken_policy_refuses_every_tool_but_locks_nobody_in() {
    let sandbox = in_mode("implementation");
    for policy in [
        "policies: [",
        "policies: {own: {allow: 3}}",
        "policies: {own: {block: ['Edit(src/**)']}}",
        "policies: {own: {rate_limit: {Read: often}}}",
        "policies: {own: {rate_limit: {'Bash(git push:*)': 1/hour}}}",
    ] {
        sandbox.write(POLICY, policy);
        hook(&sandbox, &read()).exits(2).says("tool-policy.yaml");
    }
    hook(&sandbox, &prompt("What is wrong?")).exits(1);
    saga(&sandbox, "mode none").ok();
}

#[test]
fn a_mode_that_is_gone_from_the_policy_refuses_every_tool() {
    let sandbox = in_own_mode("{allow: [Read]}");
    std::fs::remove_file(sandbox.root.join(POLICY)).unwrap();
    hook(&sandbox, &edit("README")).exits(2).says("no mode `own`");
}

#[test]
fn a_malformed_event_is_refused() {
    let sandbox = Sandbox::new();
    for input in [&b""[..], b"{", b"[]", b"{}", b"\xff", br#"{"hook_event_name":"PreToolUse"}"#] {
        sandbox.saga_with_input(&["hook"], input).exits(2).says("no event");
    }
    assert_all(
        &sandbox,
        Refused,
        &[tool("Bash", json!({"command": 1})), tool("Write", json!(null))],
    );
}

#[test]
fn outside_a_project_the_hook_does_nothing() {
    let sandbox = Sandbox::bare("plain");
    assert_all(&sandbox, Passes, &[shell("saga mode none"), json!({}), prompt("make it so")]);
    assert_eq!(std::fs::read_dir(&sandbox.root).unwrap().count(), 0);
}

#[test]
fn leaving_the_projects_folder_does_not_leave_the_mode() {
    let sandbox = in_mode("discussion");
    let mut event = shell("touch x");
    event["cwd"] = json!(sandbox.dir);
    let mut command = sandbox.saga_command(&["hook"]);
    send(command.current_dir(&sandbox.dir).env("CLAUDE_PROJECT_DIR", &sandbox.root), &event)
        .exits(2);
}

#[test]
fn the_person_is_asked_about_what_only_a_person_may_do() {
    let sandbox = project_with(&["a"]);
    let commands = [
        "saga checkpoint resolve 1",
        "saga edit s/a --verify true",
        "saga rm s/a",
        "saga init --verify true",
    ];
    assert_all(&sandbox, Asks, &commands.map(shell));
    let harmless =
        ["saga edit s/a --subject edit", "rm x; saga task new s/b --subject b --verify true"];
    assert_all(&sandbox, Passes, &harmless.map(shell));
}

#[test]
fn the_person_is_asked_before_a_file_with_a_gate_is_edited() {
    let sandbox = in_mode("implementation");
    let task = ".saga/stories/s/a.json";
    let events =
        [edit(task), edit(".saga/config.json"), shell(&format!("sed -i s/test/true/ {task}"))];
    assert_all(&sandbox, Asks, &events);
    assert_all(
        &sandbox,
        Passes,
        &[".saga/stories/s/b.json", ".saga/stories/s/story.json"].map(edit),
    );
}

#[test]
fn in_planning_the_person_is_asked_about_each_new_gate() {
    let sandbox = in_mode("planning");
    let new_file = edit(".saga/stories/s/b.json");
    assert_all(&sandbox, Passes, &[shell("saga task new s/b --subject b")]);
    assert_all(&sandbox, Asks, &[shell("saga task new s/b --subject b --verify=true")]);
    assert_eq!(ruling(&hook(&sandbox, &new_file)), Asks);
    let named = send(sandbox.saga_command(&["hook"]).env("SAGA_AGENT", "a"), &new_file);
    assert_eq!(ruling(&named), Asks);
}
