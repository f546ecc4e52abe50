//! One prompt for each stage.

use serde_json::{Value, json};

use super::client::{Client, each};
use crate::support::Sandbox;

const STAGES: [&str; 7] =
    ["discovery", "context", "research", "design", "planning", "implementation", "delivery"];

fn text_of(client: &mut Client, params: Value) -> String {
    let answer = client.request("prompts/get", params);
    let text = answer["result"]["messages"][0]["content"]["text"].as_str();
    text.unwrap_or_else(|| panic!("{answer}")).to_owned()
}

#[test]
fn each_stage_has_a_prompt_with_its_role_the_goal_and_the_briefing() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["total"]);
    let mut client = Client::connect(&sandbox, &[]);
    let prompts = client.request("prompts/list", json!({}))["result"]["prompts"].take();
    assert_eq!(each(&prompts, "/name"), json!(STAGES));
    assert_eq!(each(&prompts, "/arguments/0/name"), json!(vec!["goal"; 7]));
    let mut texts = Vec::from(STAGES.map(|name| text_of(&mut client, json!({"name": name}))));
    assert!(texts.iter().all(|text| text.contains("cart") && !text.contains("# The goal")));
    texts.dedup();
    assert_eq!(texts.len(), 7);

    let text = text_of(&mut client, json!({"name": "design", "arguments": {"goal": "Sell tea"}}));
    let role = sandbox.json(&["agent", "show", "design"])["prompt"].take();
    assert!(text.starts_with(role.as_str().unwrap()) && text.contains("Sell tea"), "{text}");
    let unknown = client.request("prompts/get", json!({"name": "desing"}))["error"].take();
    assert_eq!(unknown["code"], -32602);
    assert_eq!(unknown["data"]["error"]["hint"], "did you mean `design`?");
}

#[test]
fn a_prompt_follows_the_projects_own_agent() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox, &[]);
    let agent = "agent:\n  name: mine\n  persona: You draw only boxes.\n  stage: 4\n";
    sandbox.write(".saga/agents/mine.yaml", agent);
    sandbox.write(".saga/pipeline.yaml", "stages:\n  - id: 4\n    agents:\n      - name: mine\n");
    assert!(text_of(&mut client, json!({"name": "design"})).contains("You draw only boxes."));
    let prompts = client.request("prompts/list", json!({}))["result"]["prompts"].take();
    assert_eq!(each(&prompts, "/name"), json!(STAGES));
}
