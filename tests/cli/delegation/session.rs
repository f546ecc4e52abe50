//! `saga session`, detached runs, and stopping.

use super::*;

fn statuses(sandbox: &Sandbox) -> Vec<String> {
    column(&sandbox.json(&["session", "list"])["sessions"], "status")
}

#[test]
fn the_list_and_the_logs_keep_past_workers() {
    let sandbox = one_story();
    sandbox.saga(&["session", "list"]).ok().says("No worker");
    sandbox.saga(&["session", "logs"]).exits(1);
    run(&sandbox, &["s"], "echo first try; exit 1").exits(3);
    run(&sandbox, &["s"], r"printf 'second \033[2Jtry\n' >&2").ok();

    assert_eq!(statuses(&sandbox), ["completed"]);
    let names = column(&sandbox.json(&["session", "list", "--all"])["sessions"], "name");
    assert_eq!(names.len(), 2);
    sandbox.saga(&["session", "logs", &names[0]]).ok().says("first try");
    let readable = sandbox.saga(&["session", "logs", "s"]).ok().says("second").says("gate passed");
    assert!(!readable.out.contains('\x1b'));
    sandbox.saga(&["session", "logs", "s", "--raw"]).ok().says("second \x1b[2Jtry");
    sandbox.saga(&["session", "stop", "nobody"]).exits(1);
}

#[test]
fn following_and_attaching_show_the_log_until_the_worker_ends() {
    let sandbox = one_story();
    let running = Background::waiting_run(&sandbox, &["s"]);
    assert_eq!(statuses(&sandbox), ["running"]);
    let followers = [("logs -f", "followed"), ("attach", "attached")].map(|(verb, file)| {
        let script = format!(r#"exec "$0" session {verb} s > "$SCRATCH/{file}""#);
        let follower =
            Background::of(sandbox.command("sh").args(["-c", &script, crate::support::SAGA]));
        wait_until("the log shows", || sandbox.scratch(file).contains("working"));
        (follower, file)
    });
    mark(&sandbox, "go");
    running.wait().ok();
    for (follower, file) in followers {
        follower.wait().ok();
        assert!(sandbox.scratch(file).contains("landed on main"));
    }
}

#[test]
fn stopping_one_story_lets_the_others_go_on() {
    let sandbox = epic(&[("a", &[], &["t"]), ("b", &[], &["t"])]);
    let running = Background::waiting_run(&sandbox, &["e"]);
    sandbox.saga(&["session", "stop", "a"]).ok().says("stopped saga-story-a-");
    mark(&sandbox, "go");
    running.wait().exits(3).says("stopped on request");
    assert_eq!(task_commits(&sandbox, "main"), ["b/t"]);
    assert_eq!(sandbox.read(".saga/worktrees/a/draft"), "draft\n");
}

#[test]
fn a_grandchild_that_ignores_sigterm_outlives_no_stop_and_a_bystander_outlives_all() {
    let work = agent(
        r#"sh -c 'trap "" TERM INT HUP; echo $$ > "$SCRATCH/grandchild"; exec sleep 60' & await go"#,
    );
    for how in ["stop", "INT", "TERM", "KILL", "exit"] {
        let sandbox = one_story();
        let bystander = Background::of(sandbox.command("sleep").arg("60"));
        let running = Background::of(&mut sandbox.saga_command(&["run", "s", "--exec", &work]));
        let grandchild = awaited(&sandbox, "grandchild");
        match how {
            "stop" => _ = (sandbox.saga(&["session", "stop"]).ok(), running.wait().exits(3)),
            "exit" => {
                mark(&sandbox, "go");
                running.wait().ok();
            }
            "KILL" => {
                running.signal(how);
                sandbox.saga(&["recover", "--fix"]).ok();
            }
            _ => _ = running.signal(how).exits(3),
        }
        assert!(!is_alive(&grandchild), "{how}");
        assert!(is_alive(&bystander.pid()), "{how}");
    }
}

#[test]
fn a_process_that_has_a_dead_workers_id_is_left_alone() {
    let sandbox = one_story();
    let running = Background::waiting_run(&sandbox, &["s"]);
    let (pid, bystander) = (running.pid(), Background::of(sandbox.command("sleep").arg("60")));
    running.signal("KILL");
    let file = shell(&sandbox, "ls .git/saga/workers/*.json");
    let record = sandbox.read(file.trim());
    assert!(record.contains(&format!("\"pid\": {pid}")));
    sandbox.write(
        file.trim(),
        record.replace(&format!("\"pid\": {pid}"), &format!("\"pid\": {}", bystander.pid())),
    );

    sandbox.saga(&["session", "stop", "s"]).ok().says("No worker was running");
    run(&sandbox, &["s"], "").ok();
    assert!(is_alive(&bystander.pid()));
}

#[test]
fn ctrl_c_keeps_the_work_and_uses_no_attempt() {
    let sandbox = epic(&[("a", &[], &["t"]), ("b", &[], &["t"])]);
    sandbox.configure(serde_json::json!({"worker": {"maxAttempts": 1}}));
    Background::waiting_run(&sandbox, &["e"]).signal("INT").exits(3).says("saga run a");
    assert_eq!(calls(&sandbox), ["a/t"]);
    sandbox.saga(&["recover"]).ok().says("no worker left anything");
    run(&sandbox, &["e"], "").ok();
    assert_eq!(sandbox.read("draft"), "draft\n");
}

/// Detaches a run of `s` with this environment, and returns its name once its agent is at work.
fn detach(sandbox: &Sandbox, variable: &str, value: &str) -> String {
    let work = waiting_agent() + ";";
    let mut command = sandbox.saga_command(&["--json", "run", "s", "--detach", "--exec", &work]);
    command.args(["-j", "2", "--max-time", "1.5", "--max-cycles", "4", "--land", "merge"]);
    let reply = Background::of(command.env(variable, value)).wait().ok().json();
    awaited(sandbox, "agent");
    assert_eq!(statuses(sandbox), ["running"]);
    reply["session"].as_str().unwrap().to_owned()
}

fn see_out(sandbox: &Sandbox, name: &str) {
    mark(sandbox, "go");
    sandbox.saga(&["session", "logs", "-f", name]).ok().says("landed on main");
    sandbox.saga(&["session", "stop"]).ok();
    assert_eq!(task_commits(sandbox, "main"), ["s/t"]);
}

#[test]
fn a_detached_run_needs_no_tmux_and_can_be_stopped_by_its_name() {
    let sandbox = one_story();
    let path = narrow_path(&sandbox);
    let name = detach(&sandbox, "PATH", &path);
    sandbox.saga(&["session", "stop", &name]).ok().says("stopped");
    assert!(!is_alive(&awaited(&sandbox, "agent")));

    std::fs::remove_file(sandbox.dir.join("agent")).unwrap();
    see_out(&sandbox, &detach(&sandbox, "PATH", &path));
}

#[test]
#[ignore = "needs tmux"]
fn a_detached_run_lives_in_a_tmux_server_that_ends_with_it() {
    let sandbox = one_story();
    let sockets = sandbox.dir.join("tmp");
    let name = detach(&sandbox, "TMUX_TMPDIR", sockets.to_str().unwrap());
    let tmux = |args: &[&str]| {
        Ran::of(sandbox.command("tmux").env("TMUX_TMPDIR", &sockets).args(["-L", &name]).args(args))
    };
    wait_until("the pane shows progress", || tmux(&["capture-pane", "-p"]).out.contains("t: t"));
    see_out(&sandbox, &name);
    wait_until("the server ends", || tmux(&["has-session"]).code != Some(0));
}
