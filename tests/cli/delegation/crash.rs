//! SIGKILL at any moment of a run, and then the same command again.
//!
//! For a wider sweep, set `CRASH_KILLS` to the number of kills and `CRASH_SEED` to any number.

use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::*;
use crate::support::{SAGA, write_script};

/// Defines `due SITE`, true at the `$KILL_NTH` visit to `$KILL_SITE`, and `strike`, which kills.
/// With no site to kill at, visits are only listed.
const TRAP: &str = r#"
due() {
    [ -n "$VICTIM" ] || return 1
    [ -n "$KILL_SITE" ] || echo "$1" >> "$SCRATCH/visits"
    [ "$1" = "$KILL_SITE" ] || return 1
    visit=1
    until (set -C; : > "$SCRATCH/tmp/visit-$visit") 2> /dev/null; do
        visit=$((visit + 1))
        [ $visit -le $KILL_NTH ] || return 1
    done
    [ $visit = $KILL_NTH ]
}
strike() { echo "$KILL_SITE" > "$SCRATCH/struck"; kill -KILL "$VICTIM"; }
trap_at() { if due "$1"; then strike; fi; }
"#;

/// The git commands that write, and then end. A hook traps the moves of refs.
const VERBS: [&str; 8] = [
    "read-tree",
    "worktree",
    "checkout-index",
    "update-index",
    "commit-tree",
    "write-tree",
    "add",
    "restore",
];
const TASKS: [&str; 4] = ["a/one", "a/two", "b/one", "c/one"];

const AGENT: &str = r#"
. "$SCRATCH/trap"
name=$SAGA_STORY_ID-$SAGA_TASK_ID
echo half > $name.txt
trap_at agent
echo $name > $name.txt
case $name in
    a-one) echo changed > changed.txt; rm -f removed.txt ;;
    b-one) git add -A; git -c maintenance.auto=false commit -q --allow-empty -m "The agent's own" ;;
esac"#;

/// What the user can see of their own uncommitted work.
const USERS_WORK: &str = "export GIT_OPTIONAL_LOCKS=0
    git status --porcelain -- . ':!.saga'; git diff --cached -- . ':!.saga'; git diff -- . ':!.saga'
    cat untracked ignored";

#[derive(Debug, Clone)]
struct Kill {
    site: String,
    nth: usize,
    whole_group: bool,
}

/// Two stories side by side and a third that waits, with the plan and the user's work uncommitted.
fn template() -> Sandbox {
    let sandbox =
        epic(&[("a", &[], &["one", "two"]), ("b", &[], &["one"]), ("c", &["a"], &["one"])]);
    let gate = r#". "$SCRATCH/trap"; echo litter | tee litter >> staged; trap_at task-gate; grep -q a-two a-two.txt"#;
    sandbox.saga(&["edit", "a/two", "--verify", gate]).ok();
    let gate = r#". "$SCRATCH/trap"; echo litter | tee litter >> staged; trap_at project-gate"#;
    sandbox.configure(json!({"verify": [gate]}));
    shell(
        &sandbox,
        r#"echo '*.txt filter=trap' > .gitattributes; echo ignored > .gitignore
        echo old | tee changed.txt removed.txt staged unstaged
        git add .gitattributes .gitignore *.txt staged unstaged; git -c maintenance.auto=false commit -qm Files
        echo staged | tee staged new; git add staged new
        echo more | tee -a staged unstaged untracked ignored
        git config filter.trap.smudge '. "$SCRATCH/trap"; trap_at smudge; cat'
        rm -rf .git/hooks; mkdir .git/hooks"#,
    );
    let hook = ". \"$SCRATCH/trap\"\ntrap_at ref-$1";
    write_script(&sandbox.root.join(".git/hooks/reference-transaction"), hook);
    std::fs::write(sandbox.dir.join("trap"), TRAP).unwrap();
    let (git, verbs) = (installed("git"), VERBS.join("|"));
    let wrapper = format!(
        r#". "$SCRATCH/trap"
        for word; do case $word in {verbs})
            if due before-$word; then strike; exit 1; fi
            if due after-$word; then '{git}' "$@"; strike; exit 1; fi
            break
        esac; done
        exec '{git}' "$@""#
    );
    std::fs::create_dir(sandbox.dir.join("wrapper")).unwrap();
    write_script(&sandbox.dir.join("wrapper/git"), &wrapper);
    sandbox
}

