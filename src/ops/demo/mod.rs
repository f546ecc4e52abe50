//! `saga demo`: a small real project, run by the ordinary code with a script for an agent.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Caller, delegate, import, init};
use crate::error::{Code, Error, IoContext, Result};
use crate::git::{Commit, Files, Repo, Snapshot};
use crate::schema::{DemoReply, DemoRequest, ImportRequest, InitRequest, from_value};
use crate::store::Store;
use crate::sys::Reporter;
use crate::sys::fs::{self, Survive};

const BRANCH: &str = "main";
const PLAN: &str = include_str!("plan.json");
const FILES: &[(&str, &str)] = &[
    ("agent.sh", include_str!("agent.sh")),
    ("check.sh", include_str!("check.sh")),
    ("sample.txt", "the quick brown fox\njumps over  the lazy dog\nThe end\n"),
];

/// Makes the scratch repository, and returns its folder.
pub fn prepare(caller: &Caller, request: DemoRequest, reporter: &dyn Reporter) -> Result<PathBuf> {
    let dir = match request.dir.map(PathBuf::from) {
        Some(dir) if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) => {
            return Err(Error::new(Code::NotEmpty, format!("{} is not empty", dir.display()))
                .help("name a new folder, or none for a temporary one"));
        }
        Some(dir) => std::fs::create_dir_all(&dir).cannot("create", &dir).map(|()| dir)?,
        None => {
            let made = tempfile::Builder::new().prefix("saga-demo-").tempdir();
            made.cannot("write in", &std::env::temp_dir())?.keep()
        }
    };
    for (name, text) in FILES {
        fs::write(&dir.join(name), text.as_bytes(), &dir, Survive::Kill)?;
    }
    Repo::init(&dir, BRANCH)?;
    let context = caller.within(Store::place(&dir)?, reporter)?.alone();
    let repo = context.project.repo()?;
    // The user's key may ask for a passphrase, and these commits are nobody's.
    repo.git(["config", "commit.gpgSign", "false"]).run()?;
    let tree = Snapshot::of(repo, &repo.main)?.tree;
    let first = repo.commit(&tree, &[], "Start a tool for text statistics\n", &[])?;
    repo.exclusive()?.move_branch(BRANCH, None, &first, Files::Keep)?;
    init::init(
        &context,
        InitRequest { verify: vec!["sh check.sh".to_owned()], ..Default::default() },
    )?;
    import::import(&context, ImportRequest { text: Some(PLAN.to_owned()), ..Default::default() })?;
    Ok(context.project.root.clone())
}

pub fn run(caller: &Caller, dir: &Path, reporter: &dyn Reporter) -> Result<DemoReply> {
    let context = caller.within(Store::find(dir)?, reporter)?.alone();
    let request = json!({"refs": ["textstats"], "exec": "sh agent.sh", "jobs": 2});
    let run = delegate::run(&context, from_value(request)?)?;
    let commits = context.project.repo()?.commits(None, BRANCH)?.iter().map(Commit::line).collect();
    Ok(DemoReply { dir: dir.to_string_lossy().into_owned(), run, commits })
}
