//! `saga mcp`.

use std::io;

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::{App, output};
use crate::error::Result;
use crate::mcp::{self, Caller, Server};

#[derive(Args)]
pub struct Command {
    /// Offer these tools too, separated by commas
    #[arg(long, value_name = "SETS", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(mcp::toolset_names()))]
    toolsets: Vec<String>,
}

impl Command {
    pub fn run(self, app: &App) -> Result<u8> {
        let caller = Caller::new(".".into(), app.name.clone());
        if app.name.as_ref().is_some_and(|name| *name != caller.name) {
            output::warn(&format!("an MCP client is an agent, and acts as `{}`\n", caller.name));
        }
        let server = Server::new(caller, &self.toolsets);
        mcp::serve(server, io::BufReader::new(io::stdin()), io::stdout()).map(|()| 0)
    }
}
