//! The official TypeScript client, and the real Claude Code with a scripted model.

use std::process::Command;

use serde_json::json;

use crate::model::{Model, Turn};
use crate::support::{Ran, SAGA, Sandbox};

#[test]
#[ignore = "needs node, and the folder with the TypeScript SDK in SAGA_TEST_MCP_SDK"]
fn the_official_client_plans_a_story_and_completes_it() {
    let sandbox = Sandbox::new();
    let folder = std::env::var("SAGA_TEST_MCP_SDK").expect("SAGA_TEST_MCP_SDK names no folder");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/mcp/sdk_client.mjs");
    Ran::of(sandbox.command("node").args([script, &folder, SAGA])).ok();
    assert_eq!(sandbox.status_of("cart/two"), "completed");
}

#[test]
#[ignore = "needs Claude Code in SAGA_TEST_CLAUDE"]
fn claude_code_connects_and_calls_tools() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &[]);
    let model = Model::start([
        Turn::call(
            "mcp__saga__plan",
            json!({"task": {"story": "cart", "id": "a", "subject": "A"}}),
        ),
        Turn::call("mcp__saga__claim", json!({})),
        Turn::call("mcp__saga__show", json!({"ref": "cort"})),
    ]);
    // The environment in which saga would start it: a scratch home, and only this model.
    let prepared = model.saga_command(&sandbox, &[]);
    let mut claude: Command = sandbox.command("claude");
    claude.envs(prepared.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let servers = json!({"mcpServers": {"saga": {"command": SAGA, "args": ["mcp"]}}}).to_string();
    claude.args(["-p", "Work.", "--strict-mcp-config", "--mcp-config", &servers]);
    Ran::of(claude.args(["--allowedTools", "mcp__saga"])).ok();
    assert!(model.result_of(1).contains("in_progress"), "{}", model.result_of(1));
    assert!(model.result_of(2).contains("did you mean `cart`?"), "{}", model.result_of(2));
    assert_eq!(sandbox.json(&["show", "cart/a"])["task"]["claim"]["by"], "mcp");
}
