//! Reading refs from their files, which saves a process in the common case. Whatever is not plain
//! is left to git.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use super::{Checkout, Repo};

impl Repo {
    /// Where a branch is. `None` means that git must be asked.
    pub(super) fn loose_branch(&self, name: &str) -> Option<Option<String>> {
        let is_plain = |part: &str| !part.is_empty() && !part.contains(['.', '^', '~', ':', '@']);
        name.strip_prefix("refs/heads/").filter(|branch| branch.split('/').all(is_plain))?;
        match std::fs::read_to_string(self.common.join(name)) {
            Ok(text) => commit_in(&text).map(Some),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.has_only_loose(name).then_some(None)
            }
            Err(_) => None,
        }
    }

    /// The refs below `prefix`, by the rest of their name. `None` means that git must be asked.
    pub(super) fn loose_refs(&self, prefix: &str) -> Option<BTreeMap<String, String>> {
        let mut found = BTreeMap::new();
        match std::fs::read_dir(self.common.join(prefix)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            entries => {
                for entry in entries.ok()? {
                    let path = entry.ok()?.path();
                    let name = path.file_name().map(Path::new)?.to_str()?;
                    if !name.ends_with(".lock") && !name.starts_with('.') {
                        found.insert(
                            name.to_owned(),
                            commit_in(&std::fs::read_to_string(&path).ok()?)?,
                        );
                    }
                }
            }
        }
        self.has_only_loose(prefix).then_some(found)
    }

    /// To be asked after the files are read, since git packs a ref before it removes the file.
    fn has_only_loose(&self, prefix: &str) -> bool {
        let may_be_packed = match std::fs::read(self.common.join("packed-refs")) {
            Ok(listing) => String::from_utf8_lossy(&listing).contains(prefix),
            Err(error) => error.kind() != ErrorKind::NotFound,
        };
        !may_be_packed && self.reftable().is_none()
    }
}

impl Checkout {
    /// `None` means that git must be asked.
    pub(super) fn loose_head(&self) -> Option<String> {
        let head = std::fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        let Some(branch) = head.strip_prefix("ref: refs/heads/") else { return commit_in(&head) };
        let file = self.common_dir().ok()?.join("refs/heads").join(branch.trim_end());
        commit_in(&std::fs::read_to_string(file).ok()?)
    }
}

fn commit_in(text: &str) -> Option<String> {
    let id = text.trim_end();
    (id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| id.to_owned())
}
