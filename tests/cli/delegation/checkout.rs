//! The user's checkout, locks and branches stay theirs.

use super::*;
use crate::support::write_script;

#[test]
fn the_index_lock_of_the_users_git_is_never_removed() {
    let sandbox = one_story();
    sandbox.write("README", "Edited.\n");
    let editor = format!("{AWAIT}\necho open > \"$SCRATCH/editor\"; await go; echo Mine > \"$1\"");
    let editor = sandbox.script("editor", &editor);
    let commit =
        Background::of(sandbox.command("git").args(["commit", "-a"]).env("GIT_EDITOR", editor));
    awaited(&sandbox, "editor");

    run(&sandbox, &["s"], "").exits(3).says("index.lock");
    sandbox.saga(&["recover", "--fix"]).ok();
    assert!(exists(&sandbox, ".git/index.lock"));
    mark(&sandbox, "go");
    commit.wait().ok();

    run(&sandbox, &["s"], "").ok();
    assert_eq!(sandbox.subjects("main")[2..], ["Mine", "task(s/t): t"]);
    assert_eq!(calls(&sandbox), ["s/t"]);
}

#[test]
fn a_ref_lock_of_the_users_git_is_never_removed() {
    waits_for_the_users_git(one_story(), ".git/refs/heads/main.lock");
}

#[test]
#[ignore = "needs git 2.46"]
fn nor_is_its_lock_on_a_reftable() {
    waits_for_the_users_git(one_story().with_reftable(), ".git/reftable/tables.list.lock");
}

