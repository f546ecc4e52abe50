//! A checkout that is watched must give the answers of one that git goes through.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use super::reach::Reach;
use super::*;

const PATHS: &[&str] = &[
    "a",
    "a/b",
    "a/b/c",
    "d/e",
    "d/f/g",
    "d/h.log",
    "d",
    "out/x",
    "node_modules/m/i",
    "*",
    "new/n",
];
/// Each gets two paths.
const CHANGES: &[&str] = &[
    r#"mkdir -p "$(dirname "$1")"; echo "$2" >> "$1""#,
    r#"mkdir -p "$(dirname "$1")"; echo "$2" >> "$1""#,
    r#"rm -r "$1""#,
    r#"mv -T "$1" "$2""#,
    r#"mkdir -p "$1""#,
    r#"chmod +x "$1""#,
    r#"rm -rf "$1"; ln -s "$PWD/d" "$1""#,
    r#"test -e "$1" || { touch "$1"; rm "$1"; }"#,
];
const RARE_CHANGES: &[&str] = &[
    r#"echo "/$1" >> .gitignore"#,
    r#"git --literal-pathspecs add --force "$1""#,
    r#"git --literal-pathspecs rm -r --cached "$1""#,
];

#[derive(Clone, Debug)]
enum Step {
    Change(&'static str, &'static str, &'static str),
    Look,
    Commit,
    /// One of the commits so far, counted round.
    Load(usize),
}

fn step() -> impl Strategy<Value = Step> {
    let change = |scripts: &'static [&'static str]| {
        (select(scripts), select(PATHS), select(PATHS)).prop_map(|(s, a, b)| Step::Change(s, a, b))
    };
    prop_oneof![
        16 => change(CHANGES),
        1 => change(RARE_CHANGES),
        3 => Just(Step::Look),
        3 => Just(Step::Commit),
        3 => (0..9_usize).prop_map(Step::Load),
    ]
}

fn shell(dir: &Path, script: &str, args: [&str; 2]) {
    Cmd::shell(script).arg("sh").args(args).dir(dir).output().unwrap();
}

struct Trial {
    repo: Repo,
    watched: Checkout,
    plain: Checkout,
    commits: Vec<String>,
    _dir: tempfile::TempDir,
}

impl Trial {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        let files = "git init -q main; cd main; mkdir -p a d/f; touch a/b d/e d/f/g
            printf '*.log\\n/out\\nnode_modules\\n' > .gitignore";
        shell(&top, files, ["", ""]);
        let main = Checkout::at(&top.join("main")).unwrap();
        let repo = Repo::new(main.clone(), main.git_dir.clone());
        let first =
            repo.private_commit(&Snapshot::of(&repo, &main).unwrap().tree, &[], "").unwrap();
        repo.watch_checkouts();
        let watched = repo.unlisted_checkout(&top.join("own"), &top.join("own.git")).unwrap();
        repo.load_unlisted(&watched, &first).unwrap();
        let plain = Checkout::at(&watched.top).unwrap();
        Self { repo, watched, plain, commits: vec![first], _dir: dir }
    }

    fn take(&mut self, step: &Step) {
        let Self { repo, watched, plain, commits, .. } = self;
        match step {
            Step::Change(script, a, b) => shell(&watched.top, script, [a, b]),
            Step::Look => {
                let answers = |checkout: &Checkout| {
                    let dirt = checkout.dirt().unwrap().into_iter().map(|dirt| dirt.path);
                    let ignored = files_in(checkout, checkout.ignored().unwrap());
                    (Vec::from_iter(dirt), ignored, Snapshot::of(repo, checkout).unwrap().tree)
                };
                assert_eq!(answers(watched), answers(plain));
            }
            Step::Commit => {
                let Snapshot { index, tree } = Snapshot::of(repo, watched).unwrap();
                assert_eq!(tree, Snapshot::of(repo, plain).unwrap().tree);
                let note = Change::to("note", Some(repo.store(tree.as_bytes()).unwrap()));
                let with_note = repo.edit_tree(&tree, &[note]).unwrap();
                let commit = repo.private_commit(&with_note, &[], "").unwrap();
                index.take_from(repo, &commit, &[Path::new("note")], &tree).unwrap();
                index.install().unwrap();
                plain.git(["update-ref", "HEAD", &commit]).run().unwrap();
                commits.push(commit);
            }
            Step::Load(number) => {
                let commit = &commits[number % commits.len()];
                repo.load_unlisted(watched, commit).unwrap();
                assert_eq!(plain.head().unwrap().as_ref(), Some(commit));
                assert!(plain.dirt().unwrap().is_empty(), "{:?}", plain.dirt());
                assert_eq!(plain.git(["clean", "-nd"]).text().unwrap(), "");
            }
        }
    }

    fn reach(&self) -> Reach {
        self.watched.look(&self.watched.index_file()).suspects()
    }
}

