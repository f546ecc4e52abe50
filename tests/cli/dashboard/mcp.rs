//! MCP over streamable HTTP.

use std::process::Command;

use serde_json::{Value, json};

use super::server::{Answer, Server};
use crate::model::{Model, Turn};
use crate::support::{Ran, Sandbox};

struct Session<'a> {
    server: &'a Server,
    path: &'a str,
    token: &'a str,
    id: Option<String>,
}

impl<'a> Session<'a> {
    fn open(server: &'a Server, path: &'a str, token: &'a str) -> Self {
        let mut session = Self { server, path, token, id: None };
        session.id = Some(session.send(hello()).header("mcp-session-id").to_owned());
        session.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        session
    }

    fn send(&self, message: Value) -> Answer {
        let token = format!("Bearer {}", self.token);
        let mut headers = vec![
            ("authorization", token.as_str()),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ];
        headers.extend(self.id.as_deref().map(|id| ("mcp-session-id", id)));
        self.server.send("POST", self.path, &headers, &message.to_string())
    }

    fn call(&self, tool: &str, arguments: Value) -> Value {
        let params = json!({"name": tool, "arguments": arguments});
        let events =
            self.send(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params}));
        let data = events.text.lines().filter_map(|line| line.strip_prefix("data: ")).next_back();
        serde_json::from_str::<Value>(data.unwrap()).unwrap()["result"].take()
    }
}

fn hello() -> Value {
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
}

#[test]
fn clients_need_a_token_and_act_under_their_own_names() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["total"]);
    sandbox.story("login", &[], &["form"]);
    let server = Server::start(&sandbox);
    let stranger = Session { server: &server, path: "/mcp", token: "wrong", id: None };
    stranger.send(hello()).fails(401, "no-token");

    let sessions =
        ["/mcp?as=first", "/mcp"].map(|at| Session::open(&server, at, &server.mcp_token));
    let claims = sessions.map(|session| session.call("claim", json!({})));
    let names = claims.map(|claim| claim["structuredContent"]["task"]["claim"]["by"].clone());
    assert_eq!(names, ["first", "mcp"]);
}

#[test]
fn a_client_is_an_agent_even_with_the_persons_token_and_name() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["total"]);
    let server = Server::start(&sandbox);
    let session = Session::open(&server, "/mcp?as=human", &server.token);
    let edit = session.call("plan", json!({"edit": {"ref": "cart/total", "verify": "true"}}));
    assert!(edit["content"][0]["text"].as_str().unwrap().contains("not-allowed"), "{edit}");
    let mail = session.call("mail", json!({"send": {"to": "cart", "subject": "Hello"}}));
    assert_eq!(mail["structuredContent"]["message"]["from"], "mcp");
}

#[test]
#[ignore = "needs Claude Code in SAGA_TEST_CLAUDE"]
fn claude_code_connects_over_http() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["total"]);
    let server = Server::start(&sandbox);
    let model = Model::start([Turn::call("mcp__saga__claim", json!({}))]);
    // The environment in which saga would start it: a scratch home, and only this model.
    let prepared = model.saga_command(&sandbox, &[]);
    let mut claude: Command = sandbox.command("claude");
    claude.envs(prepared.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let servers = json!({"mcpServers": {"saga": {
        "type": "http",
        "url": format!("{}/mcp?as=remote", server.origin),
        "headers": {"Authorization": format!("Bearer {}", server.mcp_token)},
    }}});
    claude.args(["-p", "Work.", "--strict-mcp-config", "--mcp-config", &servers.to_string()]);
    Ran::of(claude.args(["--allowedTools", "mcp__saga"])).ok();
    assert_eq!(sandbox.json(&["show", "cart/total"])["task"]["claim"]["by"], "remote");
}
