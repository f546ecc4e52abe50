//! The `git` program: reading history, building commits with plumbing, and moving refs and
//! checkouts so that a kill at any moment can be finished by the next process.

mod checkout;
mod commit;
mod complaint;
mod filters;
mod folder;
mod forensics;
mod furnishings;
mod history;
mod index;
mod index_lock;
mod intent;
mod kept;
mod listing;
mod load;
mod loose_refs;
mod merge;
pub mod message;
mod move_checkout;
mod nested;
mod objects;
#[cfg(feature = "cli")]
pub mod patch;
mod plan_folder;
mod program;
mod reach;
mod remote;
mod settings;
mod snapshot;
#[cfg(feature = "cli")]
mod spare;
pub mod stand_in;
mod submodules;
#[cfg(all(test, feature = "cli"))]
mod tests;
mod tree;
mod unlisted;
mod unsaved;
mod watch;
#[cfg(all(test, feature = "cli", target_os = "linux"))]
mod watch_tests;
mod worktree;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::error::{Code, Error, Result};
use crate::sys::{Cmd, Dialogue};
pub use checkout::{Checkout, Dirt};
pub use complaint::Complaint;
pub use folder::Folder;
pub use history::Commit;
pub use index::Index;
pub use intent::Exclusive;
pub use kept::KeptCommit;
pub use merge::{Keep, Sides};
pub use move_checkout::Files;
pub use remote::{Push, Remote};
pub use snapshot::Snapshot;
pub use tree::{Change, Entry};

/// A repository, seen from its main checkout.
pub struct Repo {
    pub main: Checkout,
    /// The git directory that all worktrees share.
    pub common: PathBuf,
    commit_settings: OnceLock<commit::Settings>,
    objects: objects::Objects,
    listings: listing::Listings,
    ref_writer: Dialogue,
    attribute_reader: Dialogue,
    watch: OnceLock<Arc<watch::Watch>>,
}

impl Repo {
    pub fn new(main: Checkout, common: PathBuf) -> Self {
        // git takes a new list of the same size, second and inode for the one that it has read.
        let of_refs = || Dialogue::remembering(common.join("packed-refs"));
        let (objects, ref_writer) = (objects::Objects::read_by(of_refs()), of_refs());
        Self {
            main,
            common,
            commit_settings: OnceLock::new(),
            objects,
            listings: listing::Listings::default(),
            ref_writer,
            attribute_reader: Dialogue::default(),
            watch: OnceLock::new(),
        }
    }

    pub fn git<const N: usize>(&self, args: [&str; N]) -> Cmd {
        self.main.git(args)
    }

    pub fn folder(&self) -> &Folder {
        &self.main.folder
    }

    /// The checkout that has the project at `dir`.
    pub fn checkout_with(&self, dir: &Path) -> Option<Checkout> {
        Some(Checkout::at(self.folder().top_of(dir)?)?.within(self.folder()))
    }

    /// The project's own folder in the git directory, which `git clean` does not reach.
    pub fn saga_dir(&self) -> PathBuf {
        if self.folder().is_top() {
            return self.shared_dir();
        }
        let name = self.folder().0.to_string_lossy().replace('%', "%25").replace('/', "%2F");
        self.common.join("saga-in").join(name)
    }

    /// For what all projects of the repository share.
    fn shared_dir(&self) -> PathBuf {
        self.common.join("saga")
    }

    pub fn scratch(&self) -> PathBuf {
        self.saga_dir().join("tmp")
    }

    /// The folder in which something changes when a branch moves.
    pub fn branches_dir(&self) -> PathBuf {
        self.reftable().unwrap_or_else(|| self.common.join("refs/heads"))
    }

    /// Its folder, if the repository keeps its refs in one.
    fn reftable(&self) -> Option<PathBuf> {
        Some(self.common.join("reftable")).filter(|dir| dir.exists())
    }

    /// Refuses a git without `merge-tree --write-tree`. Returns what it calls itself.
    pub fn require_supported_git() -> Result<String> {
        let version = Cmd::new("git").arg("version").text()?;
        let mut numbers = version.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
        if (numbers.next(), numbers.next()) < (Some(2), Some(39)) {
            return Err(Error::new(Code::OldGit, format!("saga needs git 2.39, not {version}"))
                .help("install a newer git"));
        }
        Ok(version)
    }

    pub fn init(dir: &Path, branch: &str) -> Result<()> {
        program::outside(dir).args(["init", "--quiet", "--initial-branch", branch]).run()
    }
}

pub fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// The fields of git's `-z` output.
fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|byte| *byte == 0).map(|field| field.strip_suffix(&[0]).unwrap_or(field))
}

fn path_of(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

/// Paths as input for git's `-z --stdin`.
fn path_list(paths: impl IntoIterator<Item = PathBuf>) -> Vec<u8> {
    let bytes = |path: PathBuf| path.into_os_string().into_encoded_bytes().into_iter().chain([0]);
    paths.into_iter().flat_map(bytes).collect()
}
