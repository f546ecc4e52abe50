//! Search by meaning: with the real model, and with a hub on loopback for what can go wrong.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::{INDEX, artifact, task, with_tasks};
use crate::mcp::client::{Client, each};
use crate::support::{Ran, Sandbox};

const MODEL: &str = "models--sentence-transformers--all-MiniLM-L6-v2";
/// All tests share one download.
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/models");

const NOTE: &str = "Customers cannot sign in because their passwords expired.";
const PARAPHRASE: &str = "users locked out by outdated login credentials";

fn with_model(sandbox: &Sandbox, args: &[&str]) -> Command {
    let reaches_the_hub = |name: &str| {
        name.starts_with("HF_")
            || name.starts_with("SSL_")
            || name.to_uppercase().ends_with("_PROXY")
    };
    let mut command = sandbox.saga_command(args);
    command.envs(std::env::vars().filter(|(name, _)| reaches_the_hub(name)));
    command.env("HF_HUB_CACHE", CACHE);
    command
}

#[track_caller]
fn search(sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(&mut with_model(sandbox, &[&["--json", "search", "--semantic"], args].concat())).ok()
}

fn refs(ran: &Ran) -> Value {
    each(&ran.json()["hits"], "/ref")
}

fn with_notes() -> Sandbox {
    let sandbox = with_tasks(&[("tax", "Round the tax", "Invoices are off by one cent.")]);
    for (id, text) in [
        ("expiry", NOTE),
        ("disk", "The build server ran out of disk space."),
        ("logo", "Marketing wants a larger logo on the home page."),
    ] {
        sandbox.write(&format!(".saga/artifacts/research/{id}.md"), artifact(id, text));
    }
    sandbox
}

#[test]
#[ignore = "downloads the model"]
fn a_note_is_found_by_a_paraphrase_that_shares_no_word_with_it() {
    let words =
        |text: &str| -> HashSet<String> { text.split([' ', '.']).map(str::to_lowercase).collect() };
    assert!(words(NOTE).is_disjoint(&words(PARAPHRASE)));
    let sandbox = with_notes();
    assert_eq!(sandbox.json(&["search", PARAPHRASE])["hits"], json!([]));
    let best = search(&sandbox, &[PARAPHRASE]).json()["hits"][0].take();
    assert_eq!((&best["ref"], &best["snippet"]), (&json!("expiry"), &json!(NOTE)));
    assert_eq!(refs(&search(&sandbox, &["recipe for apricot jam"])), json!([]));

    let mut server = with_model(&sandbox, &["mcp", "--toolsets", "memory"]);
    let mut client = Client::spawn(&mut server).initialized();
    assert_eq!(client.call("memory_search", json!({"query": PARAPHRASE}))["hits"][0], best);
    let billing = "billing amounts are slightly wrong";
    let mut recall = |request| each(&client.call("memory_search", request)["hits"], "/kind");
    assert_eq!(recall(json!({"query": billing, "kinds": ["task"]})), json!(["task"]));
    assert!(!recall(json!({"query": billing})).to_string().contains("task"));
}

#[test]
#[ignore = "downloads the model"]
fn only_new_text_is_embedded_and_the_answer_is_that_of_a_fresh_index() {
    let sandbox = with_notes();
    search(&sandbox, &[PARAPHRASE]).says("embedding 5 new passages");
    std::fs::rename(
        sandbox.root.join(".saga/artifacts/research/logo.md"),
        sandbox.root.join(".saga/artifacts/logo.md"),
    )
    .unwrap();
    assert_eq!(search(&sandbox, &[PARAPHRASE]).err, "");

    std::fs::remove_file(sandbox.root.join(".saga/artifacts/research/expiry.md")).unwrap();
    sandbox.write(".saga/stories/s/tax.json", task("tax", "Let people in again", NOTE));
    let kept = search(&sandbox, &[PARAPHRASE]);
    assert_eq!(
        (kept.err.as_str(), &refs(&kept)[0]),
        ("embedding 1 new passage\n", &json!("s/tax"))
    );
    let index = rusqlite::Connection::open(sandbox.root.join(INDEX)).unwrap();
    assert_eq!(index.query_row("SELECT count(*) FROM vectors", [], |row| row.get(0)), Ok(4));

    index.execute("UPDATE vectors SET vector = x'00'", []).unwrap();
    assert_eq!(search(&sandbox, &[PARAPHRASE]).says("embedding 4").out, kept.out);
}

