//! Just enough of an MCP client, over stdio.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Sandbox;

pub struct Client {
    server: Child,
    lines: Receiver<String>,
    notifications: VecDeque<Value>,
    last_id: u64,
}

impl Client {
    pub fn connect(sandbox: &Sandbox, flags: &[&str]) -> Self {
        Self::spawn(&mut sandbox.saga_command(&[&["mcp"], flags].concat())).initialized()
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (server.stdout.take().unwrap(), mpsc::channel());
        let mut output = BufReader::new(output).lines().map_while(Result::ok);
        std::thread::spawn(move || output.try_for_each(|line| sender.send(line)));
        Self { server, lines, notifications: VecDeque::new(), last_id: 0 }
    }

    pub fn initialized(mut self) -> Self {
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        });
        assert_eq!(self.request("initialize", hello)["result"]["serverInfo"]["name"], "saga");
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        self
    }

    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        self.server.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    fn receive(&self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(Duration::from_secs(60)).unwrap()).unwrap()
    }

    /// The next message that is no notification.
    pub fn answer(&mut self) -> Value {
        loop {
            match self.receive() {
                message if message.get("method").is_some() => self.notifications.push_back(message),
                answer => return answer,
            }
        }
    }

    pub fn notification(&mut self) -> Value {
        self.notifications.pop_front().unwrap_or_else(|| self.receive())
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        let request = json!({"jsonrpc": "2.0", "method": method, "params": params, "id": id});
        self.send(request.to_string());
        let answer = self.answer();
        assert_eq!(answer["id"], id, "{answer}");
        answer
    }

    pub fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    pub fn result(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    /// The reply of a tool that succeeds.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    /// The error of a tool that fails with this code.
    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        let error = embedded(&result["content"][0])["error"].take();
        assert_eq!(error["code"], code, "{error}");
        error
    }

    #[track_caller]
    pub fn read(&mut self, uri: &str) -> Value {
        embedded(&self.request("resources/read", json!({"uri": uri}))["result"]["contents"][0])
    }

    /// Ends the input, and returns the server's exit code.
    pub fn close(mut self) -> Option<i32> {
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

#[track_caller]
fn embedded(block: &Value) -> Value {
    serde_json::from_str(block["text"].as_str().unwrap()).unwrap()
}

/// One field of each item of a list.
pub fn each(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned()).collect()
}
