//! Making a story's worktree ready for work.

use std::path::{Path, PathBuf};

use super::StoryBranch;
use crate::error::{Code, Error, Result};
use crate::gate::Gate;
use crate::gate::setup::{Setup, unrecorded_source};
use crate::git::Checkout;
use crate::plan::layout;
use crate::proof::Lab;
use crate::sandbox::Sandbox;
use crate::schema::{Config, GateRun, WorktreeSettings};
use crate::sys::{self, Progress, fs};
use crate::text::some_of;
use crate::toolchain::dependencies;

impl StoryBranch<'_> {
    /// Makes the worktree if it is not there, and sets it up if that is due.
    pub fn open_worktree(&self, config: &Config) -> Result<Checkout> {
        let worktree = self.checkout(&config.worktree())?;
        match self.set_up(&worktree, config)?.and_then(|run| run.failure(None)) {
            // An agent that has broken a lock file must get the chance to mend it.
            Some(failure)
                if self.record().map(|r| r.failure.is_none() && r.conflict.is_none())? =>
            {
                Err(Error::new(Code::SetupFailed, format!("the set-up command {}", failure.text()))
                    .help("mend `worktree.setup` in the settings"))
            }
            _ => Ok(worktree),
        }
    }

    /// `Some` is a run of the set-up command that failed.
    pub fn set_up(&self, checkout: &Checkout, config: &Config) -> Result<Option<GateRun>> {
        let (source, settings) = (&self.repo.main, &config.worktree());
        if settings.setup.is_none() && config.proves() && self.sandbox(config).is_none() {
            dependencies::link_workspace(source, checkout)?;
        }
        Setup { checkout, source, settings, name: "worktree" }.ensure(&self.gate(None, config))
    }

    /// The worktree, on its branch and in the middle of nothing. This runs no set-up command.
    pub fn checkout(&self, settings: &WorktreeSettings) -> Result<Checkout> {
        let worktree = match self.find_worktree() {
            Some(worktree) => worktree,
            None => self.make_worktree(settings)?,
        };
        let place = layout::worktree_dir(&self.story);
        if let Some(operation) = worktree.operation() {
            return Err(Error::not_yet(
                Code::InTheWay,
                format!("a {operation} is under way in {place}"),
            )
            .help("finish or abort it"));
        }
        if worktree.branch()? != Some(self.name()) {
            return Err(Error::not_yet(
                Code::InTheWay,
                format!("{place} is not on `{}`", self.name()),
            )
            .help(format!("run `git -C {place} switch {}`", self.name())));
        }
        self.bring_belongings_back()?;
        self.fill_submodules(&worktree).map(|()| worktree)
    }

    pub(super) fn fill_submodules(&self, worktree: &Checkout) -> Result<()> {
        let mut complaints = worktree.fill_submodules(&self.repo.main)?.into_iter();
        complaints.try_for_each(|text| self.say(Progress::Warning(text)))
    }

    fn make_worktree(&self, settings: &WorktreeSettings) -> Result<Checkout> {
        fs::make_ignored_dir(&self.project.resolve(layout::WORKTREES)?)?;
        if let Some(place) = self.repo.exclusive().and_then(|_turn| self.set_aside())? {
            self.say(Progress::Warning(format!(
                "the worktree was broken; its files are in {place}"
            )))?;
        }
        let prepare = |worktree: &Checkout| configure(worktree, settings);
        let worktree = match self.reuse_worktree(settings)? {
            Some(worktree) => worktree,
            None => self.repo.exclusive()?.add_worktree(&self.top(), &self.name(), prepare)?,
        };
        self.mark_sound(&worktree);
        Ok(worktree)
    }

    /// Frees the place and the branch of a broken worktree, and says where its files went.
    pub fn retire_broken_worktree(&self) -> Result<Option<String>> {
        let git = self.repo.exclusive()?;
        let place = self.set_aside()?;
        git.remove_worktree(&self.top()).map(|()| place)
    }

    /// Moves the files of a broken worktree out of the way, and says where to.
    fn set_aside(&self) -> Result<Option<String>> {
        let dir = self.top();
        if dir.symlink_metadata().is_err() || std::fs::remove_dir(&dir).is_ok() {
            return Ok(None);
        }
        let place = self.place_to_keep();
        let kept = self.project.resolve(&place)?;
        // It would lead git from the kept files to the index and the branch of the next worktree.
        let has_pointer = !dir.is_symlink() && dir.join(".git").is_file();
        fs::rename(&dir, &kept)?;
        if has_pointer {
            fs::remove(&kept.join(".git"))?;
        }
        Ok(Some(place))
    }

    fn place_to_keep(&self) -> String {
        format!("{}/{}-{}", layout::KEPT, self.story, sys::now().as_millisecond())
    }

    /// The source files that git ignores in the worktree, and that exist nowhere else.
    pub fn ignored_source(&self) -> Result<Vec<PathBuf>> {
        let Some(worktree) = self.find_worktree() else { return Ok(Vec::new()) };
        let content = |top: &Path, file: &Path| std::fs::read(top.join(file)).ok();
        let mut files = unrecorded_source(&worktree)?;
        files.retain(|file| content(&worktree.dir, file) != content(&self.project.root, file));
        Ok(files)
    }

    /// Before the worktree goes. Says where to.
    pub fn set_ignored_source_aside(&self) -> Result<Option<String>> {
        let (files, place) = (self.ignored_source()?, self.place_to_keep());
        if files.is_empty() {
            return Ok(None);
        }
        let kept = self.project.resolve(&place)?;
        let mut paths = files.iter().map(|file| self.repo.folder().for_git(file));
        paths.try_for_each(|path| fs::rename(&self.top().join(&path), &kept.join(path)))?;
        let names = some_of(files.iter().map(|file| file.to_string_lossy()), 3);
        self.say(Progress::Warning(format!("git ignores {names}; set aside in {place}")))?;
        Ok(Some(place))
    }

    /// Runs commands in the worktree.
    pub fn gate<'g>(&'g self, task: Option<&'g str>, config: &'g Config) -> Gate<'g> {
        Gate {
            state: &self.project.state,
            config,
            voice: self.voice.clone(),
            task,
            reads_roll: config.proves(),
            top: self.dir(),
            within: Path::new(""),
            users: &self.project.root,
            env: self.environment(),
            sandbox: self.sandbox(config),
            cancel: &self.cancel,
            standby: self.standby.clone(),
        }
    }

    pub fn sandbox(&self, config: &Config) -> Option<Sandbox> {
        let socket = self.worker().map(|worker| self.project.state.socket_path(worker));
        Sandbox::wanted(config, self.sandbox_flag).map(|sandbox| Sandbox { socket, ..sandbox })
    }

    /// Runs them on other trees.
    pub fn lab(&self) -> Lab<'_> {
        Lab::new(self.repo, self.repo.main.clone(), Some(self.dir()).filter(|dir| dir.exists()))
    }
}

/// Gives a worktree its sparse paths and its identity.
pub fn configure(worktree: &Checkout, settings: &WorktreeSettings) -> Result<()> {
    if !settings.sparse.is_empty() {
        worktree.limit_to(settings.sparse.iter().map(String::as_str).chain([layout::SAGA]))?;
    }
    settings.identity.as_ref().map_or(Ok(()), |identity| worktree.set_identity(identity))
}
