use std::os::unix::process::CommandExt;

use serde_json::Value;

use crate::model::{Model, Turn};
use crate::support::{Ran, Sandbox};

/// Plays every stage. It asks one question, writes one invalid document, and leaves one fault.
const AGENT: &str = r#"set -e
prompt=$(cat)
printf '%s' "$prompt" > "$SCRATCH/prompt-$SAGA_STAGE"
echo "$SAGA_STAGE $SAGA_MODE" >> "$SCRATCH/calls"
has() { case "$prompt" in *"$1"*) return 0 ;; *) return 1 ;; esac; }
write() { # type, folder, body
  rm -rf ".saga/artifacts/$2/$SAGA_STORY_ID"*
  saga artifact new --type "$1" --title "$SAGA_STORY_ID" --body "$3" > /dev/null
}
if [ -f "$SCRATCH/kill-each-stage" ] && mkdir "$SCRATCH/killed-$SAGA_STAGE" 2> /dev/null; then
  until [ -s "$SCRATCH/pid" ]; do sleep 0.05; done
  kill -9 "-$(cat "$SCRATCH/pid")"
  sleep 60
fi
case "$SAGA_STAGE" in
discovery)
  if has '**Answer:** French'; then write discovery discovery 'R1: greet in French.'
  else saga checkpoint open --on "$SAGA_STORY_ID" --type decision --question 'Which language?'; fi ;;
context) write context context 'There is only a README.' ;;
research)
  if has 'bad.md'; then rm .saga/artifacts/research/bad.md; write research research 'Bonjour.'
  else mkdir -p .saga/artifacts/research; printf -- '---\nid: x\ntype: rumour\n---\n# Bad\n' > .saga/artifacts/research/bad.md; fi ;;
design) write design design 'One script, greet.sh.' ;;
planning)
  if has 'Call it hello'; then saga edit greeting/script --subject 'Hello' --verify 'test -s greet.sh'; exit; fi
  write plan planning 'One story.'
  saga epic new "$SAGA_PIPELINE" --title Greeting
  saga story new greeting --epic "$SAGA_PIPELINE" --title Greeting
  saga task new greeting/script --subject 'Write greet.sh' --verify 'touch "$SCRATCH/gate-ran"; test -f greet.sh' ;;
implementation)
  if [ "$SAGA_TASK_ID" = script ] || [ -f "$SCRATCH/never-right" ]; then echo "echo Hello # $SAGA_STORY_ID" > greet.sh
  else echo 'echo Bonjour' > greet.sh; fi ;;
delivery)
  if [ "$(sh greet.sh)" = Bonjour ]; then write verification delivery "$(printf '## Findings\n\nNone.')"
  else write verification delivery "$(printf '## Findings\n\n- It greets in English\n  verify: `sh greet.sh`')"; fi ;;
esac"#;

fn start(flags: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.script("agent", AGENT);
    sandbox.saga(&[&["pipeline", "start", "Greet the user", "--id", "hello"], flags].concat()).ok();
    sandbox
}

/// Runs until saga ends by itself, again after each time that the agent kills it.
fn run(sandbox: &Sandbox) -> Ran {
    loop {
        _ = std::fs::remove_file(sandbox.dir.join("pid"));
        let mut command = sandbox.saga_command(&["pipeline", "run", "--exec", "agent"]);
        let piped = || std::process::Stdio::piped();
        let child = command.process_group(0).stdout(piped()).stderr(piped()).spawn().unwrap();
        std::fs::write(sandbox.dir.join("pid"), child.id().to_string()).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        if ran.code.is_some() {
            return ran;
        }
    }
}

fn resolve(sandbox: &Sandbox, flags: &[&str]) {
    let open = sandbox.json(&["checkpoint", "list"]);
    let id = open["checkpoints"][0]["id"].as_str().unwrap();
    sandbox.saga(&[&["checkpoint", "resolve", id], flags].concat()).ok();
}

fn states(sandbox: &Sandbox) -> Vec<String> {
    let status = sandbox.json(&["pipeline", "status"]);
    let state = |stage: &Value| stage["state"].as_str().unwrap().to_owned();
    status["pipelines"][0]["stages"].as_array().unwrap().iter().map(state).collect()
}

