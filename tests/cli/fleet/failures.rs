//! Nothing is lost or done twice, whichever machine dies or sleeps.

use super::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn three_clones_land_thirty_stories_through_a_kill_a_pause_and_a_restart() {
    let ids: Vec<String> = (1..=30).map(|number| format!("s{number:02}")).collect();
    let earlier: Vec<Vec<&str>> = (0..30)
        .map(|at| Vec::from_iter((at >= 10 && at % 3 == 0).then(|| &*ids[at - 10])))
        .collect();
    let stories: Vec<_> =
        ids.iter().zip(&earlier).map(|(id, after)| (&**id, &after[..], &["a", "b"][..])).collect();
    let fleet = Fleet::new(&stories);
    // Each of the two is caught in a story's second task.
    let caught = r#"if [ $SAGA_TASK_ID = b ] && [ -e "$SCRATCH/catch" ]; then
        echo $SAGA_STORY_ID >> "$SCRATCH/$CLONE-at"; touch "$SCRATCH/$CLONE-caught"; await go
    fi"#;
    let [killed, paused, steady] = [("killed", caught), ("paused", caught), ("steady", "")]
        .map(|(clone, first)| fleet.start(clone, &["-j", "2"], first));

    wait_until("some stories have landed", || fleet.landed_tasks().len() >= 4);
    fleet.mark("catch");
    fleet.awaited("killed-caught");
    killed.signal("KILL");
    fleet.awaited("paused-caught");
    paused.signal("STOP");
    let story = fleet.sandbox.scratch("paused-at").lines().next().unwrap().to_owned();
    let holder =
        format!("SELECT holder FROM saga.leases WHERE name = 'lease.{story}' AND expires > now()");
    let sleeper = fleet.server.sql(&holder);
    fleet.mark("go");
    wait_until("its lease has expired", || {
        sleeper.is_empty() || fleet.server.sql(&holder) != sleeper
    });
    paused.signal("CONT");
    wait_until("the sleeper knows", || paused.said().contains("longer than its lease"));
    fleet.server.restart();

    steady.finish().ok();
    paused.finish().ok();
    let every: Vec<String> =
        ids.iter().flat_map(|id| [format!("{id}/a"), format!("{id}/b")]).collect();
    assert_eq!(fleet.landed_tasks(), every);
    assert_eq!(
        fleet.remote(&["for-each-ref", "--format=%(refname)"]),
        "refs/heads/main\nrefs/saga/project"
    );
    assert_eq!(fleet.json("project", &["status"])["landed"], 30);

    // The machine comes back, and clears away what it had.
    fleet.start("killed", &[], "").finish().ok();
    assert_eq!(fleet.landed_tasks(), every);
    for clone in ["../killed", "../paused", "../steady"] {
        assert_eq!(
            fleet.sandbox.git(&["-C", clone, "status", "--porcelain", "-b"]),
            "## main...origin/main"
        );
        assert_eq!(fleet.sandbox.git(&["-C", clone, "branch", "--list", "story/*"]), "");
        assert_eq!(
            fleet.sandbox.git(&["-C", clone, "rev-parse", "main"]),
            fleet.remote(&["rev-parse", "main"])
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_clone_goes_on_from_the_last_pushed_task() {
    let fleet = Fleet::new(&[("s", &[], &["a", "b"])]);
    let first = fleet.start(
        "one",
        &[],
        r#"[ $SAGA_TASK_ID = a ] || { echo draft > draft; touch "$SCRATCH/at-b"; await never; }"#,
    );
    fleet.awaited("at-b");
    assert!(fleet.remote(&["log", "-1", "--format=%s", "story/s"]).starts_with("task(s/a)"));
    let second = fleet.start("two", &[], "");
    wait_until("it waits", || second.said().contains("waiting for other clones"));
    first.signal("KILL");
    second.finish().ok().says("going on from");
    assert_eq!(fleet.calls(), ["one s/a", "one s/b", "two s/b"]);
    assert_eq!(fleet.landed_tasks(), ["s/a", "s/b"]);

    fleet.start("one", &[], "").finish().ok().says("kept as refs/saga/overtaken/s/");
    let kept = fleet.sandbox.git(&[
        "-C",
        "../one",
        "for-each-ref",
        "--format=%(refname)",
        "refs/saga/overtaken",
    ]);
    assert_eq!(fleet.sandbox.git(&["-C", "../one", "show", &format!("{kept}:draft")]), "draft");
}

/// The worst moment: the coordinator has just confirmed the lease, and git has not yet pushed.
#[test]
#[ignore = "needs PostgreSQL"]
fn a_worker_that_is_paused_inside_its_push_lands_nothing() {
    let fleet = Fleet::new(&[("s", &[], &["a"])]);
    let git = Ran::of(fleet.sandbox.command("sh").args(["-c", "command -v git"])).out;
    let hold = r#"case "$CLONE $*" in one*push*:refs/heads/main*) touch "$SCRATCH/pushing"; await go;; esac"#;
    fleet.sandbox.script("git", &format!("{AWAIT}\n{hold}\nexec {} \"$@\"", git.trim()));
    let first = fleet.start("one", &[], "");
    fleet.awaited("pushing");
    first.signal("STOP");

    // The successor holds the story, but has not moved the base.
    let second = fleet.start("two", &["--land", "none"], "");
    second.finish().ok().says("going on from");
    let base = fleet.remote(&["rev-parse", "main"]);
    fleet.mark("go");
    first.signal("CONT");
    first.finish().says("longer than its lease");
    assert_eq!(fleet.remote(&["rev-parse", "main"]), base);

    fleet.saga("two", &["land", "s"]).ok();
    assert_eq!(
        (fleet.landed_tasks(), fleet.calls()),
        (vec!["s/a".to_owned()], vec!["one s/a".to_owned()])
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn stories_that_fail_together_never_both_land_and_the_repair_is_not_forced() {
    let fleet = Fleet::new(&[("x", &[], &["t"]), ("y", &[], &["t"])]);
    fleet.sandbox.configure(json!({"verify": ["[ $(ls *.heavy 2>/dev/null | wc -l) -lt 2 ]"]}));
    fleet.sandbox.commit_all("Gate");
    fleet.sandbox.git(&["push", "-q"]);
    let agent = r#"if [ -z "$SAGA_TASK_ID" ]; then rm $SAGA_STORY_ID.heavy; exit; fi
        touch $SAGA_STORY_ID.heavy "$SCRATCH/$SAGA_STORY_ID"; await x; await y"#;
    for running in ["one", "two"].map(|clone| fleet.start(clone, &[], agent)) {
        running.finish().ok();
    }
    assert_eq!(fleet.landed_tasks(), ["x/t", "y/t"]);
    assert_eq!(fleet.remote(&["ls-tree", "--name-only", "main"]).matches(".heavy").count(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_story_that_keeps_failing_is_not_tried_again_by_each_clone() {
    let fleet = Fleet::new(&[("s", &[], &["a"])]);
    let first = fleet.start("one", &[], r#"touch "$SCRATCH/begun"; await go; exit 1"#);
    fleet.awaited("begun");
    let second = fleet.start("two", &[], "");
    wait_until("it waits", || second.said().contains("waiting for other clones"));
    fleet.mark("go");
    for running in [first, second] {
        running.finish().exits(3).says("failed 3 times");
    }
    assert_eq!(fleet.calls(), ["one s/a"; 3]);
    fleet.start("two", &[], "").finish().ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_plan_edited_in_one_clone_reaches_the_remote_but_diverged_code_does_not() {
    let fleet = Fleet::new(&[("s", &[], &["a"])]);
    for clone in ["planner", "coder"] {
        fleet.saga(clone, &["status"]).ok();
    }
    fleet.start("one", &[], "").finish().ok();
    fleet.saga("planner", &["story", "new", "late", "--title", "late", "--epic", "e"]).ok();
    fleet.saga("planner", &["task", "new", "late/t", "--subject", "t"]).ok();
    fleet.start("planner", &[], "").finish().ok();
    assert_eq!(fleet.landed_tasks(), ["late/t", "s/a"]);

    fleet.sandbox.write("../coder/mine", "mine");
    fleet.sandbox.git(&["-C", "../coder", "add", "mine"]);
    fleet.sandbox.git(&["-C", "../coder", "commit", "-qm", "Mine"]);
    fleet.start("coder", &[], "").finish().exits(3).says("git pull --rebase");
    assert_eq!(fleet.sandbox.git(&["-C", "../coder", "log", "-1", "--format=%s"]), "Mine");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_clone_that_loses_its_remote_leaves_its_stories_to_the_others() {
    let fleet = Fleet::new(&[("x", &[], &["t"]), ("y", &[], &["t"]), ("z", &[], &["t"])]);
    let sick = fleet.start(
        "sick",
        &[],
        r#"touch "$SCRATCH/begun"; await other; git remote set-url origin /gone"#,
    );
    fleet.awaited("begun");
    let healthy = fleet.start("healthy", &[], r#"touch "$SCRATCH/other"; await go"#);
    sick.finish().exits(3).says("cannot use the remote");
    fleet.mark("go");
    healthy.finish().ok();
    assert_eq!(fleet.landed_tasks(), ["x/t", "y/t", "z/t"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_copied_clone_is_another_and_one_on_another_branch_is_refused() {
    let fleet = Fleet::new(&[("s", &[], &["a", "b", "c"])]);
    fleet.saga("one", &["status"]).ok();
    Ran::of(fleet.sandbox.command("cp").args(["-a", "../one", "../copy"])).ok();
    for clone in ["one", "copy"] {
        fleet.start(clone, &["--max-cycles", "1"], "").finish().exits(3);
    }
    fleet.saga("copy", &["reopen", "s/b"]).exits(3).says("has pushed work");
    fleet.sandbox.git(&["switch", "-qc", "wip"]);
    fleet.start("project", &[], "").finish().exits(1).says("was run on `main`");
    fleet.start("one", &[], "").finish().ok();
    assert_eq!(fleet.calls(), ["one s/a", "copy s/b", "one s/c"]);
    assert_eq!(fleet.remote(&["branch", "--format=%(refname)"]), "refs/heads/main");

    fleet.saga("copy", &["task", "new", "s/late", "--subject", "late"]).ok();
    assert_eq!(fleet.json("copy", &["show", "s/late"])["task"]["status"], "pending");
}
