//! `saga schema`.

use clap::Subcommand;

use super::output::{self, Render};
use super::text::{Tone, count, paint, table};
use super::{App, choice};
use crate::error::Result;
use crate::ops::schema;
use crate::schema::{
    SchemaDiffReply, SchemaDiffRequest, SchemaExportReply, SchemaExportRequest, SchemaKind,
    SchemaListReply, SchemaListRequest, SchemaShowReply, SchemaShowRequest, SchemaValidateReply,
    SchemaValidateRequest,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// The schemas' names
    List {
        /// Only those of this kind
        #[arg(long, value_parser = choice::<SchemaKind>())]
        kind: Option<SchemaKind>,
    },
    /// Print one schema, with all that it refers to
    Show {
        /// A name from the list, such as Task or tool-policy
        name: String,
    },
    /// Write the schema files into a folder
    Export {
        /// It is made if need be
        #[arg(value_name = "DIR")]
        folder: String,
    },
    /// Check files against a schema, strictly
    Validate {
        /// A name from the list, such as Task or tool-policy
        name: String,
        /// JSON, YAML, Markdown with front matter, or - for JSON on standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<String>,
    },
    /// Compare two folders of schemas, and fail if a change breaks a file or a program
    Diff {
        /// The released schemas
        #[arg(value_name = "OLD_DIR")]
        old: String,
        /// The changed ones
        #[arg(value_name = "NEW_DIR")]
        new: String,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<u8> {
        let output = &app.output;
        match self {
            Self::List { kind } => output.reply(&schema::list(SchemaListRequest { kind })?),
            Self::Show { name } => output.reply(&schema::show(SchemaShowRequest { name })?),
            Self::Export { folder } => {
                output.reply(&schema::export(SchemaExportRequest { dir: folder })?)
            }
            Self::Validate { name, files } => {
                output.reply(&schema::validate(SchemaValidateRequest { name, files })?)
            }
            Self::Diff { old, new } => output.reply(&schema::diff(SchemaDiffRequest { old, new })?),
        }
    }
}

impl Render for SchemaListReply {
    fn render(&self) -> String {
        let rows = self.schemas.iter();
        table("", rows.map(|one| vec![one.name.clone(), one.kind.to_string(), one.file.clone()]))
    }
}

impl Render for SchemaShowReply {
    fn render(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

impl Render for SchemaExportReply {
    fn render(&self) -> String {
        format!("wrote {} to {}\n", count(self.files.len() as u64, "schema file"), self.dir)
    }
}

impl Render for SchemaValidateReply {
    fn render(&self) -> String {
        let problems: String =
            self.problems.iter().map(|one| output::problem(one) + "\n").collect();
        let verdict =
            if self.valid { paint(Tone::Good, "valid") } else { paint(Tone::Bad, "invalid") };
        format!("{problems}{verdict} as {}\n", self.name)
    }

    fn exit_code(&self) -> u8 {
        (!self.valid).into()
    }
}

impl Render for SchemaDiffReply {
    fn render(&self) -> String {
        let rows = self.changes.iter().map(|change| {
            let verdict = match change.breaking {
                true => paint(Tone::Bad, "breaking"),
                false => paint(Tone::Good, "compatible"),
            };
            let field = change.field.as_ref().map(|field| format!(".{field}")).unwrap_or_default();
            vec![verdict, format!("{}{field}: {}", change.definition, change.message)]
        });
        let breaking = self.changes.iter().filter(|change| change.breaking).count();
        let total = count(self.changes.len() as u64, "change");
        format!("{}{total}, {breaking} breaking\n", table("", rows))
    }

    fn exit_code(&self) -> u8 {
        (!self.compatible).into()
    }
}
