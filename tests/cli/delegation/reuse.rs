//! A landed story's worktree becomes the next one's, and brings nothing of its story along.

use serde_json::json;

use super::*;

/// Notes when `lib/1` was written.
const NOTE: &str = r#"date -r lib/1 +%s.%N > "$SCRATCH/$SAGA_STORY_ID.time""#;

fn two_stories() -> Sandbox {
    epic(&[("a", &[], &["t"]), ("b", &[], &["t"])])
}

fn large() -> Sandbox {
    let sandbox = two_stories();
    (0..1300).for_each(|number| sandbox.write(&format!("lib/{number}"), "text\n"));
    sandbox.write(".gitignore", "/out/\n*.log\n");
    sandbox.commit_all("Many files");
    sandbox
}

fn was_reused(sandbox: &Sandbox) -> bool {
    sandbox.scratch("a.time") == sandbox.scratch("b.time")
}

fn spares(sandbox: &Sandbox) -> usize {
    shell(sandbox, "ls .git/saga-spare 2>/dev/null || true").lines().count()
}

#[test]
fn the_next_story_gets_the_files_of_its_own_commit_and_no_others() {
    let sandbox = large();
    let litter = "mkdir out empty; echo x > out/flag; echo x > lib/a.log";
    run(&sandbox, &["a"], &format!("{NOTE}; {litter}")).ok();
    assert_eq!(spares(&sandbox), 1);
    shell(&sandbox, "git rm -q lib/2; echo new > lib/3; git commit -qam 'By hand'");
    // Even a spare that somebody has written in.
    shell(&sandbox, "for file in .git/saga-spare/*/files/lib/4; do echo evil > $file; done");

    let look =
        r#"{ cat lib/3 lib/4; ls -d out empty lib/2 lib/a.log; git status -s; } > "$SCRATCH/seen""#;
    run(&sandbox, &["b"], &format!("{NOTE}; {look}")).ok();
    assert!(was_reused(&sandbox));
    assert_eq!(sandbox.scratch("seen"), "new\ntext\n");
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
    sandbox.saga(&["gc", "--older-than", "0"]).ok();
    assert_eq!(spares(&sandbox), 0);
}

