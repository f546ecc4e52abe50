//! The part of a checkout that git must go through.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Checkout, Repo};
use crate::error::Result;
use crate::sys::Cmd;

/// git holds each of its files against each path, so with more it is faster to name none.
const MOST: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reach {
    Everything,
    /// From the top, with all that is below them. None is below another.
    Paths(BTreeSet<PathBuf>),
}

impl Reach {
    pub const NOTHING: Self = Self::Paths(BTreeSet::new());

    pub fn of(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut reach = Self::NOTHING;
        reach.extend(paths);
        reach
    }

    pub fn extend(&mut self, more: impl IntoIterator<Item = PathBuf>) {
        let Self::Paths(paths) = self else { return };
        let mut all = std::mem::take(paths);
        all.extend(more);
        // In this order, what is below a path follows it.
        for path in all {
            if paths.last().is_none_or(|last| !path.starts_with(last)) {
                paths.insert(path);
            }
        }
        if paths.len() > MOST {
            *self = Self::Everything;
        }
    }

    pub fn join(&mut self, other: &Self) {
        match other {
            Self::Everything => *self = Self::Everything,
            Self::Paths(paths) => self.extend(paths.iter().cloned()),
        }
    }

    /// What of it lies at or below these paths.
    pub fn within(&self, places: &[PathBuf]) -> Self {
        let Self::Paths(paths) = self else { return Self::of(places.to_vec()) };
        let inner = |(path, place): (&PathBuf, &PathBuf)| {
            let is_in = path.starts_with(place).then(|| path.clone());
            is_in.or(place.starts_with(path).then(|| place.clone()))
        };
        let pairs = paths.iter().flat_map(|path| places.iter().map(move |place| (path, place)));
        Self::of(pairs.filter_map(inner))
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Path) -> bool) {
        if let Self::Paths(paths) = self {
            paths.retain(|path| is_kept(path));
        }
    }

    /// Replaces each path by another, or by none.
    pub fn map(&self, other: impl Fn(&Path) -> Result<Option<PathBuf>>) -> Result<Self> {
        let Self::Paths(paths) = self else { return Ok(Self::Everything) };
        let others = paths.iter().filter_map(|path| other(path).transpose());
        Ok(Self::of(others.collect::<Result<Vec<_>>>()?))
    }

    /// Where the checkout has anything that a commit has not. That is the whole of a folder of
    /// which the commit has nothing.
    pub fn beyond(&self, repo: &Repo, checkout: &Checkout, commit: &str) -> Result<Self> {
        self.map(|path| {
            let mut start = PathBuf::new();
            for name in path {
                start.push(name);
                let entry = repo.at_top(commit, &start)?;
                let Ok(file) = checkout.top.join(&start).symlink_metadata() else { break };
                if entry.is_none_or(|entry| entry.is_folder() != file.is_dir()) {
                    return Ok(Some(start));
                }
            }
            Ok(Some(start).filter(|start| start == path && checkout.top.join(path).is_dir()))
        })
    }

    /// A git that goes no further. `None` if there is nothing to go through.
    pub fn git(&self, checkout: &Checkout, args: &[&str]) -> Option<Cmd> {
        match self {
            Self::Everything => Some(checkout.git([]).args(args)),
            Self::Paths(paths) if paths.is_empty() => None,
            Self::Paths(paths) => {
                let git = checkout.git(["-c", "core.preloadIndex=false"]);
                Some(git.args(args).arg("--").args(paths))
            }
        }
    }
}
