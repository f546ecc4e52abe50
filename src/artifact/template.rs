//! What a new artifact starts from: its type, its file's name and an outline.

use crate::schema::{ArtifactTemplate, ArtifactType};

pub struct Template {
    pub kind: ArtifactType,
    /// The start of its files' paths, below the type's folder.
    prefix: &'static str,
    sections: &'static [&'static str],
}

impl Template {
    pub fn named(name: ArtifactTemplate) -> Self {
        use {ArtifactTemplate as Name, ArtifactType as Type};
        let (kind, prefix, sections): (_, _, &[_]) = match name {
            Name::Project => {
                (Type::Discovery, "project", &["Purpose", "Users", "Constraints", "Out of scope"])
            }
            Name::Interview => {
                (Type::Discovery, "interviews/interview", &["Questions and answers", "Still open"])
            }
            Name::Requirements => (
                Type::Discovery,
                "requirements/requirements",
                &["Goal", "Requirements", "Acceptance criteria", "Out of scope"],
            ),
            Name::Analysis => (
                Type::Context,
                "codebase-analysis/analysis",
                &["Structure", "Conventions", "Building and testing", "Risks"],
            ),
            Name::Pattern => (Type::Context, "patterns/pattern", &["When to use it", "Examples"]),
            Name::Research => {
                (Type::Research, "research", &["Question", "Findings", "Recommendation", "Sources"])
            }
            Name::Architecture => (
                Type::Design,
                "architecture/architecture",
                &["Overview", "Components", "Interfaces", "Trade-offs"],
            ),
            Name::DecisionRecord => (
                Type::Design,
                "decisions/adr",
                &["Context", "Decision", "Alternatives", "Consequences"],
            ),
            Name::Roadmap => (Type::Plan, "plans/roadmap", &["Milestones", "Dependencies"]),
            Name::Plan => (Type::Plan, "plans/plan", &["Objective", "Stories", "Gates", "Risks"]),
            Name::Task => (Type::Task, "tasks/task", &["What to do", "Done when"]),
            Name::ExecutionLog => {
                (Type::Execution, "execution-log", &["What was done", "Deviations", "What is left"])
            }
            Name::Verification => (
                Type::Verification,
                "verification",
                &["Requirements checked", "Evidence", "Findings", "Verdict"],
            ),
        };
        Self { kind, prefix, sections }
    }

    /// The usual template of a type.
    pub fn of(kind: ArtifactType) -> Self {
        Self::named(match kind {
            ArtifactType::Discovery => ArtifactTemplate::Requirements,
            ArtifactType::Context => ArtifactTemplate::Analysis,
            ArtifactType::Research => ArtifactTemplate::Research,
            ArtifactType::Design => ArtifactTemplate::Architecture,
            ArtifactType::Plan => ArtifactTemplate::Plan,
            ArtifactType::Task => ArtifactTemplate::Task,
            ArtifactType::Execution => ArtifactTemplate::ExecutionLog,
            ArtifactType::Verification => ArtifactTemplate::Verification,
        })
    }

    pub fn outline(&self) -> String {
        self.sections.iter().map(|name| format!("## {name}\n")).collect::<Vec<_>>().join("\n")
    }

    /// The first file for this title that is not taken.
    pub fn file(&self, title: &str, is_taken: impl Fn(&str) -> bool) -> String {
        // At four bytes each, this many characters still fit a file's name.
        let title: String = title.to_lowercase().chars().take(50).collect();
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let start = format!("{}/{}", self.kind.folder(), self.prefix);
        let stem = words.fold(start, |stem, word| format!("{stem}-{word}"));
        let (mut file, mut number) = (format!("{stem}.md"), 1);
        while is_taken(&file) {
            number += 1;
            file = format!("{stem}-{number}.md");
        }
        file
    }
}
