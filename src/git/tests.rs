//! What saga works out from trees itself must be what git would answer.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use tempfile::TempDir;

use super::*;

/// Files and folders of one name, and names that sort differently as a file and as a folder.
const PATHS: &[&str] =
    &["a", "a/b", "a/b/c", "a/d", "a.txt", "a0", "e/f", "e/g", "é \"q\"\t\n", "e-/h"];
const MODES: &[&str] = &["100644", "100644", "100755", "120000"];

type Edits = BTreeMap<&'static str, Option<(&'static str, u8)>>;

fn edits(most: usize) -> impl Strategy<Value = Edits> {
    prop::collection::btree_map(select(PATHS), prop::option::of((select(MODES), 0..3_u8)), 0..most)
}

fn repository(format: &str) -> (TempDir, Repo) {
    let dir = tempfile::Builder::new().prefix("a \"b\\\n").tempdir().unwrap();
    let init = Cmd::new("git").args(["init", "-q", "--object-format", format]);
    init.dir(dir.path()).run().unwrap();
    let main = Checkout::at(dir.path()).unwrap();
    (dir, Repo::new(main.clone(), main.git_dir))
}

/// Commits the edits as git's index makes them.
fn commit(repo: &Repo, parent: Option<&str>, edits: &Edits) -> String {
    let entry = |(mode, text): (&str, u8)| Entry {
        mode: mode.to_owned(),
        ..repo.store(format!("text {text}\n").as_bytes()).unwrap()
    };
    let changes: Vec<_> =
        edits.iter().map(|(path, new)| Change::to(path, new.map(entry))).collect();
    let index = Index::of_tree(repo, &repo.main, parent).unwrap();
    index.apply(&changes).unwrap();
    let parents = Vec::from_iter(parent);
    repo.private_commit(&index.write_tree().unwrap(), &parents, "edits").unwrap()
}

fn changes_by_git(repo: &Repo, from: &str, to: &str) -> Vec<Change> {
    let output = repo.git(["diff-tree", "-r", "-z", "--no-renames", from, to]).bytes().unwrap();
    let change = |pair: &[&[u8]]| {
        let header: Vec<&str> = str::from_utf8(&pair[0][1..]).unwrap().split(' ').collect();
        let (old, new) = (Entry::parse(header[0], header[2]), Entry::parse(header[1], header[3]));
        Change { path: path_of(pair[1]), old, new }
    };
    fields(&output).collect::<Vec<_>>().chunks(2).map(change).collect()
}

fn agrees_with_git(format: &str, cases: u32) {
    let (_dir, repo) = repository(format);
    let property = |(first, ours, theirs)| {
        let old = commit(&repo, None, &first);
        let [ours, theirs] = [ours, theirs].map(|edits| commit(&repo, Some(&old), &edits));

        let changes = repo.changes(&ours, &theirs).unwrap();
        prop_assert_eq!(&changes, &changes_by_git(&repo, &ours, &theirs));
        prop_assert_eq!(repo.edit_tree(&ours, &changes).unwrap(), repo.top(&theirs).unwrap().id);
        for change in changes {
            prop_assert_eq!(repo.entry(&theirs, &change.path).unwrap(), change.new);
        }

        let merged = repo.merge(&old, &ours, &theirs).unwrap();
        let by_git = repo.merge_overlapping(&old, &ours, &theirs).unwrap();
        prop_assert!(merged.conflicts.keys().eq(by_git.conflicts.keys()));
        // Conflict markers name a commit that is made anew each time.
        prop_assert!(merged.tree == by_git.tree || !merged.conflicts.is_empty());
        Ok(())
    };
    let mut runner = TestRunner::new(crate::fuzz::config(cases));
    runner.run(&(edits(8), edits(4), edits(4)), property).unwrap();
}

#[test]
fn differences_edits_and_merges_of_trees_are_gits() {
    agrees_with_git("sha1", 60);
}

#[test]
fn so_they_are_with_longer_ids() {
    agrees_with_git("sha256", 10);
}

#[test]
fn what_another_git_changes_shows_in_the_next_answer() {
    let (_dir, repo) = repository("sha1");
    let first = commit(&repo, None, &Edits::from([("a", Some(("100644", 1)))]));
    assert_eq!(repo.read_file("refs/heads/x", "a").unwrap(), None);
    repo.git(["update-ref", "refs/heads/x", &first]).run().unwrap();
    assert_eq!(repo.read_file("refs/heads/x", "a").unwrap().unwrap(), b"text 1\n");

    let second = commit(&repo, Some(&first), &Edits::from([("a", Some(("100644", 2)))]));
    repo.git(["update-ref", "refs/heads/x", &second]).run().unwrap();
    repo.git(["gc", "-q", "--prune=now"]).run().unwrap();
    assert_eq!(repo.read_file("refs/heads/x", "a").unwrap().unwrap(), b"text 2\n");
    assert!(repo.is_ancestor(&first, "refs/heads/x").unwrap());
    assert!(!repo.is_ancestor(&second, &first).unwrap());
}

#[test]
fn a_ref_that_was_packed_twice_within_a_second_is_neither_misread_nor_overwritten() {
    let (_dir, repo) = repository("sha1");
    let made = |text| commit(&repo, None, &Edits::from([("a", Some(("100644", text)))]));
    let (commits, name) = ([0, 1, 2].map(made), "refs/heads/x");
    let move_and_pack = |to: &str| {
        repo.git(["update-ref", name, to]).run().unwrap();
        (0..2).for_each(|_| repo.git(["pack-refs", "--all"]).run().unwrap());
    };
    for round in 0..5 {
        let [first, second, third] = [0, 1, 2].map(|at| commits[(round + at) % 3].as_str());
        move_and_pack(first);
        assert_eq!(repo.resolve(name).unwrap().as_deref(), Some(first));
        let git = repo.exclusive().unwrap();
        git.move_ref(name, Some(first), Some(first)).unwrap();
        move_and_pack(second);
        assert_eq!(repo.resolve(name).unwrap().as_deref(), Some(second));
        git.move_ref(name, Some(first), Some(third)).unwrap_err();
    }
}

#[test]
fn a_folder_that_git_cannot_store_is_an_error() {
    let (_dir, repo) = repository("sha1");
    let changes = [Change::to("a/b", Some(repo.store(b"text\n").unwrap()))];
    let empty = repo.empty_tree().unwrap();
    let tree = repo.edit_tree(&empty, &changes).unwrap();
    let folder = repo.resolve(&format!("{tree}:a")).unwrap().unwrap();
    let shelf = repo.common.join("objects").join(&folder[..2]);
    std::fs::remove_dir_all(&shelf).and_then(|()| std::fs::write(&shelf, "")).unwrap();

    let error = repo.edit_tree(&empty, &changes).unwrap_err();
    assert!(error.message().starts_with("`git hash-object` failed: error:"), "{error}");
    std::fs::remove_file(&shelf).unwrap();
    assert_eq!(repo.edit_tree(&empty, &changes).unwrap(), tree);
    assert_eq!(repo.read_file(&tree, "a/b").unwrap().unwrap(), b"text\n");
}

/// In a repository with a reftable, `refs/heads` itself is such a file.
#[test]
fn a_failed_move_of_a_ref_below_a_file_holds_up_no_later_write() {
    let (_dir, repo) = repository("sha1");
    let made = commit(&repo, None, &Edits::from([("a", Some(("100644", 1)))]));
    let create = |name| repo.exclusive()?.move_ref(name, None, Some(&made));
    create("refs/heads/story").unwrap();
    create("refs/heads/story/s").unwrap_err();
    create("refs/heads/other").unwrap();
}
