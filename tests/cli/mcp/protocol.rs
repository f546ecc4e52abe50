//! Bad lines get errors, and the server goes on.

use serde_json::{Value, json};

use super::client::Client;
use crate::support::Sandbox;

#[test]
fn discovery_is_refused_and_the_handshake_follows() {
    let sandbox = Sandbox::new();
    let mut client = Client::spawn(&mut sandbox.saga_command(&["mcp"]));
    client.send(r#"{"jsonrpc":"2.0","id":"probe","method":"server/discover","params":{}}"#);
    let answer = client.answer();
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!("probe"), &json!(-32601)));
    assert_eq!(client.initialized().close(), Some(0));
}

#[test]
fn a_broken_line_gets_an_error_before_and_after_the_handshake() {
    let sandbox = Sandbox::new();
    let deep = "[".repeat(100_000);
    let try_all = |client: &mut Client| {
        client.send("");
        client.send(r#"{"jsonrpc":"2.0","id":99,"result":{}}"#);
        for (line, id, code) in [
            (&b"{\"jsonrpc\":"[..], Value::Null, -32700),
            (b"\xff\xfe", Value::Null, -32700),
            (deep.as_bytes(), Value::Null, -32700),
            (b"[]", Value::Null, -32600),
            (br#"{"id":7}"#, json!(7), -32600),
        ] {
            client.send(line);
            let answer = client.answer();
            assert_eq!((answer.get("id"), &answer["error"]["code"]), (Some(&id), &json!(code)));
        }
    };
    let mut client = Client::spawn(&mut sandbox.saga_command(&["mcp"]));
    try_all(&mut client);
    let mut client = client.initialized();
    try_all(&mut client);
    assert_eq!(client.request("no/such", json!({}))["error"]["code"], -32601);
    assert_eq!(client.request("tools/call", json!({"name": "no"}))["error"]["code"], -32602);
    client.call("ready", json!({}));
}

#[test]
fn an_oversized_request_gets_an_error_with_its_id() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox, &[]);
    let call = json!({"name": "show", "arguments": {"ref": "x".repeat(17 << 20)}});
    assert_eq!(client.request("tools/call", call)["error"]["code"], -32600);
    client.send(vec![b'x'; 17 << 20]);
    assert_eq!(client.answer()["error"]["code"], -32600);
    client.call("ready", json!({}));
}

#[test]
fn the_server_starts_where_there_is_no_project_yet() {
    let sandbox = Sandbox::bare("empty");
    sandbox.saga(&["mcp"]).ok();
    let mut client = Client::connect(&sandbox, &[]);
    assert_eq!(client.result("ready", json!({}))["isError"], true);
    sandbox.saga(&["init"]).ok();
    client.call("ready", json!({}));
}