/// git may name a folder for all that is in it.
fn files_in(checkout: &Checkout, paths: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    let walk = |path| walkdir::WalkDir::new(checkout.top.join(path)).follow_root_links(false);
    let all = paths.into_iter().flat_map(walk).map(Result::unwrap);
    all.filter(|it| !it.path().symlink_metadata().unwrap().is_dir())
        .map(|it| it.into_path())
        .collect()
}

#[test]
fn any_changes_are_seen_as_git_sees_them() {
    let (cases, rng_seed) = (40, RngSeed::Fixed(1));
    let config =
        ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() };
    let property = |steps: Vec<Step>| {
        let mut trial = Trial::new();
        steps.iter().chain([&Step::Look, &Step::Load(0)]).for_each(|step| trial.take(step));
        Ok(())
    };
    TestRunner::new(config).run(&prop::collection::vec(step(), 1..24), property).unwrap();
}

#[test]
fn git_is_sent_only_where_something_has_changed() {
    let mut trial = Trial::new();
    assert_eq!(trial.reach(), Reach::NOTHING);
    trial.take(&Step::Change("echo >> d/e; mkdir -p new/deep", "", ""));
    assert_eq!(trial.reach(), Reach::of(["d/e".into(), "new".into()]));
    trial.take(&Step::Commit);
    trial.take(&Step::Change("touch new/deep/file", "", ""));
    assert_eq!(trial.reach(), Reach::of(["new/deep/file".into()]));
}

#[test]
fn in_any_doubt_it_goes_through_everything() {
    let too_many = "for n in $(seq 2000); do : > d/$n; done";
    let overflow = "for n in $(seq 20000); do : > d/a; : > d/b; done";
    let exclude = "mkdir -p ../main/.git/info; echo e > ../main/.git/info/exclude";
    for change in [too_many, overflow, exclude, "touch d/.gitignore", "git init d", "git rm d/e -f"]
    {
        let mut trial = Trial::new();
        trial.take(&Step::Change(change, "", ""));
        assert_eq!(trial.reach(), Reach::Everything, "{change}");
    }
}

#[test]
fn a_write_through_a_hard_link_does_not_outlast_the_next_commit() {
    let mut trial = Trial::new();
    trial.take(&Step::Commit);
    trial.take(&Step::Load(1));
    trial.take(&Step::Change("sleep 0.02; ln d/e ../link; echo hidden > ../link", "", ""));
    trial.take(&Step::Load(0));
    assert_eq!(std::fs::read(trial.watched.top.join("d/e")).unwrap(), b"");
}

#[test]
fn an_ignored_folder_may_lose_its_last_tracked_file() {
    let mut trial = Trial::new();
    trial.take(&Step::Change("mkdir -p out/js; touch out/js/app; git add -f out", "", ""));
    [Step::Commit, Step::Load(0), Step::Load(1)].iter().for_each(|step| trial.take(step));
    trial.take(&Step::Change("rm out/js/app; touch out/js/map", "", ""));
    trial.take(&Step::Commit);
    assert_eq!(trial.watched.ignored().unwrap(), [Path::new("out")]);
}
