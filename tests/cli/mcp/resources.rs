//! Reading resources, and hearing of their changes.

use serde_json::json;

use super::client::{Client, each};
use crate::support::Sandbox;

#[test]
fn every_listed_resource_and_template_can_be_read() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["é 1"]);
    let mut client = Client::connect(&sandbox, &["--as", "Ada L"]);
    let listed = each(&client.request("resources/list", json!({}))["result"]["resources"], "/uri");
    assert_eq!(listed[0], "saga://inboxes/Ada%20L");
    for uri in listed.as_array().unwrap() {
        client.read(uri.as_str().unwrap());
    }
    let templates = client.request("resources/templates/list", json!({}));
    assert!(templates.to_string().contains("saga://tasks/{story}/{task}"));
    assert_eq!(client.read("saga://stories/cart"), sandbox.json(&["show", "cart"]));
    assert_eq!(client.read("saga://tasks/cart/%C3%A9%201"), sandbox.json(&["show", "cart/é 1"]));
    assert_eq!(client.read("saga://schemas/ShowRequest")["required"], json!(["ref"]));
}

#[test]
fn no_uri_leads_outside_the_project() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox, &[]);
    for uri in [
        &format!("file://{}/home/.gitconfig", sandbox.dir.display()),
        "saga://stories/../../home",
        "saga://tasks/..%2F..%2Fconfig",
        "saga://inboxes/..%2F..",
        "saga://artifacts/../../README",
        "saga://schemas/%",
    ] {
        for method in ["resources/read", "resources/subscribe"] {
            assert!(client.request(method, json!({"uri": uri}))["error"].is_object(), "{uri}");
        }
    }
    let missing = client.request("resources/read", json!({"uri": "saga://stories/none"}));
    assert_eq!(missing["error"]["code"], -32002);
}

#[test]
fn a_subscriber_hears_of_what_other_processes_change() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["one", "two"]);
    let mut client = Client::connect(&sandbox, &[]);
    let (task, inbox) = ("saga://tasks/cart/one", "saga://inboxes/mcp");
    client.request("resources/subscribe", json!({"uri": task}));
    sandbox.saga(&["claim", "cart/one"]).ok();
    assert_eq!(client.notification()["params"]["uri"], task);

    client.request("resources/unsubscribe", json!({"uri": task}));
    sandbox.saga(&["release", "cart/one"]).ok();
    sandbox.story("pay", &[], &[]);
    assert_eq!(client.notification()["method"], "notifications/resources/list_changed");

    client.request("resources/subscribe", json!({"uri": inbox}));
    sandbox.saga(&["mail", "send", "--to", "mcp", "--subject", "Hello"]).ok();
    let mut news = std::iter::repeat_with(|| client.notification());
    let updated = news.find(|news| news["method"] == "notifications/resources/updated");
    assert_eq!(updated.unwrap()["params"]["uri"], inbox);
    assert_eq!(client.close(), Some(0));
}
