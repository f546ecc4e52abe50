//! Plan files that one of git's ignore rules catches.

use std::path::Path;

use super::Store;
use crate::error::Result;
use crate::git::Checkout;
use crate::plan::layout;

const PLACES: [&str; 9] = [
    layout::AGENTS,
    layout::ARCHIVE,
    layout::ARTIFACTS,
    layout::CONFIG,
    layout::EPICS,
    layout::PIPELINE,
    layout::PIPELINES,
    layout::POLICY,
    layout::STORIES,
];

pub struct IgnoredFile {
    pub path: String,
    /// As `file:line:pattern`.
    pub rule: String,
    /// Whether the rule is about saga's folder. One such as `*.json` or `build` is not, and saga
    /// commits the file all the same.
    pub is_meant: bool,
}

impl Store {
    pub fn ignored_plan_files(&self, checkout: &Checkout) -> Result<Vec<IgnoredFile>> {
        let mut paths = self.repo()?.ignored_in_plan(checkout, &PLACES)?;
        paths.retain(|path| is_sagas_kind(path));
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let rules =
            checkout.ignore_rules([layout::SAGA.into()].into_iter().chain(paths.clone()))?;
        let of_folder = rules.get(Path::new(layout::SAGA));
        let file = |path: std::path::PathBuf| {
            let rule = rules.get(&path)?.clone();
            let is_meant = rule.contains(layout::SAGA) || of_folder.is_some();
            Some(IgnoredFile { path: path.to_str()?.to_owned(), rule, is_meant })
        };
        Ok(paths.into_iter().filter_map(file).collect())
    }
}

/// Unlike an editor's backup, or what a file manager leaves.
fn is_sagas_kind(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ["json", "md", "yaml"].iter().any(|own| ending == *own))
        && !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
}
