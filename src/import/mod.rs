//! Reads plans in other forms into epics, stories and tasks. Nothing here writes.

pub mod markdown;
mod saga_markdown;
mod saga_project;

use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result};
use crate::schema::{self, Epic, PlanDocument, PlanStory, yaml};
use crate::sys::fs::{self, MIB};

/// The most that one import may read.
pub const LIMIT: u64 = 256 * MIB;

/// What a source holds.
#[derive(Default)]
pub struct Source {
    pub format: &'static str,
    pub epics: Vec<Epic>,
    pub stories: Vec<PlanStory>,
    /// What was left out or changed on the way.
    pub notes: Vec<String>,
}

pub fn read_path(path: &Path) -> Result<Source> {
    let real = path.canonicalize().cannot("read", path)?;
    if real.is_dir() {
        return saga_project::read(&mut Folder::new(real));
    }
    let named = |error: Error| error.in_file(path.to_string_lossy());
    let bytes = fs::read(&real, LIMIT).map_err(named)?.unwrap_or_default();
    let text = schema::decode(&bytes).map_err(named)?;
    if real.ends_with("story.md") {
        let mut folder = Folder::new(real.parent().unwrap_or(&real).to_owned());
        let story = saga_markdown::story_in(&mut folder, "")?;
        return Ok(Source { format: "saga-markdown", stories: vec![story], ..Source::default() });
    }
    read_text(&text).map_err(named)
}

pub fn read_text(text: &str) -> Result<Source> {
    if yaml::front_matter(text)?.is_some() {
        let stories = vec![saga_markdown::story(text, None)?];
        return Ok(Source { format: "saga-markdown", stories, ..Source::default() });
    }
    if !text.trim_start().starts_with(['{', '[']) {
        return Err(Error::new("unknown-format", "this is no plan that saga can read")
            .help("give plan JSON, a Markdown story with front matter, or a project's folder"));
    }
    let PlanDocument { story, tasks, journal, epic, mut epics, mut stories, .. } =
        schema::load(text.as_bytes())?.value;
    match story {
        Some(story) => stories.insert(0, PlanStory { story, tasks, journal }),
        None if tasks.is_empty() && journal.is_none() => {}
        None => return Err(Error::new("invalid", "the plan has tasks but no `story`")),
    }
    epics.extend(epic);
    if epics.is_empty() && stories.is_empty() {
        return Err(Error::new("invalid", "the plan holds no epic and no story")
            .help("`saga export` shows the form"));
    }
    Ok(Source { format: "saga-plan", epics, stories, notes: Vec::new() })
}

/// A source folder, read within the limit and without following a link out of it.
struct Folder {
    root: PathBuf,
    left: u64,
}

impl Folder {
    fn new(root: PathBuf) -> Self {
        Self { root, left: LIMIT }
    }

    fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    fn names(&self, dir: &str) -> Result<Vec<String>> {
        let dir = self.root.join(dir);
        let entries = if dir.is_dir() { fs::list(&dir)? } else { Vec::new() };
        Ok(entries.into_iter().map(|(name, _)| name).collect())
    }

    /// Parses a file's text, which has Unix line endings. Errors name the file.
    fn parse<T>(&mut self, file: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let path = self.root.join(file);
        let name = path.to_string_lossy().into_owned();
        let read = move || {
            let Some(real) = fs::if_exists(path.canonicalize()).cannot("read", &path)? else {
                return Ok(None);
            };
            if !real.starts_with(&self.root) {
                return Err(Error::new(
                    "outside-project",
                    "a link leads out of the imported folder",
                ));
            }
            let bytes = fs::read(&real, LIMIT)?.unwrap_or_default();
            self.left = self.left.checked_sub(bytes.len() as u64).ok_or(fs::too_large(LIMIT))?;
            parse(&schema::decode(&bytes)?.replace("\r\n", "\n")).map(Some)
        };
        read().map_err(|error| error.in_file(name))
    }

    fn text(&mut self, file: &str) -> Result<Option<String>> {
        self.parse(file, |text| Ok(text.to_owned()))
    }
}

/// A name as a story's or an epic's id.
fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase()
}
