//! The index follows the files, and nothing that happens to it changes an answer.

use std::fs::{self, File};
use std::process::Stdio;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{INDEX, artifact, found, let_files_settle, task, with_tasks};
use crate::support::{Ran, Sandbox};

#[test]
fn an_edit_that_keeps_size_and_time_shows_at_once() {
    let sandbox = with_tasks(&[("t", "word000", "")]);
    let file = ".saga/stories/s/t.json";
    let written = sandbox.root.join(file).metadata().unwrap().modified().unwrap();
    for round in 1..=8 {
        let word = format!("word{round:03}");
        sandbox.write(file, task("t", &word, ""));
        File::open(sandbox.root.join(file)).unwrap().set_modified(written).unwrap();
        if round % 4 < 2 {
            let_files_settle();
        }
        assert_eq!(found(&sandbox, &[&word]), ["task s/t"]);
    }
}

#[test]
fn a_checkout_shows_and_a_search_of_unchanged_files_writes_nothing() {
    let sandbox = with_tasks(&[("t", "walrus", "")]);
    sandbox.commit_all("Add");
    let_files_settle();
    assert_eq!(found(&sandbox, &["walrus"]), ["task s/t"]);
    let before = fs::read(sandbox.root.join(INDEX)).unwrap();
    assert_eq!(found(&sandbox, &["walrus"]), ["task s/t"]);
    assert!(fs::read(sandbox.root.join(INDEX)).unwrap() == before);
    sandbox.git(&["checkout", "-q", "HEAD~"]);
    assert!(found(&sandbox, &["walrus"]).is_empty());
}

#[test]
fn a_deleted_or_damaged_index_is_built_anew() {
    let sandbox = with_tasks(&[("t", "walrus", "")]);
    let_files_settle();
    let expected = sandbox.json(&["search", "walrus"]);
    assert_eq!(expected["indexed"], true);
    let good = fs::read(sandbox.root.join(INDEX)).unwrap();
    let with = |place: std::ops::Range<usize>| {
        let mut bytes = good.clone();
        bytes[place].fill(0x5A);
        bytes
    };
    let (version, cut_short) = (with(60..64), good[..good.len() / 2].to_vec());
    let pages = (0..good.len()).step_by(4096).map(|start| with(start..start + 4096));
    for bytes in pages.chain([version, cut_short, Vec::new()]) {
        sandbox.write(INDEX, bytes);
        assert_eq!(sandbox.json(&["search", "walrus"]), expected);
    }
    fs::remove_dir_all(sandbox.root.join(".saga/cache")).unwrap();
    assert_eq!(sandbox.json(&["search", "walrus"]), expected);
}

#[test]
fn without_an_index_the_files_are_scanned() {
    let sandbox = with_tasks(&[("a", "Feed", "the walrus"), ("b", "Walrus", "pool")]);
    sandbox.write(".saga/cache", "A file is in the folder's place.");
    let blocked = sandbox.json(&["search", "walrus"]);
    assert_eq!(blocked["problems"][0]["code"], "index-unusable");

    fs::remove_file(sandbox.root.join(".saga/cache")).unwrap();
    sandbox.configure(json!({"search": {"index": false}}));
    let off = sandbox.json(&["search", "walrus"]);
    assert!(!sandbox.root.join(INDEX).exists());

    sandbox.configure(json!({}));
    let indexed = sandbox.json(&["search", "walrus"]);
    assert_eq!(indexed["hits"].as_array().unwrap().len(), 2);
    for scanned in [blocked, off] {
        assert_eq!((&scanned["hits"], &scanned["indexed"]), (&indexed["hits"], &json!(false)));
    }
}

#[test]
fn searches_at_the_same_time_all_use_the_index() {
    let sandbox = with_tasks(&[("t", "walrus", "")]);
    sandbox.write(INDEX, "This is no database, and each of them will find that out.");
    let start = |_| {
        let mut command = sandbox.saga_command(&["--json", "search", "walrus"]);
        command.stdout(Stdio::piped()).spawn().unwrap()
    };
    for child in (0..8).map(start).collect::<Vec<_>>() {
        let reply = Ran::from(child.wait_with_output().unwrap()).ok().json();
        assert_eq!((&reply["hits"][0]["ref"], &reply["indexed"]), (&json!("s/t"), &json!(true)));
    }
}