fn take_through_all_stages(sandbox: &Sandbox) {
    run(sandbox).exits(3).says("Which language?");
    assert_eq!(states(sandbox)[..2], ["waiting", "pending"]);
    resolve(sandbox, &["--answer", "French"]);

    run(sandbox).exits(3).says("Approve the plan").says("test -f greet.sh");
    assert!(!sandbox.dir.join("gate-ran").exists() && !sandbox.root.join("greet.sh").exists());
    resolve(sandbox, &[]);
    run(sandbox).ok().says("Every stage has ended");

    assert_eq!(states(sandbox), ["completed"; 7]);
    assert_eq!(sandbox.read("greet.sh"), "echo Bonjour\n");
    let subjects = sandbox.subjects("main");
    let tasks =
        subjects.iter().filter_map(|subject| subject.strip_prefix("task(")?.split_once('/'));
    let stories: Vec<&str> = tasks.map(|(story, _)| story.trim_start_matches("hello-")).collect();
    let expected =
        "discovery context research design planning greeting delivery fixes-1 delivery-2";
    assert_eq!(stories.join(" "), expected);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    sandbox.saga(&["check"]).ok().says("no problems");
}

#[test]
fn a_goal_goes_through_all_seven_stages_with_a_repair_an_answer_and_a_finding() {
    let sandbox = start(&[]);
    take_through_all_stages(&sandbox);

    assert!(sandbox.scratch("prompt-research").contains("The last attempt failed"));
    let design = sandbox.scratch("prompt-design");
    assert!(
        ["Greet the user", "R1: greet in French.", "Bonjour."]
            .iter()
            .all(|text| design.contains(text))
    );
    let calls = sandbox.scratch("calls");
    for stage in [
        "research discovery",
        "design planning",
        "implementation implementation",
        "delivery verification",
    ] {
        assert!(calls.lines().any(|line| line == stage), "{calls}");
    }
    run(&sandbox).ok();
    assert_eq!(sandbox.scratch("calls"), calls);
}

#[test]
fn a_pipeline_that_is_killed_in_each_stage_resumes_there() {
    let sandbox = start(&[]);
    std::fs::write(sandbox.dir.join("kill-each-stage"), "").unwrap();
    take_through_all_stages(&sandbox);

    let calls = sandbox.scratch("calls");
    let mut stages: Vec<&str> = calls.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert!(stages.iter().all(|stage| sandbox.dir.join(format!("killed-{stage}")).exists()));
    stages.dedup();
    assert_eq!(
        stages.join(" "),
        "discovery context research design planning implementation delivery implementation delivery"
    );
}

#[test]
fn a_rejected_plan_goes_back_to_the_planner_and_is_shown_again() {
    let sandbox = start(&["--short"]);
    run(&sandbox).exits(3);
    sandbox.saga(&["run", "greeting", "--exec", "touch greet.sh"]).exits(3).says("hello-planning");
    assert!(!sandbox.dir.join("gate-ran").exists());
    resolve(&sandbox, &["--reject", "--answer", "Call it hello"]);

    run(&sandbox).exits(3).says("script: Hello").says("gate: test -s greet.sh");
    assert_eq!(states(&sandbox)[0], "waiting");
}

#[test]
fn findings_are_fixed_for_a_bounded_number_of_rounds() {
    let sandbox = start(&[]);
    sandbox
        .write(".saga/pipeline.yaml", "sam:\n  rounds: 1\n  stages: [{id: 5}, {id: 6}, {id: 7}]\n");
    std::fs::write(sandbox.dir.join("never-right"), "").unwrap();
    run(&sandbox).exits(3);
    resolve(&sandbox, &[]);

    run(&sandbox).exits(3).says("still has findings").says("hello-fixes-2");
    assert_eq!(sandbox.scratch("calls").matches("delivery").count(), 2);
    assert_eq!(sandbox.status_of("hello-fixes-2/finding-1"), "pending");
}

