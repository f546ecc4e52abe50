//! The operations over HTTP.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::server::Server;
use crate::fleet::Fleet;
use crate::support::{Ran, Sandbox, WRITE_FILE, wait_until};

#[test]
fn replies_and_failures_are_those_of_the_commands() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["total", "tax"]);
    sandbox.story("login", &[], &["form"]);
    let server = Server::start(&sandbox);
    for (path, command) in [
        ("status", "status"),
        ("list", "list"),
        ("ready?limit=1", "ready --limit 1"),
        ("show?ref=cart/tax", "show cart/tax"),
        ("show?ref=cort", "show cort"),
        ("graph?ref=cart&format=dot", "graph cart --format dot"),
        ("checkpoint/list?all=true", "checkpoint list --all"),
        ("search?query=tax&kinds=task&kinds=story", "search tax --kind task --kind story"),
    ] {
        let reply: Value = serde_json::from_str(&server.get(&format!("/api/{path}")).text).unwrap();
        assert_eq!(reply, sandbox.json(&command.split(' ').collect::<Vec<_>>()), "{path}");
    }
}

#[test]
fn a_bad_request_is_explained() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    assert!(server.get("/api/statos").fails(404, "not-found").text.contains("mean `status`?"));
    server.get("/api/show?ref=nothing").fails(404, "not-found");
    for path in ["show", "ready?limit=many", "ready?limit=1&limit=2", "list?colour=red"] {
        assert_eq!(server.get(&format!("/api/{path}")).status, 400, "{path}");
    }
    for body in ["{", "[]", "null", r#"{"limit": -1}"#, &"[".repeat(10_000)] {
        assert_eq!(server.send("POST", "/api/ready", &[], body).status, 400, "{body:.20}");
    }
    server.send("PUT", "/api/list", &[], "{}").fails(405, "wrong-method");
    server.post("claim", json!({})).fails(409, "nothing-ready");
}

#[test]
fn a_story_is_planned_run_and_landed_over_http() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    for story in ["cart", "cart-two"] {
        server.post("story/new", json!({"id": story, "title": "Cart"})).ok();
        let task = json!({"story": story, "id": "total", "subject": "Add up", "verify": "true"});
        server.post("task/new", task).ok();
        let run = json!({"refs": [story], "exec": WRITE_FILE, "land": "none"});
        assert_eq!(server.post("run", run).ok()["stories"][0]["outcome"], "finished");
    }
    let commits = || server.get("/api/commits?story=cart").ok()["commits"].clone();
    assert_eq!(commits()[0]["tasks"], json!(["cart/total"]));
    for story in ["cart-two", "cart"] {
        let landing = server.post("land", json!({ "story": story })).ok();
        assert_eq!(landing["stories"][0]["outcome"], "landed");
    }
    assert_eq!(sandbox.read("cart-total.txt"), "done\n");
    assert_eq!(commits().as_array().unwrap().len(), 1);
    assert_eq!(commits()[0]["id"], sandbox.git(&["rev-parse", "main"]));
}

#[test]
fn a_storys_log_is_its_own_agents_even_after_it_has_landed() {
    let sandbox = Sandbox::new();
    sandbox.story("shop", &[], &["sign"]);
    sandbox.saga(&["epic", "new", "store", "--title", "A store"]).ok();
    sandbox.story("cart", &["--epic", "store"], &["total"]);
    let server = Server::start(&sandbox);
    let agent = format!("echo \"agent of $SAGA_STORY_ID\"; {WRITE_FILE}");
    for story in ["shop", "cart"] {
        server.post("run", json!({"refs": [story], "exec": agent, "land": "none"})).ok();
    }
    server.post("land", json!({"story": "shop"})).ok();
    let log = |name: &str| server.get(&format!("/api/session/logs?name={name}"));
    for (name, story) in [("shop", "shop"), ("story:shop", "shop"), ("store", "cart")] {
        assert!(log(name).text.contains(&format!("agent of {story}")), "{name}");
    }
    log("story:store").fails(404, "not-found");
}

#[test]
fn a_warning_comes_in_a_header() {
    let sandbox = Sandbox::new();
    sandbox.story("checkout", &[], &["total"]);
    let server = Server::start(&sandbox);
    let sent = server.post("mail/send", json!({"to": "chekout", "subject": "Hello"}));
    sent.ok();
    assert!(sent.header("saga-warning").starts_with("nobody%20is%20known%20as%20%60chekout%60"));
}

#[test]
fn each_kind_of_change_ends_the_wait_and_reading_does_not() {
    changes_end_the_wait(Sandbox::new());
}

#[test]
#[ignore = "needs git 2.46"]
fn so_it_is_with_a_reftable() {
    changes_end_the_wait(Sandbox::new().with_reftable());
}

fn changes_end_the_wait(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let saga = |line: &str| _ = sandbox.saga(&line.split(' ').collect::<Vec<_>>()).ok();
    let changes: [&dyn Fn(); 6] = [
        &|| sandbox.story("cart", &[], &["total"]),
        &|| sandbox.write(".saga/stories/cart/journal.md", "By hand.\n"),
        &|| saga("claim"),
        &|| saga("mail send --as cart --to human --subject Hello"),
        &|| saga("checkpoint open --on cart --type decision --question Which?"),
        &|| _ = sandbox.git(&["branch", "story/cart"]),
    ];
    for (number, change) in changes.iter().enumerate() {
        let before = settled(&server);
        change();
        let asked = Instant::now();
        let after = server.get(&format!("/api/changes?after={before}")).ok();
        assert_ne!(after["revision"], before, "change {number}");
        assert!(asked.elapsed() < Duration::from_secs(4), "change {number}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_change_in_another_clone_ends_the_wait() {
    let fleet = Fleet::new(&[("cart", &[], &["total"])]);
    let server = Server::of(&mut fleet.command("project", &["serve"]));
    let before = settled(&server);
    fleet.saga("other", &["mail", "send", "--as", "cart", "--to", "human", "--subject", "Hi"]).ok();
    assert_ne!(server.get(&format!("/api/changes?after={before}")).ok()["revision"], before);
    assert_eq!(server.get("/api/mail/inbox").ok()["messages"][0]["subject"], "Hi");
}

#[test]
fn every_file_of_the_page_is_in_the_program() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/web/page");
    let mut find = sandbox.command("find");
    let files = Ran::of(find.current_dir(&page).args([".", "-type", "f", "!", "-name", "*.d.ts"]));
    for file in files.ok().out.lines() {
        let source = std::fs::read_to_string(page.join(file)).unwrap();
        assert!(server.get(&file[1..]).text == source, "{file}");
    }
}

#[test]
fn a_port_in_use_is_named_and_an_interrupt_ends_the_server() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox);
    let port = server.origin.rsplit(':').next().unwrap();
    sandbox.saga(&["serve", "--port", port]).exits(1).says(&format!("port {port} is in use"));
    let interrupt = format!("kill -INT {}", server.child.id());
    Ran::of(sandbox.command("sh").args(["-c", &interrupt])).ok();
    assert!(server.child.wait().unwrap().success());
}

/// The revision, once reading leaves it as it is.
fn settled(server: &Server) -> Value {
    let revision = || server.get("/api/changes").ok()["revision"].clone();
    let mut last = Value::Null;
    wait_until("nothing changes", || {
        last = revision();
        for read in ["status", "list", "mail/inbox", "search?query=cart", "pipeline/status"] {
            server.get(&format!("/api/{read}")).ok();
        }
        std::thread::sleep(Duration::from_millis(250));
        last == revision()
    });
    last
}
