//! No speed is bought with a stale answer.

use std::fs::{self, File};
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};

use crate::mcp::client::Client;
use crate::support::Sandbox;

const STORIES: usize = 12;
const TASKS: usize = 12;
const CACHE: &str = ".saga/cache/outlines";

/// Large enough to get a cache.
fn cached_plan() -> Sandbox {
    let sandbox = Sandbox::new();
    let children: Vec<Value> =
        (0..STORIES).map(|story| json!({"id": format!("s{story}"), "blockedBy": []})).collect();
    sandbox.write(
        ".saga/epics/e.json",
        json!({"id": "e", "title": "e", "description": "", "children": children}).to_string(),
    );
    for story in 0..STORIES {
        let value =
            json!({"id": format!("s{story}"), "title": "s", "description": "", "epic": "e"});
        sandbox.write(&format!(".saga/stories/s{story}/story.json"), value.to_string());
        (0..TASKS)
            .for_each(|task| sandbox.write(&file(story, task), text(task, "aaaa", "pending")));
    }
    sandbox.commit_all("Plan");
    age();
    sandbox.saga(&["list"]).ok();
    assert!(sandbox.root.join(CACHE).exists());
    sandbox
}

fn file(story: usize, task: usize) -> String {
    format!(".saga/stories/s{story}/t{task}.json")
}

/// Always of the same length.
fn text(task: usize, subject: &str, status: &str) -> String {
    let before = Vec::from_iter((task % 2 == 1).then(|| format!("t{}", task - 1)));
    let value = json!({"id": format!("t{task}"), "subject": subject, "description": "", "status": status, "blockedBy": before});
    format!("{:200}", value.to_string())
}

/// Lets what was written become old enough to be cached.
fn age() {
    std::thread::sleep(Duration::from_millis(30));
}

/// In place, keeping the file's size and its time of modification.
fn overwrite(sandbox: &Sandbox, file: &str, text: &str) {
    let path = sandbox.root.join(file);
    let modified = path.metadata().and_then(|old| old.modified());
    sandbox.write(file, text);
    modified.iter().for_each(|time| File::open(&path).unwrap().set_modified(*time).unwrap());
}

fn change(sandbox: &Sandbox, kind: u8, story: usize, task: usize) {
    let (path, dir) = (file(story, task), sandbox.root.join(format!(".saga/stories/s{story}")));
    match kind {
        0 => overwrite(sandbox, &path, &text(task, &format!("{:04}", story * task), "pending")),
        1 => overwrite(sandbox, &path, &text(task, "aaaa", "completed")),
        2 => overwrite(sandbox, &path, &text(task, "aaaa", "nonsense")),
        3 => _ = fs::remove_file(sandbox.root.join(path)),
        4 => _ = fs::rename(&dir, dir.with_file_name(format!("moved{task}"))),
        5 => _ = sandbox.git(&["checkout", "-q", "--", ".saga"]),
        6 => _ = sandbox.saga(&["edit", &format!("s{story}"), "--after", &format!("s{task}")]),
        7 => _ = sandbox.saga(&["claim", &format!("s{story}")]),
        8 if dir.exists() => {
            sandbox.write(&file(story, TASKS + task), text(TASKS + task, "anew", "in_progress"))
        }
        _ => {
            let mut bytes = fs::read(sandbox.root.join(CACHE)).unwrap_or_default();
            bytes.get_mut(story * 301 + task).into_iter().for_each(|byte| *byte ^= 1);
            sandbox.write(CACHE, bytes);
        }
    }
}

#[test]
fn after_any_changes_the_cache_and_a_server_answer_as_the_files_do() {
    let step = (0..10_u8, 0..STORIES, 0..TASKS, any::<bool>());
    let config =
        Config { cases: 5, failure_persistence: None, max_shrink_iters: 20, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let property = |steps: Vec<(u8, usize, usize, bool)>| {
        let sandbox = cached_plan();
        let mut server = Client::connect(&sandbox, &[]);
        let answers = || {
            [&["ready", "--limit", "0"][..], &["list"], &["status"]].map(|args| sandbox.json(args))
        };
        for (kind, story, task, wait) in steps {
            change(&sandbox, kind, story, task);
            wait.then(age);
            let (served, cached) = (server.call("ready", json!({"limit": 0})), answers());
            // A folder in its place can be neither read nor written.
            let (cache, aside) = (sandbox.root.join(CACHE), sandbox.dir.join("aside"));
            fs::rename(&cache, &aside).and_then(|()| fs::create_dir(&cache)).unwrap();
            let fresh = answers();
            fs::remove_dir(&cache).and_then(|()| fs::rename(&aside, &cache)).unwrap();
            prop_assert_eq!(&served["tasks"], &fresh[0]["tasks"]);
            prop_assert_eq!(cached, fresh);
        }
        Ok(())
    };
    runner.run(&prop::collection::vec(step, 8), property).unwrap();
}

#[test]
fn an_edit_in_the_instant_of_a_read_shows_in_the_next() {
    let sandbox = cached_plan();
    let mut server = Client::connect(&sandbox, &[]);
    for round in 0..30 {
        let subject = format!("{round:04}");
        overwrite(&sandbox, &file(0, 0), &text(0, &subject, "pending"));
        assert_eq!(server.call("ready", json!({}))["tasks"][0]["subject"], subject);
        if round % 5 == 0 {
            assert_eq!(sandbox.json(&["ready"])["tasks"][0]["subject"], subject);
            age();
            server.call("ready", json!({}));
        }
    }
}

#[test]
fn a_file_that_comes_or_goes_in_the_instant_of_a_read_shows_in_the_next() {
    let sandbox = cached_plan();
    let dir = File::open(sandbox.root.join(".saga/stories/s0")).unwrap();
    let modified = dir.metadata().and_then(|dir| dir.modified()).unwrap();
    for round in 0..8 {
        let is_added = round % 2 == 0;
        match is_added {
            true => sandbox.write(&file(0, TASKS), text(TASKS, "anew", "pending")),
            false => fs::remove_file(sandbox.root.join(file(0, TASKS))).unwrap(),
        }
        // As `rsync -a` and `tar` do.
        dir.set_modified(modified).unwrap();
        (round % 3 == 0).then(age);
        assert_eq!(sandbox.json(&["list"])["stories"][0]["total"], TASKS + usize::from(is_added));
    }
}
