//! The stated limits hold, with the address space capped so that a blow-up aborts.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, SAGA, Sandbox};

const MIB: usize = 1 << 20;
/// In MiB. Less than the largest import, so what passes it was refused unread.
const SMALL_CAP: usize = 192;
const LARGE_CAP: usize = 1024;

fn capped(sandbox: &Sandbox, mib: usize, args: &[&str]) -> Command {
    let mut command = sandbox.command("/bin/sh");
    let script = format!(r#"ulimit -v {}; exec "$0" --json "$@""#, mib * 1024);
    // glibc reserves 64 MiB of addresses for each thread that allocates.
    command.args(["-c", &script, SAGA]).args(args).env("MALLOC_ARENA_MAX", "1");
    command
}

#[track_caller]
fn refusal(sandbox: &Sandbox, mib: usize, path: &str) -> Value {
    let error =
        Ran::of(&mut capped(sandbox, mib, &["import", path])).exits(1).json()["error"].take();
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    error
}

/// A file of zero bytes that takes no room on the disk.
fn sparse(sandbox: &Sandbox, file: &str, size: usize) {
    sandbox.write(file, "");
    File::create(sandbox.root.join(file)).unwrap().set_len(size as u64).unwrap();
}

/// Nine levels of nine aliases each.
fn alias_bomb() -> String {
    let level =
        |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
    format!("a0: &a0 [x]\n{}", (1..10).map(level).collect::<String>())
}

/// Few aliases, but of one long text.
fn wide_alias_bomb() -> String {
    format!("a: &a {}\nb: [{}]\n", "x".repeat(MIB), vec!["*a"; 900].join(", "))
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn a_file_over_its_limit_is_refused_unread() {
    for (file, size, path) in [
        ("plan.json", 256 * MIB + 1, "plan.json"),
        (".beads/issues.jsonl", 256 * MIB + 1, ""),
        (".planning/PROJECT.md", 8 * MIB + 1, ""),
        ("sessions/tasks/h-a.md", 200 * MIB, ""),
        ("1.json", 8 * MIB + 1, ""),
    ] {
        let sandbox = Sandbox::new();
        sparse(&sandbox, &format!("../old/{file}"), size);
        let error = refusal(&sandbox, SMALL_CAP, &format!("../old/{path}"));
        assert_eq!(error["code"], "too-large", "{error}");
        assert!(error["file"].as_str().unwrap().ends_with(file));
    }
}

#[test]
fn an_endless_input_and_a_folder_over_the_limit_are_refused() {
    let sandbox = Sandbox::new();
    let mut endless = capped(&sandbox, LARGE_CAP, &["import", "-"]);
    Ran::of(endless.stdin(File::open("/dev/zero").unwrap())).exits(1).says("256 MiB");
    (0..33).for_each(|n| sparse(&sandbox, &format!("../old/.sam/todos/{n}.md"), 8 * MIB));
    assert_eq!(refusal(&sandbox, LARGE_CAP, "../old")["message"], "the import is over 256 MiB");
}

#[test]
fn a_plan_of_countless_tiny_values_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("../plan.json", format!("{{\"tasks\": [{}0]}}", "0,".repeat(5_000_000)));
    assert_eq!(refusal(&sandbox, SMALL_CAP, "../plan.json")["code"], "too-large");
}

#[test]
fn a_file_with_a_million_faults_is_refused_at_the_first() {
    let sandbox = Sandbox::new();
    sandbox.write("../plan.json", format!("{{\"tasks\": [{}{{}}]}}", "{},".repeat(1_000_000)));
    assert_eq!(refusal(&sandbox, LARGE_CAP, "../plan.json")["code"], "invalid");
}

#[test]
fn a_record_may_fill_a_plan_file_but_not_overflow_it() {
    let sandbox = Sandbox::new();
    let write = |size: usize| {
        let story = json!({"id": "s", "title": "S", "description": "x".repeat(size)});
        sandbox.write("../plan.json", json!({"story": story}).to_string());
    };
    write(8 * MIB);
    assert_eq!(refusal(&sandbox, SMALL_CAP, "../plan.json")["code"], "too-large");
    write(8 * MIB - 100);
    Ran::of(&mut capped(&sandbox, SMALL_CAP, &["import", "../plan.json"])).ok();
}

#[test]
fn nesting_is_refused_beyond_64_levels() {
    let sandbox = Sandbox::new();
    let row = |depth| format!("{{\"id\": \"a\", \"title\": \"A\", \"x\": {}}}\n", nested(depth));
    for depth in [64, 1_000_000] {
        sandbox.write("../old/.beads/issues.jsonl", row(depth));
        assert_eq!(refusal(&sandbox, SMALL_CAP, "../old")["code"], "too-deep");
        sandbox.write("../plan.json", format!("{{\"tasks\": {}}}", nested(depth)));
        assert_eq!(refusal(&sandbox, SMALL_CAP, "../plan.json")["code"], "too-deep");
        sandbox.write("../s.md", format!("---\nid: s\nx: {}\n---\n", nested(depth)));
        assert!(refusal(&sandbox, SMALL_CAP, "../s.md")["line"].is_number());
    }
    sandbox.write("../old/.beads/issues.jsonl", row(63));
    Ran::of(&mut capped(&sandbox, SMALL_CAP, &["import", "../old"])).ok();
}

#[test]
fn deep_markdown_and_a_long_line_of_parents_overflow_no_stack() {
    let sandbox = Sandbox::new();
    sandbox.write("../old/sessions/tasks/h-a.md", format!("{}a\n", "> - ".repeat(20_000)));
    let row = |n: u32| {
        format!(
            "{}\n",
            json!({"id": format!("i{n}"), "title": "T", "parent": format!("i{}", n + 1)})
        )
    };
    sandbox.write("../old/.beads/issues.jsonl", (0..5000).map(row).collect::<String>());
    let reply =
        Ran::of(&mut capped(&sandbox, SMALL_CAP, &["import", "../old", "--dry-run"])).ok().json();
    assert_eq!(reply["records"]["imported"], 5001);
}

#[test]
fn an_alias_bomb_is_refused_in_every_kind_of_yaml() {
    for bomb in [alias_bomb(), wide_alias_bomb()] {
        let (sandbox, document) = (Sandbox::new(), format!("---\n{bomb}---\n"));
        for (file, text) in
            [("s.md", &document), ("sprint-status.yaml", &bomb), ("a.agent.yaml", &bomb)]
        {
            sandbox.write(&format!("../{file}"), text);
            let error = refusal(&sandbox, SMALL_CAP, &format!("../{file}"));
            assert!(error["file"].as_str().unwrap().ends_with(file), "{error}");
        }
        let own = [
            "agents/a.yaml",
            "tool-policy.yaml",
            "pipeline.yaml",
            "artifacts/design/a.md",
            "messages/inbox/human/a.md",
        ];
        for file in own {
            sandbox.write(
                &format!(".saga/{file}"),
                if file.ends_with(".md") { &document } else { &bomb },
            );
        }
        own.iter()
            .fold(Ran::of(&mut capped(&sandbox, SMALL_CAP, &["check"])).exits(1), |ran, file| {
                ran.says(file)
            });
    }
}

#[test]
fn check_names_the_projects_own_files_that_are_too_large_or_too_deep() {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], &["a"]);
    let large = [
        "stories/s/b.json",
        "epics/e.json",
        "agents/a.yaml",
        "artifacts/design/a.md",
        "messages/inbox/human/a.md",
    ];
    large.iter().for_each(|file| sparse(&sandbox, &format!(".saga/{file}"), 1024 * MIB));
    sandbox.write(".saga/stories/s/c.json", nested(1_000_000));
    let problems =
        Ran::of(&mut capped(&sandbox, SMALL_CAP, &["check"])).exits(1).json()["problems"].take();
    let count =
        |code: &str| problems.as_array().unwrap().iter().filter(|one| one["code"] == code).count();
    assert_eq!((count("too-large"), count("too-deep")), (large.len(), 1), "{problems}");
}