fn waits_for_the_users_git(sandbox: Sandbox, lock: &str) {
    let hook = format!(
        "{AWAIT}\n[ \"$HOLD$1\" = 1prepared ] || exit 0\necho held > \"$SCRATCH/held\"; await go"
    );
    write_script(&sandbox.root.join(".git/hooks/reference-transaction"), &hook);
    let mine = sandbox.git(&["commit-tree", "-p", "main", "-m", "Mine", "main^{tree}"]);
    let mut update = sandbox.command("git");
    let update =
        Background::of(update.args(["update-ref", "refs/heads/main", &mine]).env("HOLD", "1"));
    awaited(&sandbox, "held");

    run(&sandbox, &["s"], "").exits(3).says(lock);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    assert!(exists(&sandbox, lock));
    mark(&sandbox, "go");
    update.wait().ok();

    run(&sandbox, &["s"], "").ok();
    assert_eq!(sandbox.subjects("main")[2..], ["Mine", "task(s/t): t"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    assert_eq!(sandbox.git(&["show", "main:s-t.txt"]), "done");
}

#[test]
fn uncommitted_work_in_the_way_stops_the_story_until_it_is_moved() {
    for (file, make, mend) in [
        ("README", "echo mine > README", "git checkout README"),
        ("README", "echo mine > README; git add README", "git stash"),
        ("s-t.txt", "echo mine > s-t.txt", "rm s-t.txt"),
        ("s-t.txt", "echo mine > s-t.txt; echo /s-t.txt > .gitignore", "rm s-t.txt"),
        ("out", "echo mine > out; echo /out > .gitignore", "rm out"),
        ("note/x", "mkdir note; echo mine > note/x; echo /note > .gitignore", "rm -r note"),
    ] {
        let sandbox = one_story();
        shell(&sandbox, make);
        let state = "git rev-parse main; git status --porcelain --ignored -- . ':!.saga'";
        let before = shell(&sandbox, state);
        let work = "echo theirs > README; mkdir out; echo theirs | tee out/x note";
        let stopped = run(&sandbox, &["s"], work);
        assert_eq!(stopped.code, Some(3), "{make}: {stopped:?}");
        stopped.says("in the way").says(file.trim_end_matches("/x"));
        assert_eq!((sandbox.read(file), shell(&sandbox, state)), ("mine\n".into(), before));
        assert_eq!(task_commits(&sandbox, "story/s"), ["s/t"]);

        shell(&sandbox, mend);
        run(&sandbox, &["s"], work).ok();
        assert_eq!(sandbox.read("README"), "theirs\n");
        assert_eq!(calls(&sandbox), ["s/t"]);
    }
}

#[test]
fn a_story_may_turn_a_file_into_a_folder_and_back() {
    let sandbox = one_story();
    sandbox.write("docs/deep/page", "old\n");
    shell(&sandbox, "ln -s docs/deep link");
    sandbox.commit_all("Docs");
    run(
        &sandbox,
        &["s"],
        "rm -r README docs link; mkdir README link; echo new | tee README/page docs link/page",
    )
    .ok();
    assert_eq!(sandbox.read("README/page") + &sandbox.read("docs"), "new\nnew\n");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_worktree_that_vanishes_leaves_the_main_checkout_alone() {
    for vanish in ["rm -rf \"$PWD\"", "rm .git"] {
        let sandbox = one_story();
        shell(
            &sandbox,
            "echo a > README; git stash; echo b > README; git add .; echo c | tee README new",
        );
        let state = "git rev-parse HEAD; git symbolic-ref HEAD; git ls-files -s; git stash list
            git status --porcelain; cat README new";
        let before = shell(&sandbox, state);
        let once = format!(
            r#"if mkdir "$SCRATCH/once"; then {vanish}; git add -A; git stash; git reset --hard; exit 0; fi"#
        );
        run(&sandbox, &["s", "--land", "none"], &once).ok().says("vanished");
        assert_eq!(shell(&sandbox, state), before);
        assert_eq!(task_commits(&sandbox, "story/s"), ["s/t"]);
    }
}

#[test]
fn main_never_moves_when_the_base_is_trunk() {
    let sandbox = Sandbox::new();
    let main = sandbox.git(&["rev-parse", "main"]);
    sandbox.git(&["switch", "-qc", "trunk"]);
    sandbox.story("s", &[], &["t"]);
    sandbox.story("later", &[], &["t"]);
    run(&sandbox, &["s"], "").ok().says("landed on trunk");

    // The base is remembered, whatever is checked out by the time the story lands.
    run(&sandbox, &["later", "--land", "none"], "").ok();
    sandbox.git(&["switch", "-qc", "other"]);
    sandbox.saga(&["land", "later"]).ok().says("landed on trunk");
    assert_eq!(task_commits(&sandbox, "trunk"), ["s/t", "later/t"]);
    assert_eq!(task_commits(&sandbox, "other"), ["s/t"]);
    assert_eq!(sandbox.git(&["rev-parse", "main"]), main);
}

/// Two clones, each with these commands committed, and the first pulling from the second.
fn pull_between_clones(here: &[&[&str]], there: &[&[&str]]) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["one", "two"]);
    sandbox.commit_all("Plan");
    sandbox.git(&["clone", "-q", ".", "../clone"]);
    for (dir, commands) in [(".", here), ("../clone", there)] {
        for args in commands {
            sandbox.saga(&[&["-C", dir], *args].concat()).ok();
        }
        shell(&sandbox, &format!("cd {dir}; git add -A; git commit -qm Edit"));
    }
    let pulled = Ran::of(sandbox.command("git").args(["pull", "--no-rebase", "../clone", "main"]));
    (sandbox, pulled)
}

#[test]
fn clones_that_add_and_edit_different_tasks_merge_cleanly() {
    let (sandbox, pulled) = pull_between_clones(
        &[&["task", "new", "s/here", "--subject", "x"], &["edit", "s/one", "--subject", "Here"]],
        &[&["task", "new", "s/there", "--subject", "x"], &["edit", "s/two", "--subject", "There"]],
    );
    pulled.ok();
    sandbox.saga(&["check"]).ok();
    assert_eq!(sandbox.json(&["list"])["stories"][0]["total"], 4);
    sandbox.saga(&["show", "s"]).says("Here").says("There");
}

#[test]
fn conflict_markers_are_reported_as_such_and_nothing_runs() {
    let (sandbox, pulled) = pull_between_clones(
        &[&["edit", "s/one", "--subject", "Here"]],
        &[&["edit", "s/one", "--subject", "There"]],
    );
    pulled.exits(1);
    sandbox.saga(&["check"]).exits(1).says("conflict markers").says("one.json");
    run(&sandbox, &["s"], "").exits(1).says("conflict markers");
    assert!(calls(&sandbox).is_empty());
}
