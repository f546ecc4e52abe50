//! Artifacts and search, as tools and as resources.

use serde_json::json;

use super::client::{Client, each};
use crate::support::Sandbox;

#[test]
fn a_client_writes_finds_and_revises_an_artifact() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox, &[]);
    for (title, body) in [("Diet", "The walrus eats clams."), ("Pool", "It is cold.")] {
        client.call("artifact", json!({"new": {"type": "research", "title": title, "body": body}}));
    }
    let found = client.call("search", json!({"query": "walrus"}));
    assert_eq!(found, sandbox.json(&["search", "walrus"]));
    let id = found["hits"][0]["ref"].as_str().unwrap();
    let edited = client.call("artifact", json!({"edit": {"ref": id, "body": "It eats fish."}}));
    assert_eq!(edited["artifact"]["version"], "1.1.0");
    assert_eq!(client.call("search", json!({"query": "walrus"}))["hits"], json!([]));
    let shown = client.call("artifact", json!({"show": {"ref": id}}));
    assert_eq!(shown["body"], "\n# Diet\n\nIt eats fish.\n");

    let first = client.call("artifact", json!({"list": {"limit": 1}}));
    assert_eq!((each(&first["artifacts"], "/title"), &first["more"]), (json!(["Diet"]), &json!(1)));
    let rest = client.call("artifact", json!({"list": {"offset": 1}}));
    assert_eq!((each(&rest["artifacts"], "/title"), rest.get("more")), (json!(["Pool"]), None));
}

#[test]
fn a_client_keeps_to_its_mode_and_approves_nothing() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox, &[]);
    sandbox.saga(&["mode", "discovery"]).ok();
    client.call("artifact", json!({"new": {"type": "research", "title": "A"}}));
    client.fails("artifact", json!({"new": {"type": "design", "title": "A"}}), "not-allowed");
    client.fails("plan", json!({"story": {"id": "cart", "title": "Cart"}}), "not-allowed");
    let approval = json!({"edit": {"ref": "research-a", "status": "approved"}});
    client.fails("artifact", approval, "not-allowed");
}

#[test]
fn a_long_artifact_is_cut_by_the_tool_and_whole_as_a_resource() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox, &[]);
    let body = "é".repeat(100_000) + "end";
    client.call("artifact", json!({"new": {"type": "research", "title": "A", "body": body}}));
    let shown = client.result("artifact", json!({"show": {"ref": "research-a"}}));
    assert!(shown["structuredContent"]["body"].as_str().unwrap().len() <= 60_000);
    assert!(shown["content"][1]["text"].as_str().unwrap().contains("resource"));
    let whole = client.read("saga://artifacts/research/research-a.md");
    assert!(whole["body"].as_str().unwrap().contains(&body));
}

#[test]
fn a_subscriber_hears_of_artifacts_in_the_working_copy_that_it_serves() {
    let sandbox = Sandbox::new();
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    for dir in [".", "../side"] {
        let artifact = |args: &[&str]| sandbox.json(&[&["-C", dir, "artifact"], args].concat());
        let made = artifact(&["new", "--template", "decision-record", "--title", "É"]);
        let mut client = Client::connect(&sandbox, &["-C", dir]);
        let listed = client.request("resources/list", json!({}))["result"]["resources"].take();
        let uri = "saga://artifacts/design/decisions/adr-%C3%A9.md";
        assert!(each(&listed, "/uri").as_array().unwrap().contains(&uri.into()), "{listed}");
        let id = made["artifact"]["id"].as_str().unwrap();
        assert_eq!(client.read(uri), artifact(&["show", id]));
        assert_eq!(client.read(&format!("saga://artifacts/{id}")), client.read(uri));

        client.request("resources/subscribe", json!({"uri": uri}));
        artifact(&["edit", id, "--status", "review"]);
        assert_eq!(client.notification()["params"]["uri"], uri);
        artifact(&["new", "--template", "decision-record", "--title", "Another"]);
        assert_eq!(client.notification()["method"], "notifications/resources/list_changed");
    }
}
