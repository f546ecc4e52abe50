//! Many writers, kills, and pulls.

use std::fs;

use serde_json::json;

use super::{column, finish, json, project_with, ready, saga, spawn, stored};
use crate::support::{Sandbox, wait_until};

#[test]
fn every_acknowledged_write_survives_killed_writers() {
    let sandbox = Sandbox::new();
    saga(&sandbox, "epic new e --title E").ok();
    let new = |id: &str| {
        spawn(sandbox.saga_command(&["story", "new", id, "--title", "T", "--epic", "e"]))
    };
    let mut writers: Vec<_> = (0..32).map(|n| format!("s{n}")).map(|id| (new(&id), id)).collect();
    wait_until("one has written", || sandbox.root.join(".saga/stories").exists());
    writers.iter_mut().step_by(3).for_each(|(child, _)| child.kill().unwrap());
    let acknowledged: Vec<String> = writers
        .into_iter()
        .filter_map(|(child, id)| (finish(child).code == Some(0)).then_some(id))
        .collect();

    assert!(acknowledged.len() >= 21, "{acknowledged:?}");
    assert_eq!(json(&sandbox, "check")["problems"], json!([]));
    let (list, epic) = (json(&sandbox, "list"), stored(&sandbox, "epics/e"));
    let stories = column(&list["stories"], "id");
    assert_eq!(stories, column(&epic["children"], "id"));
    assert!(acknowledged.iter().all(|id| stories.contains(&id.as_str())), "{stories:?}");
}

#[test]
fn of_sixteen_claims_exactly_one_wins() {
    let sandbox = project_with(&["a"]);
    let claim = |n| spawn(sandbox.saga_command(&["--as", &format!("agent-{n}"), "claim", "s/a"]));
    let claims: Vec<_> = (0..16).map(claim).collect();
    let mut codes: Vec<_> = claims.into_iter().map(|child| finish(child).code.unwrap()).collect();
    codes.sort_unstable();
    assert_eq!(codes, [&[0][..], &[3; 15]].concat());
}

#[test]
fn a_change_to_many_files_is_finished_after_a_kill() {
    let sandbox = Sandbox::new();
    let task = |n| json!({"id": format!("t{n}"), "subject": "T", "description": "", "status": "pending", "blockedBy": []});
    let tasks: Vec<_> = (0..500).map(task).collect();
    let plan = json!({"story": {"id": "s", "title": "S", "description": ""}, "tasks": tasks});
    sandbox.write("plan.json", plan.to_string());

    let mut import = spawn(sandbox.saga_command(&["import", "plan.json"]));
    // Any pause here would let the import finish.
    while !sandbox.root.join(".saga/stories/s").exists() && import.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    import.kill().unwrap();
    finish(import);
    assert_eq!(ready(&sandbox).len(), 500);
}

#[test]
fn a_pull_shows_at_once_and_an_edit_after_it_changes_one_file() {
    let sandbox = project_with(&["a", "b"]);
    sandbox.git(&["clone", "-q", ".", "../clone"]);
    saga(&sandbox, "-C ../clone list").ok();
    saga(&sandbox, "edit s/a --subject Pulled").ok();
    sandbox.commit_all("Rename");
    sandbox.git(&["-C", "../clone", "pull", "-q"]);

    saga(&sandbox, "-C ../clone ready").ok().says("Pulled");
    saga(&sandbox, "-C ../clone edit s/b --subject Edited").ok();
    assert_eq!(
        sandbox.git(&["-C", "../clone", "status", "--porcelain"]),
        " M .saga/stories/s/b.json"
    );
}

#[test]
fn deleting_the_cache_and_all_ignored_files_loses_nothing() {
    let sandbox = project_with(&["a", "b"]);
    saga(&sandbox, "claim").ok();
    let before = json(&sandbox, "show s");
    _ = fs::remove_dir_all(sandbox.root.join(".saga/cache"));
    sandbox.git(&["clean", "-qxffd"]);
    assert_eq!(json(&sandbox, "show s"), before);
}