const WORDS: [&str; 7] = ["log", "login", "logic", "café", "cafe", "認証", "c++"];
const FILES: [&str; 9] = [
    ".saga/stories/a/t.json",
    ".saga/stories/a/u.json",
    ".saga/stories/a/journal.md",
    ".saga/stories/b/t.json",
    ".saga/epics/e.json",
    ".saga/artifacts/research/r.md",
    ".saga/artifacts/research/deep/r.md",
    ".saga/messages/inbox/human/note.md",
    ".git/saga/transcripts/x/chunk-001.jsonl",
];

#[derive(Debug, Clone)]
enum Edit {
    Write(&'static str, String),
    Break(&'static str, String),
    Move(&'static str, &'static str),
    Remove(&'static str),
    RemoveFolder(&'static str),
}

impl Edit {
    fn any() -> impl Strategy<Value = Self> {
        let file = || prop::sample::select(&FILES[..]);
        let words = || prop::collection::vec(prop::sample::select(&WORDS[..]), 1..9);
        let text = || words().prop_map(|words| words.join(" "));
        prop_oneof![
            8 => (file(), text()).prop_map(|(file, text)| Self::Write(file, text)),
            1 => (file(), text()).prop_map(|(file, text)| Self::Break(file, text)),
            1 => (file(), file()).prop_map(|(from, to)| Self::Move(from, to)),
            1 => file().prop_map(Self::Remove),
            1 => file().prop_map(Self::RemoveFolder),
        ]
    }

    /// To move or remove what is not there changes nothing, which is a case too.
    fn apply(&self, sandbox: &Sandbox) {
        let path = |file: &str| sandbox.root.join(file);
        match self {
            Self::Write(file, text) => sandbox.write(file, well_formed(file, text)),
            Self::Break(file, text) => sandbox.write(file, format!("---\n{{ {text}")),
            Self::Move(from, to) => _ = fs::rename(path(from), path(to)),
            Self::Remove(file) => _ = fs::remove_file(path(file)),
            Self::RemoveFolder(file) => _ = fs::remove_dir_all(path(file).parent().unwrap()),
        }
    }
}

fn well_formed(file: &str, text: &str) -> String {
    let first = text.split(' ').next().unwrap();
    match file.rsplit('/').next().unwrap() {
        name @ ("t.json" | "u.json") => task(&name[..1], first, text),
        "e.json" => {
            json!({"id": "e", "title": first, "description": text, "children": []}).to_string()
        }
        "r.md" => artifact("r", &format!("# {first}\n\n{text}")),
        "chunk-001.jsonl" => json!({"message": {"content": text}}).to_string(),
        _ => text.to_owned(),
    }
}

/// The answer of an index that has never seen anything else.
fn fresh_answer(sandbox: &Sandbox, search: &[&str]) -> Value {
    let (index, aside) = (sandbox.root.join(INDEX), sandbox.dir.join("index.db"));
    fs::rename(&index, &aside).unwrap();
    let answer = sandbox.json(search);
    fs::rename(&aside, &index).unwrap();
    answer
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn after_any_edits_the_index_answers_as_a_fresh_one_and_as_a_scan(
        rounds in prop::collection::vec(
            (
                prop::collection::vec(Edit::any(), 1..7),
                any::<bool>(),
                prop::sample::subsequence(&WORDS[..], 1..=2),
            ),
            2..6,
        ),
    ) {
        let sandbox = Sandbox::new();
        for (edits, has_settled, words) in rounds {
            edits.iter().for_each(|edit| edit.apply(&sandbox));
            if has_settled {
                let_files_settle();
            }
            let search = [&["search", "--limit", "0"], &words[..]].concat();
            let mut kept = sandbox.json(&search);
            prop_assert_eq!(&kept["indexed"], true);
            prop_assert_eq!(&kept, &fresh_answer(&sandbox, &search));

            sandbox.configure(json!({"search": {"index": false}}));
            kept["indexed"] = false.into();
            prop_assert_eq!(kept, sandbox.json(&search));
            sandbox.configure(json!({}));
        }
    }
}
