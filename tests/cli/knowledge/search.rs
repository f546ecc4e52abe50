//! `saga search`: what it covers, what a query means, and the order of hits.

use serde_json::json;

use super::{artifact, found, with_tasks};
use crate::support::{Ran, Sandbox};

const NOTHING: [&str; 0] = [];

#[test]
fn every_kind_is_found_once_and_can_be_filtered() {
    let sandbox = with_tasks(&[("t", "Feed", "the walrus")]);
    sandbox.saga(&["epic", "new", "zoo", "--title", "Walrus care"]).ok();
    sandbox.saga(&["edit", "s", "--description", "A walrus pool."]).ok();
    sandbox.write(".saga/stories/s/journal.md", "The walrus ate.\n");
    sandbox.write(".saga/artifacts/research/a.md", artifact("diet", "# Diet\n\nOf a walrus."));
    let sent =
        sandbox.json(&["mail", "send", "--to", "keeper", "--subject", "Hi", "--body", "Walrus!"]);
    let said = json!({"uuid": "bookkeeping", "gitBranch": "story/s", "message": {"content": [
        {"type": "text", "text": "One\nwalrus."},
        {"type": "tool_use", "input": {"command": "weigh --tusks"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "900 kilograms"}]},
    ]}});
    sandbox.write(".git/saga/transcripts/abc/chunk-001.jsonl", format!("{said}\n"));

    let mail = format!("mail {}", sent["message"]["id"].as_str().unwrap());
    let chunk = "transcript abc/chunk-001";
    let sorted = |args: &[&str]| {
        let mut hits = found(&sandbox, args);
        hits.sort();
        hits
    };
    let all = ["artifact diet", "epic zoo", "journal s", &mail, "story s", "task s/t", chunk];
    assert_eq!(sorted(&["walrus"]), all);
    assert_eq!(sorted(&["walrus", "--kind", "epic,mail"]), ["epic zoo", &mail]);
    assert_eq!(sorted(&["walrus", "--story", "s"]), ["journal s", "story s", "task s/t", chunk]);
    assert_eq!(sorted(&["tusks kilograms"]), [chunk]);
    for of_the_format in ["bookkeeping", "blockedBy", "draft"] {
        assert_eq!(sorted(&[of_the_format]), NOTHING);
    }
    sandbox.saga(&["mail", "read", "--as", "keeper"]).ok();
    for hit in sandbox.json(&["search", "walrus"])["hits"].as_array().unwrap() {
        assert!(sandbox.root.join(hit["file"].as_str().unwrap()).is_file(), "{hit}");
        assert!(hit["snippet"].as_str().unwrap().to_lowercase().contains("walrus"), "{hit}");
    }
    sandbox.saga(&["search", "walrus", "--story", "nope"]).exits(1).says("there is no");
    assert!(!sandbox.git(&["status", "--porcelain", "-uall"]).contains("cache"));
}

#[test]
fn a_query_is_plain_text() {
    let sandbox = with_tasks(&[
        ("one", "", "Port foo-bar to C++ (see a:b), and NOT to Go."),
        ("two", "", "bar, then foo, in C; it's the café's crème"),
        ("three", "", "ユーザー認証を実装する。数据库迁移"),
    ]);
    for (query, tasks) in [
        ("foo-bar", &["one"][..]),
        ("\"then foo\"", &["two"]),
        ("\"foo then\"", &[]),
        ("c++", &["one"]),
        ("a:b", &["one"]),
        ("NOT go*", &["one"]),
        ("port\" (", &["one"]),
        ("it's", &["two"]),
        ("CAFE cre\u{300}me", &["two"]),
        ("crem", &["two"]),
        ("\"crem\"", &[]),
        ("認証", &["three"]),
        ("库", &["three"]),
        ("証認", &[]),
        ("s/three", &["three"]),
        ("\"", &[]),
        ("'", &[]),
        ("", &[]),
        ("'; DROP TABLE words; --", &[]),
        (&(0..2000).map(|n| format!("w{n} ")).collect::<String>(), &[]),
    ] {
        let expected: Vec<_> = tasks.iter().map(|id| format!("task s/{id}")).collect();
        assert_eq!(found(&sandbox, &[query]), expected, "{query}");
    }
}

