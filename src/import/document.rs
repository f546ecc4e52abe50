//! Another tool's Markdown document as an artifact.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::json;

use super::draft::{Draft, id_from};
use super::fields::Header;
use super::folder::split_path;
use super::markdown::{paragraphs, split_title};
use super::{File, FileKind};
use crate::artifact::{self, Artifact};
use crate::error::Result;
use crate::schema::{self, ArtifactStatus, ArtifactType};
use crate::sys;

pub const NOT_MARKDOWN: &str = "not Markdown, such as settings or an index";

impl Draft {
    /// `file` is the document's path in the folder of `tool`. Returns the artifact's path.
    pub fn add_document(
        &mut self,
        tool: &str,
        file: &str,
        kind: ArtifactType,
        text: &str,
    ) -> Result<String> {
        // A document may well begin with a rule.
        let (old, body) = Header::of(text).unwrap_or((Header::default(), text));
        let value = |key| old.text(key).ok().flatten();
        let stem = file.strip_suffix(".md").unwrap_or(file);
        let id = self.taken.unique(&format!("{tool}-{}", id_from(stem)));
        let dates =
            ["created", "date", "started", "completed", "verified", "updated", "last_updated"];
        let time = dates.into_iter().find_map(|key| time(&value(key)?));
        let time = time.unwrap_or_else(sys::now).strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let status = value("status").and_then(|word| word.replace('_', "-").parse().ok());
        let header = schema::from_value(json!({
            "id": id,
            "type": kind,
            "stage": kind.stage(),
            "created": time,
            "updated": time,
            "version": "1.0.0",
            "status": status.filter(|s| *s != ArtifactStatus::Approved).unwrap_or(ArtifactStatus::Completed),
            "tags": [tool],
        }))?;
        let (title, body) = split_title(body);
        let title = title.map(str::to_owned).or(value("title"));
        let heading = format!("# {}", title.as_deref().unwrap_or(split_path(stem).1));
        let origin = format!("Imported from {tool}: `{file}`");
        let body = paragraphs([&*heading, &body, &origin, &old.as_markdown()]);
        let text = Artifact::compose(&header, &artifact::body_with_title("", &body))?;
        let path = format!("{}/{id}.md", kind.folder());
        self.source.files.push(File { kind: FileKind::Artifact, path: path.clone(), text });
        Ok(path)
    }
}

fn time(text: &str) -> Option<Timestamp> {
    let midnight = || TimeZone::UTC.to_timestamp(text.get(..10)?.parse::<Date>().ok()?.into()).ok();
    text.parse().ok().or_else(midnight).filter(|time| *time >= Timestamp::UNIX_EPOCH)
}

/// The type of the first rule with a word that is in the path.
pub fn type_by_name(file: &str, rules: &[(&[&str], ArtifactType)]) -> ArtifactType {
    let file = file.to_lowercase();
    let fits = |text: &str| {
        rules
            .iter()
            .find(|(words, _)| words.iter().any(|word| text.contains(word)))
            .map(|rule| rule.1)
    };
    // The top folder says most; below it, folders are named after features.
    let top = file.split_once('/').and_then(|(top, _)| fits(&format!("{top}/")));
    top.or_else(|| fits(split_path(&file).1)).unwrap_or(ArtifactType::Context)
}
