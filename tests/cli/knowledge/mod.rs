//! Artifacts, and search.

mod artifacts;
mod freshness;
mod search;
#[cfg(feature = "semantic")]
mod semantic;

use std::time::Duration;

use crate::support::Sandbox;

const INDEX: &str = ".saga/cache/index.db";

/// The hits of a search, best first, each as its kind and its name.
#[track_caller]
fn found(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let reply = sandbox.saga(&[&["--json", "search"], args].concat()).ok().json();
    let hits = reply["hits"].as_array().unwrap().iter();
    hits.map(|hit| format!("{} {}", hit["kind"], hit["ref"]).replace('"', "")).collect()
}

fn task(id: &str, subject: &str, description: &str) -> String {
    let task = serde_json::json!({
        "id": id, "subject": subject, "description": description,
        "status": "pending", "blockedBy": [],
    });
    task.to_string()
}

fn artifact(id: &str, body: &str) -> String {
    format!(
        "---\nid: {id}\ntype: research\nstage: 3\ncreated: 2030-01-31\nupdated: 2030-01-31\n\
         version: 1.0.0\nstatus: draft\n---\n{body}\n"
    )
}

/// A project with the story `s` and these tasks: an id, a subject and a description.
fn with_tasks(tasks: &[(&str, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &[]);
    for (id, subject, description) in tasks {
        sandbox.write(&format!(".saga/stories/s/{id}.json"), task(id, subject, description));
    }
    sandbox
}

/// Files that have only just changed are always read. After this, their stamps are believed.
fn let_files_settle() {
    std::thread::sleep(Duration::from_millis(30));
}