#[test]
fn titles_and_whole_words_rank_first_and_pages_follow_that_order() {
    let sandbox = with_tasks(&[
        ("a", "Other work", "Fix the login page"),
        ("b", "Other work", "Fix the log page"),
        ("c", "Other work", "Fix the log page"),
        ("d", "Log work", "Fix the other page"),
    ]);
    assert_eq!(found(&sandbox, &["log"]), ["task s/d", "task s/b", "task s/c", "task s/a"]);
    let page = sandbox.saga(&["search", "log", "--limit", "1", "--offset", "1"]).ok().out;
    assert_eq!(
        page,
        "task s/b  Other work\n  Fix the log page\nand 2 more; see them with `--limit 0`\n"
    );
    assert_eq!(found(&sandbox, &["log", "--offset", "9"]), NOTHING);
}

#[test]
fn a_typo_finds_nothing_and_gets_a_suggestion() {
    let sandbox = with_tasks(&[("t", "Migrate the database", "")]);
    sandbox.saga(&["search", "migrate", "databse"]).ok().says("Did you mean `migrate database`?");
    assert_eq!(sandbox.saga(&["search", "zebra"]).ok().out, "Nothing found.\n");
}

#[test]
fn a_bad_file_is_named_every_time_and_found_by_its_raw_text() {
    let sandbox = with_tasks(&[("good", "A walrus", "")]);
    sandbox.write(".saga/stories/s/bad.json", "{\n\"subject\": \"A walrus\" oops");
    std::fs::write(sandbox.dir.join("outside.md"), "A walrus").unwrap();
    let journal = sandbox.root.join(".saga/stories/s/journal.md");
    std::os::unix::fs::symlink(sandbox.dir.join("outside.md"), &journal).unwrap();
    sandbox.saga(&["search", "walrus"]).ok().says("outside the project");
    assert_eq!(found(&sandbox, &["walrus"]), ["task s/good", "task s/bad"]);
    std::fs::remove_file(journal).unwrap();
    super::let_files_settle();
    for _ in 0..2 {
        sandbox.saga(&["search", "walrus"]).ok().says(".saga/stories/s/bad.json:2");
    }
}

#[test]
fn the_work_of_a_story_that_has_not_landed_is_found_from_anywhere() {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["t"]);
    sandbox.write(".saga/artifacts/research/old.md", artifact("old", "A walrus."));
    sandbox.commit_all("Plan");
    super::let_files_settle();
    assert_eq!(found(&sandbox, &["walrus"]), ["artifact old"]);
    let agent = "touch s-t.txt; echo 'A walrus.' >> .saga/stories/s/journal.md
        saga artifact new --type research --title Tusks";
    sandbox.saga(&["run", "s", "--exec", agent, "--land", "none"]).ok();
    assert_eq!(found(&sandbox, &["walrus", "--story", "s"]), ["journal s"]);
    assert_eq!(found(&sandbox, &["walrus", "--kind", "artifact"]), ["artifact old"]);
    let tusks = sandbox.json(&["search", "tusks", "--kind", "artifact"]);
    assert!(tusks["hits"][0]["file"].as_str().unwrap().starts_with(".saga/worktrees/s/"));
    let inside = ["-C", ".saga/worktrees/s", "--json", "search", "tusks", "--kind", "artifact"];
    assert_eq!(Ran::of(&mut sandbox.saga_command(&inside)).ok().json(), tusks);
}

#[test]
#[cfg(not(feature = "semantic"))]
fn without_its_feature_search_by_meaning_says_how_to_get_it() {
    let sandbox = Sandbox::new();
    sandbox.saga(&["search", "--semantic", "walrus"]).exits(1).says("--features semantic");
    let mut client = crate::mcp::client::Client::connect(&sandbox, &["--toolsets", "memory"]);
    client.fails("memory_search", json!({"query": "walrus"}), "not-built");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn mail_from_another_clone_is_found_once_before_and_after_it_is_read() {
    let fleet = crate::fleet::Fleet::new(&[("s", &[], &["t"])]);
    let hits = || fleet.saga("project", &["--json", "search", "walrus"]).ok().json()["hits"].take();
    assert_eq!(hits(), json!([]));
    fleet.saga("one", &["mail", "send", "--to", "keeper", "--subject", "A walrus"]).ok();
    for _ in 0..2 {
        assert_eq!(crate::mcp::client::each(&hits(), "/title"), json!(["A walrus"]));
        fleet.saga("one", &["mail", "read", "--as", "keeper"]);
    }
}
