//! Importing again, and importing the same plan saved in another way.

use serde_json::json;

use super::{FORMATS, beside, files, import, outline, sample};
use crate::support::Sandbox;

#[test]
fn a_dry_run_writes_nothing_and_a_second_import_changes_nothing() {
    for name in FORMATS {
        let (sandbox, path) = (beside(name), format!("../{name}"));
        let mut foreseen = sandbox.json(&["import", &path, "--dry-run"]);
        assert_eq!(sandbox.git(&["status", "--porcelain", "--ignored"]), "");
        foreseen["dryRun"] = json!(false);
        assert_eq!(import(&sandbox, &path), foreseen);
        let before = files(&sandbox.root.join(".saga"));
        assert_eq!(
            import(&sandbox, &path)["records"]["unchanged"],
            foreseen["records"]["imported"]
        );
        assert_eq!(files(&sandbox.root.join(".saga")), before, "{name}");
        assert_eq!(files(&sandbox.dir.join(name)), files(&sample(name)));
    }
}

#[test]
fn files_as_people_save_them_import_like_clean_ones() {
    let ways: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\n\n{text}\n\n").into(),
    ];
    for name in FORMATS {
        let (clean, path) = (beside(name), format!("../{name}"));
        import(&clean, &path);
        for save in ways {
            let sandbox = Sandbox::new();
            files(&sample(name))
                .iter()
                .for_each(|(file, text)| sandbox.write(&format!("{path}/{file}"), save(text)));
            import(&sandbox, &path);
            assert_eq!(files(&sandbox.root.join(".saga")), files(&clean.root.join(".saga")));
        }
    }
}

#[test]
fn a_list_of_beads_and_headings_with_no_break_spaces_give_the_same_plan() {
    let as_list: fn(String) -> String =
        |rows| format!("[\n{}\n]", rows.trim().replace('\n', ",\n"));
    let unbroken: fn(String) -> String =
        |text| text.replace("Story ", "Story\u{a0}").replace("Phase ", "Phase\u{a0}");
    for (name, change) in [("beads", as_list), ("bmad", unbroken), ("gsd", unbroken)] {
        let (clean, sandbox) = (Sandbox::new(), Sandbox::new());
        import(&clean, sample(name));
        for (file, text) in files(&sample(name)) {
            sandbox.write(&format!("../old/{file}"), change(text));
        }
        import(&sandbox, "../old");
        assert_eq!(outline(&sandbox), outline(&clean));
    }
}

#[test]
fn a_source_that_has_moved_on_adds_what_is_new_and_overwrites_nothing() {
    let sandbox = beside("beads");
    import(&sandbox, "../beads");
    sandbox.saga(&["done", "cf-9/work"]).ok();
    let file = "../beads/.beads/issues.jsonl";
    let rows =
        sandbox.read(file).replace(r#""title": "Music""#, r#""title": "Music", "parent": "cf-e2""#);
    let epic = json!({"id": "cf-e2", "title": "Mood", "issue_type": "epic"});
    let new =
        json!({"id": "cf-13", "title": "Refunds", "dependencies": [{"depends_on_id": "cf-8"}]});
    sandbox.write(file, format!("{rows}{epic}\n{new}\n"));
    let notes = import(&sandbox, "../beads")["notes"].to_string();
    assert!(notes.contains("`cf-10` stays in the epic that it has here"), "{notes}");
    assert!(outline(&sandbox).contains(&"epic:beads cf-9 cf-8<cf-9 cf-10 cf-13<cf-8".to_owned()));
    assert_eq!(sandbox.status_of("cf-9/work"), "completed");
}

#[test]
fn an_artifact_that_was_edited_or_moved_is_not_imported_again() {
    let sandbox = beside("gsd");
    import(&sandbox, "../gsd");
    sandbox.saga(&["artifact", "edit", "gsd-project", "--title", "Mine"]).ok();
    let planning = sandbox.root.join(".saga/artifacts/planning");
    std::fs::rename(planning.join("gsd-roadmap.md"), planning.join("roadmap.md")).unwrap();
    assert_eq!(super::counts(&import(&sandbox, "../gsd")["artifacts"]), [3, 0, 2, 1]);
}