#[test]
#[ignore = "downloads the model"]
fn words_still_count_and_a_long_text_is_found_by_its_end() {
    let sandbox = with_tasks(&[]);
    sandbox.saga(&["task", "new", "s/t", "--subject", "Paint", "--verify", "xq7 --all"]).ok();
    let earlier = "Renamed a variable and formatted the code. ".repeat(14);
    sandbox.write(".saga/stories/s/journal.md", format!("{earlier}\n\n{NOTE}\n"));
    assert_eq!(refs(&search(&sandbox, &["xq7"]))[0], "s/t");
    let best = search(&sandbox, &[PARAPHRASE]).json()["hits"][0].take();
    assert_eq!(best["kind"], "journal");
    assert!(best["snippet"].as_str().unwrap().contains(NOTE), "{best}");

    // The same files in a folder are the same model, whose vectors are there already.
    let commit = std::fs::read_to_string(format!("{CACHE}/{MODEL}/refs/main")).unwrap();
    let mut command = sandbox.saga_command(&["--json", "search", "--semantic", PARAPHRASE]);
    command.env("SAGA_EMBEDDING_MODEL", format!("{CACHE}/{MODEL}/snapshots/{commit}"));
    let from_folder = Ran::of(command.env("HF_HUB_OFFLINE", "1")).ok();
    assert_eq!((&from_folder.json()["hits"][0], from_folder.err.as_str()), (&best, ""));
}

/// A hub whose files all hold `{}`, and which breaks off the first time that it sends the weights.
/// Gives its address, and the head of each request.
fn faulty_hub() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (listener.local_addr().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        let mut has_failed = false;
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let answer = if head.starts_with("HEAD") {
                "307 Moved\r\nx-repo-commit: abc\r\nlocation: /elsewhere\r\nconnection: close\r\n\r\n"
            } else if head.contains("safetensors") && !std::mem::replace(&mut has_failed, true) {
                "200 OK\r\ncontent-length: 2000000\r\nconnection: close\r\n\r\n{}"
            } else {
                "200 OK\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}"
            };
            sender.send(head).unwrap();
            write!(stream, "HTTP/1.1 {answer}").unwrap();
        }
    });
    (format!("http://{address}"), requests)
}

#[test]
fn a_broken_download_is_not_kept_and_goes_on_where_it_stopped() {
    let (sandbox, (endpoint, requests)) = (Sandbox::new(), faulty_hub());
    sandbox.configure(json!({"search": {"model": "some/model"}}));
    let search = || {
        let mut command = sandbox.saga_command(&["search", "--semantic", "x"]);
        Ran::of(command.env("HF_ENDPOINT", &endpoint).env("HF_TOKEN", "dummy")).exits(1)
    };
    search().says("downloading model.safetensors").says("cannot download model.safetensors");
    assert_eq!(requests.try_iter().filter(|head| head.contains("Bearer dummy")).count(), 7);
    search().says("the embedding model cannot be used");
    let again: Vec<_> = requests.try_iter().filter(|head| head.starts_with("GET")).collect();
    assert!(matches!(&again[..], [only] if only.contains("/some/model/resolve/abc/model.safe")));
    search().says(".cache/huggingface/hub/models--some--model/snapshots/abc");
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn a_model_that_cannot_be_had_is_an_error_with_a_hint() {
    let sandbox = Sandbox::new();
    for (model, said) in [
        ("some/model", "HF_HUB_OFFLINE is set"),
        ("some/../model", "not the name of a model"),
        ("./models/none", "it has no config.json"),
        ("../home", "outside the project"),
        (sandbox.dir.to_str().unwrap(), "outside the project"),
    ] {
        sandbox.configure(json!({"search": {"model": model}}));
        let mut command = sandbox.saga_command(&["search", "--semantic", "x"]);
        Ran::of(command.env("HF_HUB_OFFLINE", "1")).exits(1).says(said).says("help:");
    }
}

#[test]
#[ignore = "needs PostgreSQL with pgvector, and downloads the model"]
fn clones_of_a_fleet_embed_each_passage_once() {
    let fleet = crate::fleet::Fleet::new(&[("s", &[], &["a"])]);
    let sandbox = &fleet.sandbox;
    sandbox.write(".saga/artifacts/research/expiry.md", artifact("expiry", NOTE));
    sandbox.commit_all("Note");
    sandbox.git(&["push", "-q"]);
    sandbox.git(&["clone", "-q", "../remote.git", "../other"]);
    let url = fleet.server.url();
    let first = search(sandbox, &[PARAPHRASE, "--coordinator", &url]).says("embedding");
    let second = search(sandbox, &[PARAPHRASE, "--coordinator", &url, "-C", "../other"]);
    assert!(!second.err.contains("embedding"), "{second:?}");
    assert_eq!(refs(&second)[0], "expiry");
    let alone = search(sandbox, &[PARAPHRASE]).says("embedding");
    assert_eq!([first.json(), second.json()], [alone.json(), alone.json()]);
}