fn copy_of(template: &Sandbox) -> Sandbox {
    let sandbox = Sandbox::bare("project");
    let parts = ["project", "trap", "wrapper"].map(|part| template.dir.join(part));
    Ran::of(sandbox.command("cp").arg("-a").args(parts).arg(&sandbox.dir)).ok();
    sandbox
}

const RUN: [&str; 6] = ["run", "e", "-j", "2", "--exec", AGENT];

/// Runs with the traps armed. Returns whether saga died of the kill.
fn run_armed(sandbox: &Sandbox, kill: &Kill) -> bool {
    let wraps = ["before-", "after-"].iter().any(|side| kill.site.starts_with(side));
    let path = if wraps || kill.site.is_empty() { "PATH=$SCRATCH/wrapper:$PATH" } else { "" };
    let sign = if kill.whole_group { "-" } else { "" };
    let mut command = sandbox.command("sh");
    command.args(["-c", &format!(r#"{path} VICTIM={sign}$$ exec "$@""#), "sh", SAGA]).args(RUN);
    command.env("KILL_SITE", &kill.site).env("KILL_NTH", kill.nth.to_string()).process_group(0);
    let ran = Ran::of(&mut command);
    let struck = !sandbox.scratch("struck").is_empty();
    assert_eq!(ran.code, (!struck).then_some(0), "{ran:?}");
    struck
}

fn assert_whole(sandbox: &Sandbox, users_work: &str) {
    let mut commits = task_commits(sandbox, "main");
    commits.sort();
    assert_eq!(commits, TASKS);
    for task in TASKS {
        let name = task.replace('/', "-");
        assert_eq!(sandbox.read(&format!("{name}.txt")), format!("{name}\n"));
    }
    assert_eq!(sandbox.read("changed.txt"), "changed\n");
    let history = shell(sandbox, "git log --format=%s --name-only main -- . ':!.saga'");
    let mut commit = "";
    for line in history.lines().take_while(|line| *line != "Files").filter(|l| !l.is_empty()) {
        let owner = match line {
            _ if line.starts_with("task(") => {
                commit = line;
                continue;
            }
            "changed.txt" | "removed.txt" => "a/one".to_owned(),
            file => file.trim_end_matches(".txt").replace('-', "/"),
        };
        assert!(commit.starts_with(&format!("task({owner})")), "{line} in:\n{history}");
    }
    assert!(!exists(sandbox, "removed.txt"));
    assert_eq!(sandbox.json(&["check"])["problems"], json!([]));
    assert_eq!(shell(sandbox, USERS_WORK), users_work);
    let leftovers = "git fsck --no-dangling 2>&1; git status --porcelain .saga
        git for-each-ref refs/heads/story; git worktree list | tail -n +2; ls .saga/worktrees
        find .git -path .git/saga/tmp -prune -o \\( -name '*.lock' -o -name saga-lock \
            -o -name intent.json -o -path '.git/worktrees/*' \\) -print
        grep -L '\"completed\"' .saga/stories/*/one.json .saga/stories/*/two.json || true";
    assert_eq!(shell(sandbox, leftovers), "");
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Kills spread over every site, at visits that the seed chooses.
fn choose_kills(visits: &str) -> Vec<Kill> {
    let mut sites = Vec::from(["agent", "task-gate", "project-gate"].map(String::from));
    for _ in 0..3 {
        sites.extend(["ref-prepared", "ref-committed", "smudge"].map(String::from));
    }
    sites.extend(VERBS.iter().flat_map(|verb| [format!("before-{verb}"), format!("after-{verb}")]));
    let mut state = setting("CRASH_SEED", 1) as u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let kill = |number: usize| {
        let site = sites[number % sites.len()].clone();
        let count = visits.lines().filter(|visit| *visit == site).count();
        assert!(count > 0, "a run never comes to {site}");
        let whole_group = (number % sites.len() + number / sites.len()).is_multiple_of(2);
        Kill { site, nth: 1 + below(count), whole_group }
    };
    (0..setting("CRASH_KILLS", 52)).map(kill).collect()
}

fn kill_and_rerun(template: &Sandbox, mut kill: Kill, users_work: &str) {
    let sandbox = loop {
        let sandbox = copy_of(template);
        if run_armed(&sandbox, &kill) {
            break sandbox;
        }
        // How often a site is visited depends on which story lands first.
        assert!(kill.nth > 1, "the kill never happened");
        kill.nth -= 1;
    };
    // Half of the time the recovery is killed too, if it comes to the same site.
    if kill.nth.is_multiple_of(2) {
        shell(&sandbox, r#"rm "$SCRATCH"/struck "$SCRATCH"/tmp/visit-*"#);
        run_armed(&sandbox, &Kill { nth: 1, ..kill });
    }
    sandbox.saga(&RUN).ok();
    assert_whole(&sandbox, users_work);
}

#[test]
fn a_run_killed_at_any_point_ends_whole_when_run_again() {
    let template = template();
    let (unharmed, users_work) = (copy_of(&template), shell(&template, USERS_WORK));
    run_armed(&unharmed, &Kill { site: String::new(), nth: 0, whole_group: false });
    assert_whole(&unharmed, &users_work);

    let (kills, next) = (choose_kills(&unharmed.scratch("visits")), AtomicUsize::new(0));
    let failures = || {
        let fails = |kill: &&Kill| {
            let trial = || kill_and_rerun(&template, (*kill).clone(), &users_work);
            std::panic::catch_unwind(trial).inspect_err(|_| eprintln!("after {kill:?}")).is_err()
        };
        let mine = std::iter::from_fn(|| kills.get(next.fetch_add(1, Ordering::Relaxed)));
        mine.filter(fails).collect::<Vec<_>>()
    };
    let failed: Vec<_> = std::thread::scope(|scope| {
        let threads = [(); 3].map(|()| scope.spawn(failures));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "{} of {} kills did harm: {failed:?}", failed.len(), kills.len());
}

#[test]
fn what_a_killed_gate_wrote_is_not_committed() {
    let sandbox = one_story();
    let gate = format!(
        "{AWAIT}\n[ -e \"$SCRATCH/gate\" ] || {{ touch litter; echo > \"$SCRATCH/gate\"; await never; }}"
    );
    sandbox.saga(&["edit", "s/t", "--verify", &gate]).ok();
    let mut killed = sandbox
        .saga_command(&["run", "s", "--exec", &agent("")])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    awaited(&sandbox, "gate");
    killed.kill().and_then(|()| killed.wait()).unwrap();
    run(&sandbox, &["s"], "").ok().says("such as litter (kept as refs/saga/undone/s/");
    assert!(exists(&sandbox, "s-t.txt") && !exists(&sandbox, "litter"));
}

/// Kills a run of `a` while it checks out its worktree, and leaves a person's notes there.
fn killed_in_a_checkout(meanwhile: impl FnOnce(&Sandbox)) -> Sandbox {
    let sandbox = epic(&[("a", &[], &["t"]), ("b", &[], &["t"])]);
    let filter = format!(
        "{AWAIT}\n[ -e \"$SCRATCH/smudge\" ] || {{ echo > \"$SCRATCH/smudge\"; await go; }}; cat"
    );
    sandbox.git(&["config", "filter.slow.smudge", &filter]);
    sandbox.write(".gitattributes", "README filter=slow\n");
    sandbox.commit_all("Filter");
    let mut slow = sandbox.saga_command(&["run", "a", "--exec", &agent("")]);
    let mut slow = slow.stderr(Stdio::null()).spawn().unwrap();
    awaited(&sandbox, "smudge");
    meanwhile(&sandbox);
    slow.kill().and_then(|()| slow.wait()).unwrap();
    mark(&sandbox, "go");
    sandbox.write(".saga/worktrees/a/notes", "mine\n");
    sandbox
}

#[test]
fn a_slow_checkout_holds_up_no_other_story_and_is_made_anew_after_a_kill() {
    let sandbox = killed_in_a_checkout(|sandbox| {
        run(sandbox, &["b"], "").ok().says("landed");
        assert_eq!(sandbox.json(&["worktree", "list"])["worktrees"], json!([]));
        assert_eq!(sandbox.json(&["recover", "--fix"])["findings"], json!([]));
    });
    sandbox.saga(&["worktree", "list"]).ok().says("broken");
    sandbox.saga(&["worktree", "rm", "a"]).exits(1);
    run(&sandbox, &["a"], "").ok().says("its files are in").says("landed");
    assert_eq!(shell(&sandbox, "cat .saga/worktrees/.kept/a-*/notes"), "mine\n");
    assert_eq!(sandbox.read("README"), "A project.\n");
}

#[test]
fn a_checkout_that_was_cut_short_is_set_aside_and_frees_its_branch() {
    for mend in [&["recover", "--fix"][..], &["worktree", "rm", "a", "--force"]] {
        let sandbox = killed_in_a_checkout(|_| {});
        sandbox.saga(mend).ok().says(".saga/worktrees/.kept");
        let kept = shell(&sandbox, "cd .saga/worktrees/.kept/a-*; cat notes; test ! -e .git");
        assert_eq!(kept, "mine\n");
        assert!(!shell(&sandbox, "git worktree list").contains("story/a"));
        run(&sandbox, &["a"], "").ok().says("landed");
    }
}

/// Kills a run of one story when the move of `main` reaches this state.
fn killed_while_landing(state: &str) -> Sandbox {
    let sandbox = one_story();
    let hook = format!("[ $1 = {state} ] && grep -q refs/heads/main && kill -KILL 0; exit 0");
    let file = sandbox.root.join(".git/hooks/reference-transaction");
    write_script(&file, &hook);
    let killed = Background::of(&mut sandbox.saga_command(&["run", "s", "--exec", &agent("")]));
    assert_eq!(killed.wait().code, None);
    std::fs::remove_file(file).unwrap();
    sandbox
}

#[test]
fn a_half_done_landing_is_done_anew_if_the_user_has_committed_since() {
    let sandbox = killed_while_landing("prepared");
    shell(
        &sandbox,
        "find .git -name '*.lock' -delete; echo mine > README; git commit -qm Mine README",
    );
    run(&sandbox, &["s"], "").ok();
    assert_eq!(sandbox.subjects("main")[2..], ["Mine", "task(s/t): t"]);
    assert_eq!(shell(&sandbox, "git status -s; cat README s-t.txt"), "mine\ndone\n");
    assert_eq!(calls(&sandbox), ["s/t"]);
}

#[test]
fn a_kill_right_after_the_landing_merges_nothing_twice_and_starts_no_agent() {
    let sandbox = killed_while_landing("committed");
    let landed = sandbox.git(&["rev-parse", "main"]);
    assert_eq!(task_commits(&sandbox, "main"), ["s/t"]);

    run(&sandbox, &["s"], "").ok().says("landed");
    assert_eq!(sandbox.git(&["rev-parse", "main"]), landed);
    assert_eq!(calls(&sandbox), ["s/t"]);
    assert_eq!(shell(&sandbox, "git status -s; git branch -l 'story/*'; ls .saga/worktrees"), "");
    assert!(!exists(&sandbox, ".git/index.lock"));
}
