//! The default tools, and what they may not do.

use serde_json::json;

use super::client::{Client, each};
use crate::support::Sandbox;

#[test]
fn a_client_plans_claims_and_completes() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox, &[]);
    client.call("plan", json!({"epic": {"id": "shop", "title": "Shop"}}));
    client.call("plan", json!({"story": {"id": "cart", "title": "Cart", "epic": "shop"}}));
    let one = json!({"story": "cart", "id": "one", "subject": "One", "verify": "echo a; cat one"});
    client.call("plan", json!({"task": one}));
    client.call("plan", json!({"task": {"story": "cart", "id": "two", "subject": "Two"}}));
    client.call("plan", json!({"edit": {"ref": "cart/two", "after": ["one"]}}));
    assert_eq!(client.call("ready", json!({})), sandbox.json(&["ready"]));
    assert_eq!(client.call("list", json!({})), sandbox.json(&["list"]));
    assert!(client.call("prime", json!({}))["text"].as_str().unwrap().contains("cart"));

    assert_eq!(client.call("claim", json!({}))["task"]["claim"]["by"], "mcp");
    assert_eq!(client.call("release", json!({"ref": "cart/one"}))["task"]["ready"], true);
    assert!(client.fails("done", json!({"ref": "cart/one"}), "gate-failed")["hint"].is_string());
    sandbox.write("one", "");
    assert_eq!(client.call("done", json!({"ref": "cart/one"}))["unblocked"][0]["id"], "two");
    assert_eq!(sandbox.status_of("cart/one"), "completed");
}

#[test]
fn arguments_are_held_to_the_whole_schema() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox, &[]);
    for (tool, arguments) in [
        ("show", json!({})),
        ("ready", json!({"limit": -1})),
        ("plan", json!({})),
        ("plan", json!({"story": "cart"})),
        ("plan", json!({"story": {"id": "../cart", "title": "Cart"}})),
        ("mail", json!({"inbox": {}, "read": {}})),
        ("mail", json!({"send": {"to": "../out", "subject": "Hello"}})),
        ("ready", json!({"limt": 1})),
    ] {
        let result = client.result(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        assert!(result["content"][0]["text"].as_str().unwrap().contains("hint"), "{result}");
    }
}

#[test]
fn mail_is_listed_in_short_and_read_in_full() {
    let sandbox = Sandbox::new();
    let body = "word ".repeat(1000) + "end";
    for subject in ["First", "Second"] {
        sandbox.saga(&["mail", "send", "--to", "ada", "--subject", subject, "--body", &body]).ok();
    }
    let mut client = Client::connect(&sandbox, &["--as", "ada"]);
    let inbox = client.call("mail", json!({"inbox": {"limit": 1}}));
    assert!(inbox["more"] == 1 && inbox.to_string().len() < 1000, "{inbox}");
    let message = client.call("mail", json!({"read": {}}))["message"].take();
    assert_eq!(message["body"], body);
    client.call("mail", json!({"send": {"replyTo": message["id"], "body": "Seen."}}));
    assert_eq!(each(&sandbox.json(&["mail", "inbox"])["messages"], "/from"), json!(["ada"]));
}

#[test]
fn a_client_is_an_agent_whatever_its_name() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["one"]);
    for (flags, variable, name) in [
        (&["mcp", "--as", "human"][..], "", "mcp"),
        (&["mcp"], "Human", "mcp"),
        (&["mcp"], "ada", "ada"),
        (&["mcp", "--as", "bob"], "ada", "bob"),
    ] {
        let mut client =
            Client::spawn(sandbox.saga_command(flags).env("SAGA_AGENT", variable)).initialized();
        let sent = client.call("mail", json!({"send": {"to": "eve", "subject": "Hello"}}));
        assert_eq!(sent["message"]["from"], name);
        for gate in ["true", ""] {
            let edit = json!({"edit": {"ref": "cart/one", "verify": gate}});
            client.fails("plan", edit, "not-allowed");
        }
    }
    assert_eq!(sandbox.json(&["show", "cart/one"])["task"]["verify"], "test -f cart-one.txt");
}

#[test]
fn a_client_opens_a_checkpoint_and_cannot_get_past_it() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["one"]);
    sandbox.write("cart-one.txt", "");
    let mut client = Client::connect(&sandbox, &["--as", "human", "--toolsets", "git,data"]);
    let question = json!({"on": "cart/one", "type": "human-verify", "question": "Right?"});
    let id = client.call("checkpoint", question)["checkpoint"]["id"].take();
    assert!(!json!(client.tools()).to_string().contains("resolve"));
    assert_eq!(client.result("checkpoint", json!({"id": id, "answer": "yes"}))["isError"], true);
    client.fails("claim", json!({"ref": "cart/one"}), "not-ready");
    client.fails("done", json!({"ref": "cart/one"}), "blocked");
    assert_eq!(sandbox.json(&["checkpoint", "list"])["checkpoints"][0]["id"], id);
}
