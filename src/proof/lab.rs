//! Runs a gate on any tree, in a clean checkout.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;

use super::clean_checkout::CleanCheckout;
use super::kept_runs::{KeptRuns, Place};
use crate::error::Result;
use crate::gate::Gate;
use crate::gate::setup::Setup;
use crate::git::{Checkout, Repo};
use crate::plan::layout;
use crate::sandbox::packages;
use crate::schema::{Config, GateRun};
use crate::sys::Progress;
use crate::toolchain::dependencies::{self, NODE_MODULES, has_installs};
use crate::toolchain::propose;

pub struct Lab<'a> {
    pub repo: &'a Repo,
    /// The user's checkout, which lends what git ignores.
    source: Checkout,
    /// The story's worktree, if an agent has worked in one.
    worktree: Option<PathBuf>,
    clean: OnceCell<CleanCheckout>,
    /// The tree that it has been set up for.
    ready_for: RefCell<String>,
}

/// One gate in a lab. A tree may also be given as a commit.
pub struct Probe<'a> {
    pub lab: &'a Lab<'a>,
    pub gate: Gate<'a>,
    pub command: &'a str,
}

impl<'a> Lab<'a> {
    pub fn new(repo: &'a Repo, source: Checkout, worktree: Option<PathBuf>) -> Self {
        Self { repo, source, worktree, clean: OnceCell::new(), ready_for: RefCell::default() }
    }

    fn checkout(&self, gate: &Gate) -> Result<&Checkout> {
        if let Some(clean) = self.clean.get() {
            return Ok(&clean.checkout);
        }
        let clean = CleanCheckout::take(self.repo, gate.state, gate.cancel)?;
        clean.checkout.retry_submodules()?;
        let sparse = gate.config.worktree().sparse;
        if !sparse.is_empty() {
            clean.checkout.limit_to(sparse.iter().map(String::as_str).chain([layout::SAGA]))?;
        } else if clean.checkout.is_limited()? {
            clean.checkout.lift_limit()?;
        }
        Ok(&self.clean.get_or_init(|| clean).checkout)
    }

    fn load(&self, gate: &Gate, checkout: &Checkout, tree: &str) -> Result<()> {
        let commit = match self.repo.resolve(&format!("{tree}^{{commit}}"))? {
            Some(commit) => commit,
            // With the history behind it, a build can still tell the version from the tags.
            None => {
                let head = self.repo.resolve("HEAD")?;
                self.repo.private_commit(tree, &Vec::from_iter(head.as_deref()), "To be gated")?
            }
        };
        let mut complaints = self.repo.load_unlisted(checkout, &commit)?.into_iter();
        complaints.try_for_each(|text| gate.voice.say(Progress::Warning(text)))
    }

    /// Runs a command on `tree`, with the set-up of `basis`. A set-up that fails is the error.
    fn run(&self, probe: &Probe, tree: &str, basis: &str) -> Result<Result<GateRun, GateRun>> {
        let checkout = self.checkout(&probe.gate)?;
        let mut settings = probe.gate.config.worktree();
        // The agent has installed packages, and nobody has said how.
        if settings.setup.is_none() && self.has_own_packages()? {
            let proposal = self.worktree.as_deref().map(propose).transpose()?.flatten();
            settings.setup = proposal.and_then(|proposal| proposal.setup);
        }
        let config = &Config { worktree: Some(settings.clone()), ..probe.gate.config.clone() };
        let gate = Gate { top: checkout.dir.clone(), config, ..probe.gate.clone() };
        let needs_setup = settings.setup.is_some() || !settings.copy.is_empty();
        let is_due = needs_setup && *self.ready_for.borrow() != basis;
        if is_due {
            self.load(&gate, checkout, basis)?;
            if settings.setup.is_some() {
                dependencies::give_back(checkout)?;
            }
            let setup = Setup {
                checkout,
                source: &self.source,
                settings: &settings,
                name: "clean checkout",
            };
            if let Some(failed) = setup.ensure(&gate)? {
                return Ok(Err(failed));
            }
            self.ready_for.replace(basis.to_owned());
        }
        if !is_due || tree != basis {
            self.load(&gate, checkout, tree)?;
        }
        match (&settings.setup, &gate.sandbox) {
            (Some(_), _) => {}
            (None, None) => dependencies::lend(&self.source, checkout, probe.command)?,
            // The sandbox lends them itself.
            (None, Some(_)) => {
                dependencies::give_back(checkout).and(packages::forget_changes(checkout))?;
            }
        }
        gate.run(probe.command).map(Ok)
    }

    pub fn has_own_packages(&self) -> Result<bool> {
        let Some(dir) = &self.worktree else { return Ok(false) };
        let worktree = dir.ancestors().find_map(Checkout::at);
        Ok([NODE_MODULES, ".venv"].iter().any(|name| has_installs(&dir.join(name)))
            || worktree.map_or(Ok(false), |worktree| packages::has_added(&worktree))?)
    }
}

impl Probe<'_> {
    fn kept(&self, tree: &str) -> Result<KeptRuns> {
        KeptRuns::of(self.lab.repo, &self.gate, self.command, tree)
    }

    /// A run on a tree that was made already, anywhere.
    pub fn known(&self, tree: &str) -> Result<Option<GateRun>> {
        self.kept(tree)?.any()
    }

    /// Keeps a run that was made in a story's worktree.
    pub fn remember(&self, tree: &str, run: &GateRun) -> Result<()> {
        self.kept(tree)?.put(Place::Worktree, run)
    }

    /// How the gate stood before some work. Failing is what it is expected to do.
    pub fn before(&self, tree: &str) -> Result<GateRun> {
        self.known(tree)?.map_or_else(|| self.run(tree, tree, 1), Ok)
    }

    /// A run that is expected to fail, on a tree that was made from `basis`.
    pub fn expecting_failure(&self, tree: &str, basis: &str) -> Result<GateRun> {
        self.kept(tree)?.get(Place::Clean)?.map_or_else(|| self.run(tree, basis, 1), Ok)
    }

    /// A run that is expected to pass, on a tree that was made from `basis`.
    pub fn expecting_success(&self, tree: &str, basis: &str) -> Result<GateRun> {
        let passed = self.kept(tree)?.get(Place::Clean)?.filter(GateRun::passed);
        passed.map_or_else(|| self.run(tree, basis, 2), Ok)
    }

    pub fn clean(&self, tree: &str) -> Result<GateRun> {
        self.expecting_success(tree, tree)
    }

    /// Like `clean`, where the machine may have changed since a run that is known.
    pub fn anew(&self, tree: &str) -> Result<GateRun> {
        self.run(tree, tree, 2)
    }

    fn run(&self, tree: &str, basis: &str, tries: u8) -> Result<GateRun> {
        let mut run = match self.lab.run(self, tree, basis)? {
            Ok(run) => run,
            Err(setup) => return Ok(setup),
        };
        if tries > 1 && run.deserves_another() {
            run = self.lab.run(self, tree, basis)?.unwrap_or_else(|setup| setup).after(&run);
        }
        self.kept(tree)?.put(Place::Clean, &run).map(|()| run)
    }
}