#[test]
fn a_change_that_was_hidden_from_git_is_not_handed_on() {
    let sandbox = large();
    let hide = "git update-index --assume-unchanged lib/5; echo hidden > lib/5";
    run(&sandbox, &["a"], hide).ok();
    run(&sandbox, &["b"], r#"cp lib/5 "$SCRATCH/seen""#).ok();
    assert_eq!(sandbox.scratch("seen"), sandbox.read("lib/5"));
}

#[test]
fn nor_is_one_that_git_cannot_see() {
    // Unless the file is older than the index, git would write it again by itself.
    let files =
        r"printf 'text\r\n' > lib/5; touch -t 200101010000 lib/5; chmod 600 lib/6; mkfifo lib/pipe";
    for (change, spared) in [(files, 1), ("git init -q lib", 0), ("chmod 700 lib", 0)] {
        let sandbox = large();
        sandbox.write(".gitattributes", "* text=auto\n");
        sandbox.commit_all("Line endings");
        let look = "{ cksum lib/5; ls -ld lib lib/6 | cut -c-10; ls -A lib | wc -l; }";
        let look = format!(r#"{look} > "$SCRATCH/$SAGA_STORY_ID""#);
        run(&sandbox, &["a"], &format!("{look}; {change}")).ok();
        assert_eq!(spares(&sandbox), spared, "{change}");
        run(&sandbox, &["b"], &look).ok();
        assert_eq!(sandbox.scratch("b"), sandbox.scratch("a"), "{change}");
    }
}

#[test]
fn new_rules_for_checking_out_get_a_fresh_worktree() {
    let attributes = "echo 'lib/* eol=crlf' > .gitattributes; git add .; git commit -qm Rules";
    for change in [attributes, "echo 'lib/* eol=crlf' > .git/info/attributes"] {
        let sandbox = large();
        run(&sandbox, &["a"], "").ok();
        shell(&sandbox, &format!("mkdir -p .git/info; {change}"));
        run(&sandbox, &["b"], r#"cp lib/1 "$SCRATCH/seen""#).ok();
        assert_eq!(sandbox.scratch("seen"), "text\r\n");
    }
}

#[test]
fn a_small_project_and_one_that_says_no_keep_no_spare() {
    let (small, refusing) = (two_stories(), large());
    refusing.configure(json!({"worktree": {"reuse": false}}));
    for sandbox in [small, refusing] {
        run(&sandbox, &["a"], "").ok();
        assert_eq!(spares(&sandbox), 0);
    }
}

#[test]
fn a_damaged_spare_costs_only_time() {
    let sandbox = large();
    run(&sandbox, &["a"], "").ok();
    shell(&sandbox, "for file in .git/saga-spare/*/index; do echo junk > $file; done");
    run(&sandbox, &["b"], "").ok().says("a spare worktree was of no use");
    assert_eq!(sandbox.status_of("b/t"), "completed");
}

/// With one package from a tarball, and `.env` to copy.
fn npm_project() -> Sandbox {
    let sandbox = two_stories();
    sandbox.write("dep/package.json", r#"{"name": "dep", "version": "1.0.0"}"#);
    sandbox.write("dep/index.js", "module.exports = 1;\n");
    sandbox.write("package.json", r#"{"name": "app", "dependencies": {"dep": "file:dep.tgz"}}"#);
    sandbox.write(".gitignore", "node_modules\n.env\n");
    sandbox.write(".env", "KEY=one\n");
    shell(&sandbox, "tar czf dep.tgz dep; rm -r dep; npm install --offline --no-audit");
    let setup = "npm ci --offline --no-audit";
    sandbox.configure(json!({"worktree": {"setup": setup, "copy": [".env"]}}));
    sandbox.commit_all("An npm project");
    sandbox
}

#[test]
#[ignore = "needs npm"]
fn packages_are_handed_on_only_as_the_set_up_left_them() {
    let cache = "mkdir node_modules/.cache; echo KEY=two > .env";
    let unignore = "echo .env > .gitignore; git commit -qam 'Ignore less'";
    for (first, between, is_set_up_again) in [
        (cache, "", false),
        ("echo 'module.exports = 2;' > node_modules/dep/index.js", "", true),
        ("mkdir node_modules/unsaved", "", true),
        ("", "echo >> package.json; git commit -qam Manifest", true),
        ("", "echo fund=false > .npmrc; git add .npmrc; git commit -qm Settings", true),
        ("", unignore, true),
    ] {
        let sandbox = npm_project();
        run(&sandbox, &["a"], first).ok();
        shell(&sandbox, between);
        let look = r#"{ cat .env node_modules/dep/index.js; ls -d node_modules/.cache node_modules/u*; } > "$SCRATCH/seen""#;
        let ran = run(&sandbox, &["b"], look).ok();
        assert_eq!(
            ran.err.contains("setting up the worktree"),
            is_set_up_again,
            "{first}{between}"
        );
        assert_eq!(sandbox.scratch("seen"), "KEY=one\nmodule.exports = 1;\n");
        assert_eq!(sandbox.git(&["ls-files", "node_modules"]), "");
    }
}

#[test]
#[ignore = "needs npm"]
fn an_install_that_builds_the_project_runs_for_each_story() {
    let sandbox = npm_project();
    shell(
        &sandbox,
        "npm pkg set scripts.prepare='echo built > made.bin'; echo made.bin >> .gitignore",
    );
    sandbox.commit_all("Build on install");
    run(&sandbox, &["a"], "").ok();
    run(&sandbox, &["b"], r#"cp made.bin "$SCRATCH/seen""#).ok();
    assert_eq!(sandbox.scratch("seen"), "built\n");
}

#[test]
#[ignore = "needs cargo"]
fn cargo_builds_only_the_projects_own_crates_again() {
    let sandbox = two_stories();
    // rustup's own programs would look for a toolchain in the scratch home.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    sandbox.script("cargo", &format!(r#"PATH="{toolchain}:$PATH" exec cargo "$@""#));
    let dep = sandbox.dir.join("dep");
    shell(
        &sandbox,
        r#"cargo new -q --lib --vcs git "$SCRATCH/dep"; cd "$SCRATCH/dep"; git add .; git commit -qm Dep"#,
    );
    let manifest = format!(
        "[package]\nname = \"my-app\"\nedition = \"2021\"\n[workspace]\n[dependencies]\ndep = {{ git = \"file://{}\" }}\n",
        dep.display()
    );
    sandbox.write("Cargo.toml", manifest);
    sandbox.write("src/main.rs", r#"fn main() { println!("{}", env!("CARGO_MANIFEST_DIR")); }"#);
    sandbox.write(".gitignore", "/target\n");
    shell(&sandbox, "cargo generate-lockfile");
    sandbox.commit_all("A Cargo project");

    run(
        &sandbox,
        &["a"],
        "cargo build; touch target/flag target/debug/flag target/debug/deps/flag",
    )
    .ok();
    let look = r#"{ ls target/flag target/debug/flag target/debug/deps/flag target/debug/my-app; cargo run 2>&1; } > "$SCRATCH/seen""#;
    run(&sandbox, &["b"], look).ok();
    let seen = sandbox.scratch("seen");
    assert!(seen.trim_start().starts_with("Compiling my-app"), "{seen}");
    assert!(seen.ends_with("worktrees/b\n"), "{seen}");
}

/// `a`, `b` and `c` on two places. The landing of `a` is gated by `check`, once `c` is at work.
fn landing_beside_the_next(check: &str) -> Sandbox {
    let sandbox = large();
    sandbox.story("c", &["--epic", "e"], &["t"]);
    let gate = format!("{AWAIT}\n[ -e a-t.txt ] || exit 0; await c.time; {check}");
    sandbox.configure(json!({"verify": [gate]}));
    sandbox
}

fn run_on_two_places(sandbox: &Sandbox, of_a: &str) -> Ran {
    let look = r#"{ cat lib/5; ls -d a-t.txt out gone; git status -s; } > "$SCRATCH/seen""#;
    let each = format!("case $SAGA_STORY_ID in a) {of_a};; b) await c.time;; c) {look};; esac");
    run(sandbox, &["e", "-j", "2"], &format!("{each}; {NOTE}"))
}

#[test]
fn a_story_that_waits_gets_the_worktree_of_one_that_is_still_landing() {
    let sandbox = landing_beside_the_next("true");
    let litter = r#"mkdir -p out gone/deep; touch out/flag
        ln lib/5 "$SCRATCH/link"; echo linked > "$SCRATCH/link""#;
    run_on_two_places(&sandbox, litter).ok();
    assert_eq!(sandbox.scratch("c.time"), sandbox.scratch("a.time"));
    assert_eq!(sandbox.scratch("seen"), "text\n");
    // No system reports such a write.
    assert_eq!(sandbox.read("lib/5"), "linked\n");
}

#[test]
fn one_whose_landing_is_refused_gets_another_for_the_repair() {
    let sandbox = landing_beside_the_next("test -e mended");
    run_on_two_places(&sandbox, "[ $SAGA_JOB = task ] || { test -e a-t.txt && touch mended; }")
        .ok();
    assert!(sandbox.subjects("main").iter().any(|subject| subject.contains("fix(a)")));
}

#[test]
fn one_that_stops_for_a_person_has_a_worktree_to_look_at() {
    let sandbox = landing_beside_the_next("true");
    sandbox.write("a-t.txt", "The user's own\n");
    run_on_two_places(&sandbox, "true").says("is in the way");
    assert_eq!(sandbox.read(".saga/worktrees/a/a-t.txt"), "done\n");
}

#[test]
fn a_worktree_with_ignored_source_stays_with_its_story() {
    let sandbox = landing_beside_the_next("true");
    sandbox.write(".gitignore", "notes.py\n");
    sandbox.commit_all("Ignore");
    run_on_two_places(&sandbox, "echo 'print(1)' > notes.py").ok().says("set aside");
    assert_eq!(shell(&sandbox, "cat .saga/worktrees/.kept/a-*/notes.py").trim(), "print(1)");
}

#[test]
fn the_repair_has_the_ignored_files_and_the_set_up_of_the_task() {
    // A private folder keeps the worktree from being handed on.
    for (mode, is_handed_on) in [("755", true), ("700", false)] {
        let sandbox = landing_beside_the_next("test -e lib/sample.log");
        let mut settings: Value = serde_json::from_str(&sandbox.read(".saga/config.json")).unwrap();
        // As a build would, it fails on the task's work.
        settings["worktree"] = json!({"setup": "mkdir -p out; touch out/built; test ! -e broken"});
        sandbox.configure(settings);
        let task =
            format!("mkdir -m {mode} new; touch new/file broken; echo kept > lib/sample.log");
        let repair = "test -e out/built && git add -f lib/sample.log && rm broken || exit 1";
        let each = format!("if [ $SAGA_JOB = task ]; then {task}; {NOTE}; else {repair}; exit; fi");
        run_on_two_places(&sandbox, &each).ok();
        assert_eq!(sandbox.read("lib/sample.log"), "kept\n");
        assert_eq!(sandbox.scratch("c.time") == sandbox.scratch("a.time"), is_handed_on);
        assert_eq!(shell(&sandbox, "ls -A .saga/worktrees/.kept"), "");
    }
}

#[test]
fn a_worktree_in_which_somebody_stands_is_not_handed_on() {
    let sandbox = large();
    run(&sandbox, &["a", "--land", "none"], "").ok();
    let mut command = Command::new("cat");
    command.current_dir(sandbox.root.join(".saga/worktrees/a/lib")).stdin(Stdio::piped());
    let mut shell = command.spawn().unwrap();
    sandbox.saga(&["land", "a"]).ok();
    shell.wait().unwrap();
    assert_eq!(spares(&sandbox), 0);
}
