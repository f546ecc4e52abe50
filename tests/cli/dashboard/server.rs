//! A running `saga serve`, and requests to it.

use std::io::BufReader;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::support::Sandbox;

pub struct Server {
    pub child: Child,
    /// Without a final slash.
    pub origin: String,
    pub url: String,
    pub token: String,
    pub mcp_token: String,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Server {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::of(&mut sandbox.saga_command(&["serve"]))
    }

    pub fn of(serve: &mut Command) -> Self {
        let mut child = serve.args(["--json", "--port=0"]).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let reply: Value =
            serde_json::Deserializer::from_reader(output).into_iter().next().unwrap().unwrap();
        let text = |key: &str| reply[key].as_str().unwrap().to_owned();
        let origin = text("mcpUrl").trim_end_matches("/mcp").to_owned();
        Self { child, origin, url: text("url"), token: text("token"), mcp_token: text("mcpToken") }
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let request = headers.iter().fold(request, |all, (name, value)| all.header(*name, *value));
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.build().new_agent();
        let mut response = match method {
            "GET" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body).unwrap()),
        }
        .unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        Answer { status: response.status().as_u16(), headers: response.headers().clone(), text }
    }

    /// With no token.
    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[], "")
    }

    /// With the person's token.
    pub fn post(&self, operation: &str, request: Value) -> Answer {
        self.post_with(&self.token, operation, request)
    }

    pub fn post_with(&self, token: &str, operation: &str, request: Value) -> Answer {
        let headers = [("authorization", &*format!("Bearer {token}"))];
        self.send("POST", &format!("/api/{operation}"), &headers, &request.to_string())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Answer {
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, status: u16, code: &str) -> &Self {
        let body: Value = serde_json::from_str(&self.text).unwrap();
        assert_eq!((self.status, &body["error"]["code"]), (status, &code.into()), "{body}");
        self
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}
