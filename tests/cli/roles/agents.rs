//! What an agent's definition does to the prompt, the model and the checks.

use serde_json::{Value, json};

use super::{assert_has, project_with, saga};
use crate::support::{Sandbox, WRITE_FILE};

const TESTER: &str = "agent:
  name: tester
  persona: You break things.
  stage: 6
  capabilities: [Finding edges]
  critical_actions: [Try the empty list]
  skills: {load: [house-style, elsewhere, 'tools:lint']}
  model: {default: middling, reasoning: deep, quick: swift}
  workflows:
    - {name: probe, trigger: probe, steps: [Poke it]}
    - {name: soak, steps: [Leave it running]}
  menu:
    - {label: Soak test, trigger: overnight, workflow: soak}
  outputs: {messages: [completion]}
";

fn with_tester() -> Sandbox {
    let sandbox = project_with(&["a"]);
    sandbox.write(".saga/agents/tester.yaml", TESTER);
    sandbox
        .write(".claude/skills/house-style/SKILL.md", "---\nname: hidden-header\n---\nUse tabs.\n");
    sandbox.commit_all("Add an agent");
    sandbox
}

/// The prompt of a run that lands.
fn prompt_with(sandbox: &Sandbox, flags: &[&str]) -> String {
    let agent =
        format!(r#"cat > "$SCRATCH/prompt"; echo "$SAGA_AGENT" > "$SCRATCH/name"; {WRITE_FILE}"#);
    sandbox.saga(&[&["run", "s", "--exec", &agent], flags].concat()).ok();
    sandbox.scratch("prompt")
}

fn casting(sandbox: &Sandbox, flags: &str) -> Value {
    saga(sandbox, &format!("--json run s --dry-run {flags}")).ok().json()["casting"].clone()
}

#[test]
fn each_stage_has_a_built_in_agent() {
    let listed = Sandbox::new().json(&["agent", "list"]);
    let stages: Vec<_> = listed["agents"].as_array().unwrap().iter().map(|a| &a["stage"]).collect();
    assert_eq!(json!(stages), json!([1, 2, 3, 4, 5, 6, 7, 7]));
}

#[test]
fn the_fields_of_a_definition_reach_the_prompt() {
    let sandbox = with_tester();
    let prompt = prompt_with(&sandbox, &["--agent", "tester"]);
    assert_has(&prompt, &["You break things.", "- Finding edges", "- Try the empty list"]);
    assert_has(&prompt, &["1. Poke it", "--type completion", "Use tabs."]);
    assert_has(&prompt, &["Load the skill `elsewhere`", "Load the skill `tools:lint`"]);
    assert!(!prompt.contains("Leave it running") && !prompt.contains("hidden-header"), "{prompt}");
    assert_eq!(sandbox.scratch("name"), "tester\n");
}

#[test]
fn a_trigger_chooses_the_agent_and_its_workflow() {
    let sandbox = with_tester();
    saga(&sandbox, "agent show tester").ok().says("--trigger overnight").says("Soak test");
    saga(&sandbox, "run s --dry-run --trigger overnigt").exits(1).says("`overnight`");
    saga(&sandbox, "run s --dry-run --agent tester --trigger review").exits(1).says("no trigger");
    assert_eq!(casting(&sandbox, "--trigger review-security")["agent"], "reviewer");
    let prompt = prompt_with(&sandbox, &["--trigger", "overnight"]);
    assert!(prompt.contains("1. Leave it running") && !prompt.contains("Poke it"), "{prompt}");
}

#[test]
fn a_trigger_of_two_agents_needs_the_agents_name() {
    let sandbox = with_tester();
    saga(&sandbox, "agent new twin --from tester").ok();
    saga(&sandbox, "run s --dry-run --trigger probe").exits(2).says("--agent");
    assert_eq!(casting(&sandbox, "--trigger probe --agent twin")["agent"], "twin");
}

#[test]
fn a_projects_file_replaces_a_built_in_agent() {
    let sandbox = project_with(&["a"]);
    let file = ".saga/agents/implementation.yaml";
    saga(&sandbox, "agent new implementation").ok().says(file);
    saga(&sandbox, "agent new implementation").exits(1).says("exists");
    sandbox.write(file, sandbox.read(file).replace("careful engineer", "bold plumber"));
    assert_eq!(sandbox.json(&["agent", "list"])["agents"].as_array().unwrap().len(), 8);
    let prompt = prompt_with(&sandbox, &[]);
    assert!(prompt.contains("bold plumber") && !prompt.contains("careful engineer"), "{prompt}");
}

#[test]
fn a_new_agent_can_have_any_valid_name_and_no_other() {
    let sandbox = Sandbox::new();
    for line in ["agent new null", "agent new 7 --from null", "agent new last --from 7"] {
        saga(&sandbox, line).ok();
    }
    assert_eq!(sandbox.json(&["agent", "show", "last"])["agent"]["name"], "last");
    for name in ["../outside", "Tester", "human"] {
        sandbox.saga(&["agent", "new", name]).exits(1);
    }
    assert_eq!(std::fs::read_dir(sandbox.root.join(".saga/agents")).unwrap().count(), 3);
}

#[test]
fn a_faulty_definition_is_reported_with_its_file_and_starts_nothing() {
    let sandbox = project_with(&["a"]);
    for (fields, complaint) in [
        ("stage: 9", "stage"),
        ("mode: dreaming", "no mode `dreaming`"),
        ("mode: discussion\ntools: {required: [Edit]}", "requires Edit"),
        ("menu: [{label: L, trigger: t, workflow: gone}]", "`gone`"),
    ] {
        sandbox.write(".saga/agents/odd.yaml", format!("name: odd\npersona: P\n{fields}\n"));
        saga(&sandbox, "run s --agent odd --exec true").exits(1).says(complaint).says("odd.yaml:");
        saga(&sandbox, "check").exits(1).says(complaint);
    }
    assert_eq!(sandbox.git(&["branch", "--list", "story/*"]), "");
}

#[test]
fn a_story_goes_back_until_its_agent_has_written_its_artifact() {
    let sandbox = project_with(&["a"]);
    let outputs = "outputs: {artifacts: ['delivery/report-{story}.md']}";
    sandbox.write(".saga/agents/writer.yaml", format!("name: writer\npersona: P\n{outputs}\n"));
    let agent = format!(
        "{WRITE_FILE}; grep -q 'and has not' || exit 0
        mkdir -p .saga/artifacts/delivery; echo Fine > .saga/artifacts/delivery/report-s.md"
    );
    sandbox.saga(&["run", "s", "--agent", "writer", "--exec", &agent]).ok().says("must write");
    assert_eq!(sandbox.read(".saga/artifacts/delivery/report-s.md"), "Fine\n");
}

#[test]
fn the_model_follows_the_stage_and_the_profile() {
    let sandbox = with_tester();
    for (flags, model) in [
        ("--agent implementation", "sonnet"),
        ("--agent design", "opus"),
        ("--agent design --profile budget", "sonnet"),
        ("--profile budget", "haiku"),
        ("--profile quality", "opus"),
        ("--agent tester", "middling"),
        ("--agent tester --profile budget", "swift"),
        ("--agent tester --profile quality", "deep"),
    ] {
        assert_eq!(casting(&sandbox, flags)["model"], model, "{flags}");
    }
    let why = "Model sonnet: the default tier, for stage 6 in the balanced profile";
    saga(&sandbox, "run s --dry-run").ok().says(why);
}

#[test]
fn the_settings_outrank_the_profile() {
    let sandbox = project_with(&["a"]);
    let models = json!({"verification_mode": "reasoning", "3": "tiny"});
    sandbox.configure(json!({"worker": {"profile": "budget", "models": models}}));
    for (agent, model) in [("reviewer", "opus"), ("research", "tiny"), ("context", "haiku")] {
        assert_eq!(casting(&sandbox, &format!("--agent {agent}"))["model"], model, "{agent}");
    }
    sandbox.configure(json!({"worker": {"model": "fixed", "models": models}}));
    let cast = casting(&sandbox, "--agent reviewer");
    assert_eq!([&cast["model"], &cast["retryModel"]], ["fixed", "fixed"]);
}

#[test]
fn a_retry_moves_up_a_tier_and_the_next_task_moves_back() {
    let sandbox = project_with(&["a", "b"]);
    let agent = format!(
        r#"echo "$SAGA_TASK_ID $SAGA_MODEL" >> "$SCRATCH/models"
        [ "$SAGA_TASK_ID $SAGA_MODEL" = "a sonnet" ] || {WRITE_FILE}"#
    );
    sandbox.saga(&["run", "s", "--exec", &agent]).ok();
    assert_eq!(sandbox.scratch("models"), "a sonnet\na opus\nb sonnet\n");
}
