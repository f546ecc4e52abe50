//! `saga init`.

use std::path::Path;

use super::{Context, editor, setup};
use crate::error::Result;
use crate::plan::layout;
use crate::schema::{Config, InitReply, InitRequest};

/// A file at the top of a project, and the test command that it suggests.
const GATES: &[(&str, &str)] = &[
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("pnpm-lock.yaml", "pnpm test"),
    ("yarn.lock", "yarn test"),
    ("package.json", "npm test"),
    ("pyproject.toml", "pytest"),
    ("setup.py", "pytest"),
    ("pom.xml", "mvn test"),
    ("gradlew", "./gradlew test"),
    ("mix.exs", "mix test"),
    ("Makefile", "make test"),
];

pub fn init(context: &Context, request: InitRequest) -> Result<InitReply> {
    let project = &context.project;
    let created = !project.root.join(layout::SAGA).is_dir();
    let mut edit = project.edit()?;
    let mut config = project.config()?;
    if !request.verify.is_empty() {
        if !created {
            context.require_person("change the project's gates")?;
        }
        config = Config { verify: request.verify, ..config };
        edit.put_settings(&config)?;
    } else if created {
        // git keeps no empty folder, and a clone must know that this is a project.
        edit.put_settings(&Config {
            format_version: Some(std::num::NonZeroU64::MIN),
            ..config.clone()
        })?;
    }
    if request.editor {
        editor::install(&mut edit)?;
    }
    let mut notes = Vec::new();
    if request.claude {
        context.require_person("change Claude Code's settings")?;
        if request.undo {
            setup::uninstall(context, &mut edit)?
        } else {
            notes = setup::install(context, &mut edit)?
        }
    }
    let mut changed = edit.commit()?;
    changed.retain(|file| !file.starts_with(layout::SAGA));
    if request.undo {
        setup::remove_empty_folders(context, &changed);
    }
    Ok(InitReply {
        root: project.root.to_string_lossy().into_owned(),
        created,
        git: project.repo_if_any().is_some(),
        suggested_gate: suggest_gate(&project.root).filter(|_| config.verify.is_empty()),
        verify: config.verify,
        changed,
        notes,
    })
}

fn suggest_gate(root: &Path) -> Option<String> {
    GATES.iter().find(|(file, _)| root.join(file).exists()).map(|(_, gate)| (*gate).to_owned())
}
