//! One supervisor runs a story's agents and gates, one after another.

use super::*;
use crate::support::SAGA;

#[test]
fn nothing_of_one_command_reaches_the_next() {
    let sandbox = epic(&[("s", &[], &["t", "u"])]);
    let note = r#"echo "$PPID ${SAGA_JOB:-gate} $SAGA_TASK_ID" >> "$SCRATCH/seen"
        kill -0 "$(cat "$SCRATCH/orphan")" && echo alive >> "$SCRATCH/seen"
        (setsid sleep 600 & echo $! > "$SCRATCH/orphan")"#;
    sandbox.saga(&["edit", "s/u", "--verify", &format!("{note}; test -f s-u.txt")]).ok();
    run(&sandbox, &["s"], note).ok();
    let seen = sandbox.scratch("seen");
    let supervisor = seen.split(' ').next().unwrap();
    assert_eq!(seen.replace(supervisor, ""), " task t\n gate u\n task u\n gate u\n gate u\n");
    assert!(!Path::new("/proc").join(supervisor).exists());
}

#[test]
fn one_that_is_ended_fails_its_command_and_is_replaced() {
    for signal in ["TERM", "KILL"] {
        let sandbox = one_story();
        let end = format!(r#"mkdir "$SCRATCH/once" && kill -{signal} $PPID && await never"#);
        run(&sandbox, &["s"], &end).ok().says("attempt 1 failed");
        assert_eq!(calls(&sandbox), ["s/t", "s/t"]);
    }
}

#[test]
fn it_serves_a_run_of_the_first_release_after_an_upgrade() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(SAGA);
    command.arg("__supervise").arg(sandbox.dir.join("lock")).args(["/dev/null", "terminate"]);
    command.args(["sh", "-c", "echo said; exit 7"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let _lifeline = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(7), &b"said\n"[..]));
}
