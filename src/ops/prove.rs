//! `saga prove`: the verdict on any branch or working copy, with or without a plan.

use std::path::Path;

use super::Context;
use crate::branch::Candidate;
use crate::error::{Code, Error, IoContext, Result};
use crate::gate::Gate;
use crate::git::{Checkout, Repo, short};
use crate::plan::{globs, layout};
use crate::proof::by_hand::Replica;
use crate::proof::{Judgement, Lab, Probe, is_work, litter};
use crate::sandbox::Sandbox;
use crate::schema::ProofVerdict::{Amended, Held, Proven, Refused, Unverified};
use crate::schema::{self, Config, Failure, GateProof, Proof, ProofMode, ProveReply, ProveRequest};
use crate::sys::{Voice, signal};
use crate::toolchain::propose;

const USUAL_BASES: [&str; 5] = ["origin/HEAD", "main", "master", "origin/main", "origin/master"];

pub fn prove(context: &Context, request: ProveRequest) -> Result<ProveReply> {
    context.require_commands("prove a change, which runs its gates")?;
    let project = &context.project;
    let repo = project.repo()?;
    Repo::require_supported_git()?;
    let checkout = project.checkout_here().unwrap_or(repo.main.clone());
    let base = fork_point(repo, &checkout, request.base.or(project.config()?.base))?;
    let work = Candidate::of(repo, checkout.clone(), base.clone())?;

    let mut config = Config { proof: Some(ProofMode::Full), ..settings(context, &base)? };
    let mut worktree = config.worktree();
    worktree.setup = request.setup.or(worktree.setup);
    let place = context.caller.place();
    let place = place.canonicalize().cannot("enter", place)?;
    let mut within = Path::new("");
    if !request.verify.is_empty() {
        config.verify = request.verify;
        within = place.strip_prefix(&checkout.dir).unwrap_or(within);
    } else if config.gates().next().is_none()
        && let Some(proposal) = propose(&checkout.dir)?
    {
        // What is installed in the checkout is lent, which is quicker than any set-up.
        let is_installed =
            ["node_modules", ".venv"].iter().any(|name| checkout.dir.join(name).exists());
        worktree.setup = worktree.setup.or(proposal.setup.filter(|_| !is_installed));
        config.verify = vec![proposal.gate];
    }
    config.worktree = Some(worktree);

    let objection = match work.changes.iter().any(|change| is_work(&change.path)) {
        true => litter::find(repo, &config, &work.changes, None)?,
        false => {
            let summary = format!("no file has changed since {}", short(&base));
            Some(Failure::of(None, summary, "`--base` names the commit that the work began from."))
        }
    };
    let mut gates = Vec::from_iter(objection.map(|failure| shown(None, Err(failure))));
    if gates.is_empty() {
        signal::catch_interrupts()?;
        let (lab, amends) = (&Lab::new(repo, checkout.clone(), None), globs(&request.amends)?);
        let gate = Gate {
            state: &project.state,
            config: &config,
            voice: Voice::new("prove", context.reporter),
            task: None,
            reads_roll: true,
            top: checkout.dir.clone(),
            within,
            users: &checkout.dir,
            env: vec![("SAGA_PROJECT_DIR", project.root.clone().into())],
            sandbox: Sandbox::wanted(&config, None),
            cancel: &context.caller.cancel,
            standby: Default::default(),
        };
        for command in config.gates() {
            let probe = &Probe { lab, gate: gate.clone(), command };
            let replica = Replica::of(probe, &checkout, &base, &work.tree)?;
            let mut gate = shown(
                Some(command),
                replica.judge(probe, &|change| amends.is_match(&change.path))?,
            );
            if !gate.proof.amended.is_empty() {
                gate.details = Some(repo.patch(&base, &work.tree, &gate.proof.amended)?);
            }
            gates.push(gate);
        }
    }
    if gates.is_empty() {
        gates.push(shown(
            None,
            Ok(Proof::new(Unverified, "there is no gate; name one with `--verify`")),
        ));
    }
    // One gate that speaks against the work is enough, and so is one that speaks for it.
    let has = |verdict: &_| gates.iter().any(|gate| gate.proof.verdict == *verdict);
    let verdict = [Refused, Amended, Proven, Held].into_iter().find(has).unwrap_or(Unverified);
    Ok(ProveReply { verdict, base, gates })
}

fn shown(command: Option<&str>, judgement: Judgement) -> GateProof {
    let (proof, details) = match judgement {
        Ok(proof) => (proof, None),
        Err(Failure { summary, output, .. }) => (Proof::new(Refused, summary), Some(output)),
    };
    GateProof { command: command.map(str::to_owned), proof, details }
}

/// Those of the base, since the work could have changed them to suit itself.
fn settings(context: &Context, base: &str) -> Result<Config> {
    let Some(bytes) = context.project.repo()?.read_file(base, layout::CONFIG)? else {
        return context.project.config();
    };
    let in_base = |error: Error| error.in_file(format!("{}:{}", short(base), layout::CONFIG));
    Ok(schema::load(&bytes).map_err(in_base)?.value)
}

fn fork_point(repo: &Repo, checkout: &Checkout, named: Option<String>) -> Result<String> {
    let no_base = |message: String, hint: &str| Error::new(Code::NoBase, message).help(hint);
    let head = checkout.head()?.ok_or_else(|| {
        no_base("there is no commit yet".into(), "commit what the work starts from")
    })?;
    // `HEAD` must be this checkout's own.
    let commit = |name: &str| {
        let name = format!("{name}^{{commit}}");
        checkout.git(["rev-parse", "-q", "--verify", "--end-of-options", &name]).text_or_none()
    };
    let base = match &named {
        Some(name) => commit(name)?.ok_or_else(|| {
            no_base(format!("`{name}` is no commit"), "fetch it first; a shallow clone may lack it")
        })?,
        None => {
            let mut found = Vec::new();
            for name in USUAL_BASES {
                found.extend(
                    commit(name)?.map(|base| repo.merge_base(&base, &head)).transpose()?.flatten(),
                );
            }
            // Of a local branch and its upstream, the one that the work has more of.
            let mut nearest = found.first().cloned().unwrap_or(head.clone());
            for other in found {
                if (other != head || checkout.dirt()?.iter().any(|d| is_work(&d.path)))
                    && repo.is_ancestor(&nearest, &other)?
                {
                    nearest = other;
                }
            }
            nearest
        }
    };
    repo.merge_base(&base, &head)?.ok_or_else(|| {
        let message =
            format!("the working copy shares no history with `{}`", named.unwrap_or(base));
        no_base(message, "in a shallow clone, run `git fetch --unshallow` first")
    })
}
