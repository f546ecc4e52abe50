//! The `git` and `data` tool sets.

use serde_json::json;

use super::client::{Client, each};
use crate::support::Sandbox;

/// `old name` is written, renamed to `new`, and on the branch `work` extended by a task.
fn history() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["one"]);
    sandbox.write("old name", "a\nb\nc\n");
    sandbox.commit_all("Write");
    sandbox.git(&["mv", "old name", "new"]);
    sandbox.git(&["commit", "-qm", "Rename", "--author", "Ada <ada@example.invalid>"]);
    sandbox.git(&["switch", "-qc", "work"]);
    sandbox.write("new", "a\nb\nc\nd\n");
    sandbox.write("cart-one.txt", "\0");
    sandbox.saga(&["done", "cart/one", "--commit", "--as", "bob"]).ok();
    sandbox
}

#[test]
fn a_tool_set_is_off_unless_named() {
    let sandbox = Sandbox::new();
    let names = |flags| each(&json!(Client::connect(&sandbox, flags).tools()), "/name").to_string();
    assert!(!names(&[]).contains("git_") && !names(&[]).contains("data_"));
    let with_git = names(&["--toolsets", "git,git"]);
    assert!(with_git.matches("git_blame").count() == 1 && !with_git.contains("data_"));
    sandbox.saga(&["mcp", "--toolsets", "other"]).exits(2);
}

#[test]
fn history_follows_a_rename_and_a_line_leads_to_its_task() {
    let sandbox = history();
    let mut client = Client::connect(&sandbox, &["--toolsets", "git"]);
    let versions = client.call("git_history", json!({"path": "new"}))["versions"].take();
    assert_eq!(each(&versions, "/path"), json!(["new", "new", "old name"]));
    assert_eq!(each(&versions, "/from"), json!([null, "old name", null]));
    let page = client.call("git_history", json!({"path": "new", "offset": 1, "limit": 1}));
    assert_eq!((&page["versions"], &page["more"]), (&json!([versions[1]]), &json!(1)));

    let blame = client.call("git_blame", json!({"path": "new", "offset": 2}));
    assert_eq!(each(&blame["lines"], "/line"), json!([3, 4]));
    let ids = each(&versions, "/commit/id");
    assert_eq!(each(&blame["lines"], "/commit"), json!([ids[2], ids[0]]));

    let origin = client.call("git_origin", json!({"path": "new", "line": 4}));
    assert_eq!(origin["commit"]["agent"], "bob");
    assert_eq!(
        (&origin["story"]["id"], &origin["tasks"][0]["id"]),
        (&json!("cart"), &json!("one"))
    );
    assert_eq!(client.call("git_origin", json!({"rev": "work"})), origin);
    assert_eq!(client.call("git_origin", json!({"rev": "main"}))["tasks"], json!([]));
    client.fails("git_origin", json!({"path": "new", "line": 5}), "not-found");
}

#[test]
fn authors_are_counted_and_branches_compared() {
    let sandbox = history();
    let mut client = Client::connect(&sandbox, &["--toolsets", "git"]);
    let authors = client.call("git_authors", json!({}))["authors"].take();
    assert_eq!(each(&authors, "/commits"), json!([3, 1]));
    assert_eq!((&authors[1]["name"], &authors[1]["added"]), (&json!("Ada"), &json!(0)));
    let later = client.call("git_authors", json!({"since": "2090-01-01T00:00:00Z"}));
    assert_eq!(later["authors"], json!([]));

    let compared = client.call("git_compare", json!({"base": "main~1"}));
    assert_eq!((&compared["ahead"], &compared["behind"]), (&json!(2), &json!(0)));
    let files = compared["files"].as_array().unwrap();
    assert!(files.contains(&json!({"path": "new", "from": "old name", "added": 1, "removed": 0})));
    assert!(files.contains(&json!({"path": "cart-one.txt"})));
    assert_eq!(client.call("git_compare", json!({"base": "work", "head": "main"}))["behind"], 1);
}

#[test]
fn reading_history_runs_no_command_and_takes_no_option() {
    let sandbox = history();
    sandbox.write(".gitattributes", "* diff=marked\n");
    for key in ["diff.marked.textconv", "diff.marked.command"] {
        sandbox.git(&["config", key, "touch \"$SCRATCH/ran\"; cat"]);
    }
    let mut client = Client::connect(&sandbox, &["--toolsets", "git"]);
    for tool in ["git_history", "git_blame", "git_authors"] {
        client.call(tool, json!({"path": "new"}));
        client.fails(tool, json!({"path": "new", "rev": "--output=../ran"}), "not-found");
        client.fails(tool, json!({"path": "../home/.gitconfig"}), "outside-project");
    }
    client.call("git_compare", json!({"base": "main"}));
    assert!(!sandbox.dir.join("ran").exists());
}

#[test]
fn each_format_is_queried_and_converted() {
    let sandbox = Sandbox::new();
    let data = json!({"name": "no", "hosts": [{"port": 80}, {"port": 443}]});
    let mut client = Client::connect(&sandbox, &["--toolsets", "data"]);
    for format in ["json", "yaml", "toml"] {
        let request = json!({"text": data.to_string(), "from": "json", "to": format});
        let path = format!("data.{format}");
        sandbox.write(&path, client.call("data_convert", request)["text"].as_str().unwrap());
        let found = client.call("data_query", json!({"path": path, "query": "$..[?@.port > 80]"}));
        assert_eq!(found["matches"], json!([{"at": "/hosts/1", "value": {"port": 443}}]));
        let back = client.call("data_convert", json!({"path": path, "to": "json"}));
        assert_eq!(back["text"], format!("{data:#}\n"));
    }
    sandbox.write("dates", "day = 2030-01-31\n");
    let day = client.call("data_query", json!({"path": "dates", "query": "$.*", "format": "toml"}));
    assert_eq!(day["matches"][0]["value"], "2030-01-31");
}

#[test]
fn bad_data_and_paths_outside_the_project_are_refused() {
    let sandbox = Sandbox::new();
    let outside = sandbox.dir.join("outside.json");
    std::fs::write(&outside, "{}").unwrap();
    std::os::unix::fs::symlink(&outside, sandbox.root.join("link.json")).unwrap();
    sandbox.write("bad.toml", "a = 1\nb =\n");
    sandbox.write("big.json", json!(["x".repeat(200_000)]).to_string());
    let mut client = Client::connect(&sandbox, &["--toolsets", "data"]);
    for path in ["../outside.json", "link.json", outside.to_str().unwrap()] {
        client.fails("data_query", json!({"path": path, "query": "$"}), "outside-project");
        client.fails("data_convert", json!({"path": path, "to": "yaml"}), "outside-project");
    }
    let mut query = |path, query: &str, code| {
        client.fails("data_query", json!({"path": path, "query": query}), code)
    };
    assert_eq!(query("bad.toml", "$", "syntax")["line"], 2);
    query("README", "$", "unknown-format");
    query("big.json", "$[", "syntax");
    query("big.json", "$", "too-large");
    query("big.json", &format!("${}", "[?@".repeat(200)), "too-large");
    client.fails("data_convert", json!({"text": "a:", "from": "yaml", "to": "toml"}), "invalid");
}
