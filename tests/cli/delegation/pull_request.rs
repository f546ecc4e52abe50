//! `--land pr`, against a bare remote and a `gh` that records its calls.

use super::*;

/// Keeps each branch's pull request in `$SCRATCH/pr-<story>`, and fails once at `$SCRATCH/fail-<verb>`.
const GH: &str = r#"
echo "$*" >> "$SCRATCH/gh"
! rm "$SCRATCH/fail-$2" 2> /dev/null || { echo "the network is down" >&2; exit 1; }
for word; do case $word in story/* | https:*) story=${word##*/} ;; esac; done
url=https://example.invalid/pull/$story file=$SCRATCH/pr-$story
case $2 in
    create) cat > "$SCRATCH/body"; echo '"state": "OPEN", "isDraft": true' > "$file"; echo $url ;;
    ready) echo '"state": "OPEN", "isDraft": false' > "$file" ;;
    list) if [ -f "$file" ]; then echo "[{\"url\": \"$url\", $(cat "$file")}]"; else echo '[]'; fi ;;
esac"#;
const URL: &str = "https://example.invalid/pull/a";
const RUN: [&str; 3] = ["e", "--land", "pr"];

fn project() -> Sandbox {
    let sandbox = epic(&[("a", &[], &["one", "two"]), ("b", &["a"], &["t"])]);
    sandbox.commit_all("Plan");
    sandbox.script("gh", GH);
    shell(
        &sandbox,
        r#"git init -q --bare -b main ../remote; git remote add origin "$SCRATCH/remote"
        git push -qu origin main"#,
    );
    sandbox
}

fn times(sandbox: &Sandbox, verb: &str) -> usize {
    sandbox.scratch("gh").lines().filter(|call| call.starts_with(&format!("pr {verb}"))).count()
}

fn pushed_address(sandbox: &Sandbox) -> Value {
    let story = sandbox.git(&["-C", "../remote", "show", "story/a:.saga/stories/a/story.json"]);
    serde_json::from_str::<Value>(&story).unwrap()["pr"].clone()
}

fn squash_on_the_remote(sandbox: &Sandbox) {
    shell(
        sandbox,
        r#"git clone -q ../remote ../hub; cd ../hub; git merge --squash origin/story/a
        git commit -qm 'Story a'; git push -q origin main :story/a
        echo '"state": "MERGED", "isDraft": false' > "$SCRATCH/pr-a""#,
    );
}

#[test]
fn a_pull_request_is_opened_once_and_its_dependents_wait() {
    let sandbox = project();
    let main = sandbox.git(&["rev-parse", "main"]);
    run(&sandbox, &RUN, "").exits(3).says(URL).says("waits for story `a`");
    let pushed = sandbox.git(&["ls-remote", "origin"]);
    run(&sandbox, &RUN, "").exits(3).says(URL);
    sandbox.saga(&["land", "a", "--pr"]).ok().says(URL);

    assert_eq!((times(&sandbox, "create --draft --base main"), times(&sandbox, "ready")), (1, 1));
    assert_eq!(sandbox.git(&["ls-remote", "origin"]), pushed);
    assert_eq!(pushed_address(&sandbox), URL);
    assert!(sandbox.scratch("body").contains("passed `test -f a-two.txt`"));
    assert_eq!(sandbox.git(&["rev-parse", "main"]), main);
    assert_eq!(calls(&sandbox), ["a/one", "a/two"]);
}

#[test]
fn a_failure_of_gh_at_any_step_is_mended_by_running_again() {
    for verb in ["list", "create", "ready"] {
        let sandbox = project();
        mark(&sandbox, &format!("fail-{verb}"));
        run(&sandbox, &["a", "--land", "pr"], "").exits(1).says("the network is down");
        // The next run has to rewrite a branch that may be pushed already.
        shell(&sandbox, "echo more >> README; git commit -qam More; git push -q");
        run(&sandbox, &["a", "--land", "pr"], "").ok();
        assert_eq!(pushed_address(&sandbox), URL);
        assert!(sandbox.scratch("pr-a").contains("false"));
        assert_eq!(times(&sandbox, "create"), 1 + usize::from(verb == "create"));
    }
}

#[test]
fn a_squash_merge_counts_as_landed_once_it_is_pulled() {
    let sandbox = project();
    run(&sandbox, &RUN, "").exits(3);
    squash_on_the_remote(&sandbox);
    run(&sandbox, &RUN, "").exits(3).says("git pull");
    sandbox.git(&["pull", "-q", "--ff-only"]);
    assert_eq!(column(&sandbox.json(&["list"])["stories"], "landed"), ["true", "false"]);

    run(&sandbox, &RUN, "test -f a-two.txt || exit 1").ok();
    assert_eq!(calls(&sandbox), ["a/one", "a/two", "b/t"]);
    assert_eq!(shell(&sandbox, "git branch -l story/a; ls .saga/worktrees"), "b\n");
}

#[test]
fn a_closed_pull_request_waits_for_a_person() {
    let sandbox = project();
    run(&sandbox, &RUN, "").exits(3);
    std::fs::write(sandbox.dir.join("pr-a"), r#""state": "CLOSED""#).unwrap();
    run(&sandbox, &RUN, "").exits(3).says("closed without a merge");
    assert_eq!(times(&sandbox, "create"), 1);
}

#[test]
fn a_missing_remote_is_refused_before_any_work() {
    let sandbox = one_story();
    sandbox.script("gh", GH);
    run(&sandbox, &["s", "--land", "pr"], "").exits(1).says("needs a remote");
    assert!(calls(&sandbox).is_empty());
}

#[test]
#[ignore = "needs gh"]
fn the_real_gh_has_every_flag_that_saga_passes() {
    let sandbox = project();
    run(&sandbox, &RUN, "").exits(3);
    assert!(["list", "create", "ready"].iter().all(|verb| times(&sandbox, verb) > 0));
    for call in sandbox.scratch("gh").lines() {
        let words: Vec<&str> = call.split(' ').collect();
        let help = Ran::of(sandbox.command(&installed("gh")).args(&words[..2]).arg("--help")).ok();
        for flag in words.iter().filter(|word| word.starts_with("--")) {
            assert!(help.out.split_whitespace().any(|word| word == *flag), "{flag} in: {call}");
        }
    }
}
