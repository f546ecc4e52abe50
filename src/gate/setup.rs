//! Making a checkout ready for gates: the files to copy into it, and the set-up command.

use std::path::{Path, PathBuf};

use super::Gate;
use crate::error::{IoContext, Result};
use crate::git::{Checkout, Dirt};
use crate::plan::{globs, layout};
use crate::schema::{EarlierWork, GateRun, SetupRecord, WorktreeSettings};
use crate::sys::{self, Progress, Voice, fs};
use crate::text::{fingerprint, some_of};
use crate::toolchain::{LOCK_FILES, carried, ignored};

pub struct Setup<'a> {
    pub checkout: &'a Checkout,
    /// The user's checkout, which has the files to copy.
    pub source: &'a Checkout,
    pub settings: &'a WorktreeSettings,
    /// What a person calls the checkout.
    pub name: &'a str,
}

impl Setup<'_> {
    /// Does nothing unless the settings or a lock file have changed. `Some` is a run that failed.
    pub fn ensure(&self, gate: &Gate) -> Result<Option<GateRun>> {
        let WorktreeSettings { copy, setup, .. } = self.settings;
        if copy.is_empty() && setup.is_none() {
            return Ok(None);
        }
        let (checkout, before) = (self.checkout, self.fingerprint(gate)?);
        let last = checkout.setup_record()?;
        if last.as_ref().is_some_and(|last| last.fingerprints.contains(&before)) {
            return Ok(None);
        }
        let has_run = last.as_ref().is_some_and(|last| last.work.is_none());
        let others = if has_run { unrecorded_source(checkout)? } else { Vec::new() };
        let mut record =
            SetupRecord { fingerprints: Vec::new(), installed: None, ..last.unwrap_or_default() };
        let is_inherited = std::mem::take(&mut record.inherited).contains(&before);
        // After a kill, what the command had made by then is no earlier work.
        let work: Vec<String> = match record.work.take() {
            Some(work) => work.paths,
            None => {
                checkout.dirt()?.iter().map(|dirt| dirt.path.to_string_lossy().into()).collect()
            }
        };
        let begun =
            SetupRecord { work: Some(EarlierWork { paths: work.clone() }), ..record.clone() };
        checkout.put_setup_record(&begun)?;

        self.copy_ignored_files()?;
        if is_inherited {
            let text = "no set-up is due: the worktree has an earlier one's packages".to_owned();
            gate.voice.say(Progress::Step(text))?;
        }
        let run = setup.as_ref().filter(|_| !is_inherited).map(|command| self.run(gate, command));
        let run = run.transpose();
        checkout.note_furnishings(&mut record, &self.new_files(&gate.voice, &work)?)?;
        let failed = run.map(|run| run.filter(|run| !run.passed()));
        let made = ignored::source_files(checkout)?.into_iter().filter(|p| !others.contains(p));
        record.made = made.map(|path| path.to_string_lossy().into_owned()).collect();
        if matches!(failed, Ok(None)) {
            // The command may itself have changed a lock file.
            record.fingerprints = vec![before, self.fingerprint(gate)?];
            let is_movable = checkout.is_of_story()
                && self.only_installs()
                && record.left.is_empty()
                && !carried::has_install_scripts(checkout)?;
            let packages = is_movable.then(|| carried::node_packages(checkout)).transpose()?;
            record.installed = packages.map(|(_, digest)| digest);
        }
        checkout.put_setup_record(&record).and(failed)
    }

    fn only_installs(&self) -> bool {
        self.settings.setup.as_deref().is_some_and(carried::only_installs)
    }

    fn run(&self, gate: &Gate, command: &str) -> Result<GateRun> {
        gate.voice.say(Progress::Step(format!("setting up the {}", self.name)))?;
        let top = self.checkout.dir.clone();
        let gate =
            Gate { top, within: Path::new(""), task: None, reads_roll: false, ..gate.clone() };
        gate.with_network().run(command)
    }

    /// What the command has left that git would commit.
    fn new_files(&self, voice: &Voice, work: &[String]) -> Result<Vec<PathBuf>> {
        let (top, mut files, mut tracked) = (&self.checkout.dir, Vec::new(), Vec::new());
        let lock_files =
            globs(&Vec::from_iter(LOCK_FILES.iter().map(|glob| format!("**/{glob}"))))?;
        for Dirt { path, untracked, .. } in self.checkout.dirt()? {
            match ignored::installed_folder(top, &path).filter(|_| untracked) {
                _ if work.iter().any(|earlier| path == Path::new(earlier)) => {}
                // Tools go on writing there, so the whole folder is ignored.
                Some(folder) => fs::make_ignored_dir(&top.join(folder))?,
                // A lock file that follows an agent's change to its manifest is part of that.
                None if !untracked && !work.is_empty() && lock_files.is_match(&path) => {}
                None => {
                    tracked.extend((!untracked).then(|| path.to_string_lossy().into_owned()));
                    files.push(path);
                }
            }
        }
        if !tracked.is_empty() {
            let (names, place) = (some_of(tracked, 5), self.name);
            voice.say(Progress::Warning(format!(
                "the set-up has changed {names} in the {place}, and no task can commit that change"
            )))?;
        }
        Ok(files)
    }

    fn fingerprint(&self, gate: &Gate) -> Result<String> {
        let settings = self.settings.copy.iter().chain(&self.settings.setup);
        let mut parts: Vec<Vec<u8>> = settings.map(|text| text.clone().into_bytes()).collect();
        if self.settings.setup.is_some() {
            // Python's environments, for one, do not survive a move.
            let place = self.checkout.top.as_os_str().as_encoded_bytes();
            parts.extend((!self.only_installs()).then(|| place.into()));
            parts.extend(gate.sandbox.as_ref().map(|_| b"at the project's path".to_vec()));
            for path in self.checkout.files_named(LOCK_FILES)? {
                let file = self.checkout.dir.join(path);
                parts.extend(fs::if_exists(std::fs::read(&file)).cannot("read", &file)?);
            }
        }
        Ok(fingerprint(parts))
    }

    /// Only ignored files, because any other would end up in a commit.
    fn copy_ignored_files(&self) -> Result<()> {
        let patterns = &self.settings.copy;
        if patterns.is_empty() {
            return Ok(());
        }
        let wanted = globs(patterns)?;
        let literal = patterns.iter().map(|pattern| Path::new(pattern.trim_start_matches('/')));
        let mut ignored = self.source.ignored()?;
        // git names an ignored folder as a whole, so a single file in one has to be looked for.
        let inside: Vec<_> =
            literal.filter(|file| ignored.iter().any(|dir| file.starts_with(dir))).collect();
        ignored.extend(inside.into_iter().map(Path::to_owned));
        ignored
            .retain(|path| wanted.is_match(path) && path.iter().all(|part| part != layout::SAGA));
        for path in ignored.iter().map(|path| self.source.folder.for_git(path)) {
            let source = sys::confine(&self.source.top, &path.to_string_lossy())?;
            if source.exists() {
                // An agent may have put a link in the way.
                let folder = path.parent().unwrap_or(&path).to_string_lossy();
                sys::confine(&self.checkout.top, &folder)?;
                copy(&source, &self.checkout.top.join(path))?;
            }
        }
        Ok(())
    }
}

/// The source files in a checkout that git ignores, and that its set-up has not made.
pub fn unrecorded_source(checkout: &Checkout) -> Result<Vec<PathBuf>> {
    let (mut files, made) =
        (ignored::source_files(checkout)?, checkout.setup_record()?.unwrap_or_default().made);
    files.retain(|file| !made.iter().any(|made| file == Path::new(made)));
    Ok(files)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::make_parent(to)?;
    let kind = from.symlink_metadata().cannot("read", from)?.file_type();
    if kind.is_dir() {
        let mut entries = std::fs::read_dir(from).cannot("list", from)?;
        return entries.try_for_each(|entry| {
            let name = entry.cannot("list", from)?.file_name();
            copy(&from.join(&name), &to.join(name))
        });
    }
    fs::remove(to)?;
    if kind.is_symlink() {
        let target = std::fs::read_link(from).cannot("read", from)?;
        return std::os::unix::fs::symlink(target, to).cannot("write", to);
    }
    if kind.is_file() { std::fs::copy(from, to).map(drop).cannot("copy", from) } else { Ok(()) }
}
