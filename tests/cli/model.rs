//! A scripted Messages API on loopback, and the real Claude Code set up to talk to it alone.
// Each test module uses its own part of this.
#![allow(dead_code)]

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

/// The model's answer to one request.
#[derive(Clone)]
pub struct Turn {
    status: u16,
    block: Value,
    input_tokens: u64,
}

impl Turn {
    /// Says something, which ends the agent's process.
    pub fn say(text: &str) -> Self {
        Self { status: 200, block: json!({"type": "text", "text": text}), input_tokens: 100 }
    }

    pub fn call(tool: &str, input: Value) -> Self {
        Self { block: json!({"type": "tool_use", "name": tool, "input": input}), ..Self::say("") }
    }

    pub fn shell(command: &str) -> Self {
        Self::call("Bash", json!({"command": command}))
    }

    /// Sets the native task with this number to `in_progress`.
    pub fn start(task: u32) -> Self {
        Self::call("TaskUpdate", json!({"taskId": task.to_string(), "status": "in_progress"}))
    }

    pub fn complete(task: u32) -> Self {
        Self::call("TaskUpdate", json!({"taskId": task.to_string(), "status": "completed"}))
    }

    /// Refuses the request with an HTTP status.
    pub fn error(status: u16) -> Self {
        Self { status, ..Self::say("") }
    }

    /// Reports a context of this size, and so also a cost.
    pub fn with_context(self, input_tokens: u64) -> Self {
        Self { input_tokens, ..self }
    }
}

/// Gives each request that offers tools the next turn. It stops listening when dropped.
pub struct Model {
    address: SocketAddr,
    script: Arc<Mutex<Script>>,
}

#[derive(Default)]
struct Script {
    turns: VecDeque<Turn>,
    requests: Vec<Value>,
    closed: bool,
}

impl Model {
    pub fn start(turns: impl IntoIterator<Item = Turn>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { address: listener.local_addr().unwrap(), script: Arc::default() };
        model.add(turns);
        let script = Arc::clone(&model.script);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if script.lock().unwrap().closed {
                    break;
                }
                let script = Arc::clone(&script);
                // A client that is stopped in mid-request is no failure of the model's.
                thread::spawn(move || _ = serve(&stream, &script));
            }
        });
        model
    }

    pub fn add(&self, turns: impl IntoIterator<Item = Turn>) {
        self.script.lock().unwrap().turns.extend(turns);
    }

    /// The bodies of the requests that took a turn, in order.
    pub fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().requests.clone()
    }

    /// What the tool call of a turn, counted from 0, returned to the model.
    #[track_caller]
    pub fn result_of(&self, turn: usize) -> String {
        let requests = self.requests();
        let messages = requests.iter().flat_map(|request| items(&request["messages"]));
        let mut blocks = messages.flat_map(|message| items(&message["content"]));
        let result = blocks.find(|block| block["tool_use_id"] == call_id(turn));
        let content = &result.unwrap_or_else(|| panic!("turn {turn} has no result"))["content"];
        let parts = || items(content).filter_map(|part| part["text"].as_str()).collect();
        content.as_str().map_or_else(parts, str::to_owned)
    }

    /// The turns with which a conversation, and so an agent's process, began.
    pub fn fresh_starts(&self) -> Vec<usize> {
        let is_fresh = |body: &Value| items(&body["messages"]).all(|m| m["role"] != "assistant");
        let requests = self.requests().into_iter().enumerate();
        requests.filter(|(_, body)| is_fresh(body)).map(|(turn, _)| turn).collect()
    }

    /// A saga command whose `claude` is the program that `SAGA_TEST_CLAUDE` names, with this model.
    pub fn saga_command(&self, sandbox: &Sandbox, args: &[&str]) -> Command {
        let program = std::env::var("SAGA_TEST_CLAUDE").expect("SAGA_TEST_CLAUDE names no program");
        let link = sandbox.dir.join("bin/claude");
        if !link.exists() {
            std::os::unix::fs::symlink(Path::new(&program).canonicalize().unwrap(), link).unwrap();
        }
        let mut command = sandbox.saga_command(args);
        command.env("ANTHROPIC_BASE_URL", format!("http://{}", self.address)).envs([
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_MAX_RETRIES", "0"),
            ("DISABLE_AUTOUPDATER", "1"),
        ]);
        command
    }

    pub fn saga(&self, sandbox: &Sandbox, args: &[&str]) -> Ran {
        Ran::of(&mut self.saga_command(sandbox, args))
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if let Ok(mut script) = self.script.lock() {
            script.closed = true;
        }
        // Wakes the listener.
        _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: &TcpStream, script: &Mutex<Script>) -> io::Result<()> {
    let (target, request) = read_request(stream)?;
    let (turn, number) = if target.split('?').next() != Some("/v1/messages") {
        (Turn::error(404), 0)
    } else if items(&request["tools"]).next().is_none() {
        (Turn::say("ok"), 0)
    } else {
        let mut script = script.lock().unwrap();
        script.requests.push(request.clone());
        let turn = script.turns.pop_front().unwrap_or_else(|| Turn::say("That is all."));
        (turn, script.requests.len() - 1)
    };
    let (kind, body) = match turn.status {
        200 => ("text/event-stream", events(&turn, number, &request["model"])),
        status => ("application/json", error_body(status).to_string()),
    };
    let headers = format!("content-type: {kind}\r\ncontent-length: {}", body.len());
    write!(
        stream,
        "HTTP/1.1 {} Scripted\r\n{headers}\r\nconnection: close\r\n\r\n{body}",
        turn.status
    )
}

fn read_request(stream: &TcpStream) -> io::Result<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let length =
        |line: &String| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok();
    let mut body = vec![0; head.iter().find_map(length).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    Ok((target.to_owned(), serde_json::from_slice(&body).unwrap_or_default()))
}

fn events(turn: &Turn, number: usize, model: &Value) -> String {
    let block = &turn.block;
    let (opening, delta, reason) = if block["type"] == "text" {
        let delta = json!({"type": "text_delta", "text": block["text"]});
        (json!({"type": "text", "text": ""}), delta, "end_turn")
    } else {
        let call =
            json!({"type": "tool_use", "id": call_id(number), "name": block["name"], "input": {}});
        let delta = json!({"type": "input_json_delta", "partial_json": block["input"].to_string()});
        (call, delta, "tool_use")
    };
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": model,
        "content": [], "usage": {"input_tokens": turn.input_tokens, "output_tokens": 1},
    });
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": opening}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ];
    events
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .concat()
}

fn error_body(status: u16) -> Value {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": "scripted"}})
}

fn call_id(turn: usize) -> String {
    format!("toolu_{turn}")
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