#[test]
fn a_stage_has_its_own_sparse_paths_identity_agents_and_checkpoints() {
    let sandbox = start(&[]);
    sandbox.write("src/a", "");
    sandbox.write("docs/a", "");
    sandbox.commit_all("More");
    sandbox.saga(&["agent", "new", "second", "--from", "context"]).ok();
    sandbox.write(
        ".saga/pipeline.yaml",
        "stages:\n- id: 2\n  agents: [{name: second, priority: secondary}, {name: context}]\n  \
         checkpoints: [{type: human-verify, condition: Is it complete?}]\n  \
         worktree: {sparse_checkout: [src], identity: {name: Mapper, email: map@example.invalid}}\n",
    );
    let agent = "test -d src && test ! -d docs && agent";
    sandbox.saga(&["pipeline", "run", "--exec", agent]).exits(3).says("Is it complete?");
    resolve(&sandbox, &[]);
    sandbox.saga(&["pipeline", "run", "--exec", agent]).ok();

    let log = sandbox.git(&["log", "--reverse", "--format=%an %s", "--grep=^task("]);
    let turns: Vec<&str> = log.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(
        turns,
        ["Mapper task(hello-context/context)", "Mapper task(hello-context-second/second)"]
    );
}

#[test]
fn check_names_what_is_wrong_with_the_stages() {
    let sandbox = Sandbox::new();
    for (stages, message) in [
        ("[{id: 8}]", "pipeline.yaml:1"),
        ("[{id: 6}]", "needs stage 5"),
        ("[{id: 1, agents: [{name: discovry}]}]", "did you mean `discovery`"),
        (
            "[{id: 5}, {id: 6}, {id: 7, agents: [{name: implementation}]}]",
            "the agent that writes the code",
        ),
    ] {
        sandbox.write(".saga/pipeline.yaml", format!("stages: {stages}\n"));
        sandbox.saga(&["check"]).exits(1).says(message);
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_runs_a_stage_in_its_mode_and_is_sent_back_until_the_output_is_there() {
    let sandbox = start(&[]);
    sandbox.write(".saga/pipeline.yaml", "stages: [{id: 2}]\n");
    let model = Model::start([
        Turn::start(1),
        Turn::shell("echo changed > README"),
        Turn::complete(1),
        Turn::shell(
            "saga artifact new --type context --title Map --body - <<'END'\nOne README.\nEND",
        ),
        Turn::complete(1),
        Turn::say("Done."),
    ]);
    model.saga(&sandbox, &["pipeline", "run"]).ok().says("Every stage has ended");

    assert!(model.result_of(1).contains("In discovery mode"), "{}", model.result_of(1));
    assert!(model.result_of(2).contains("has written no document"), "{}", model.result_of(2));
    assert!(sandbox.git(&["grep", "-l", "One README."]).starts_with(".saga/artifacts/context/"));
    assert_eq!(sandbox.read("README"), "A project.\n");
}

#[test]
fn an_unapproved_plan_is_held_and_the_answer_reaches_those_who_carry_it_out() {
    let sandbox = start(&["--short"]);
    sandbox.story("mine", &[], &["t"]);
    sandbox.saga(&["story", "new", "other", "--title", "other"]).ok();
    sandbox.script("agent", &format!("saga rm other 2>> \"$SCRATCH/refused\"\n{AGENT}"));
    run(&sandbox).exits(3).says("Approve the plan");
    assert!(sandbox.scratch("refused").contains("not in the pipeline's epic"));
    sandbox.saga(&["claim", "greeting/script"]).exits(3).says("hello-planning");
    sandbox
        .saga(&["run", "hello", "--exec", "agent", "--land", "merge"])
        .exits(3)
        .says("hello-planning");

    sandbox.script("agent", AGENT);
    let id = sandbox.json(&["checkpoint", "list"])["checkpoints"][0]["id"].take();
    sandbox
        .saga(&["checkpoint", "resolve", id.as_str().unwrap(), "--answer", "Use semicolons"])
        .ok()
        .says("saga pipeline run hello");
    run(&sandbox).ok();
    assert!(sandbox.scratch("prompt-implementation").contains("Use semicolons"));

    let start = sandbox.git(&["rev-list", "--max-parents=0", "HEAD"]);
    sandbox.git(&["reset", "-q", "--soft", &start]);
    sandbox.commit_all("Squash");
    sandbox.saga(&["pipeline", "status"]).ok().says("artifacts/planning/");
    sandbox.write(".saga/pipelines/hello.json", "<<<<");
    sandbox.saga(&["run", "mine", "--exec", crate::support::WRITE_FILE]).ok();
}
