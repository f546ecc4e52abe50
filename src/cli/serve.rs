//! `saga serve`.

use std::net::{IpAddr, Ipv4Addr};

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::App;
use super::output::{self, Render};
use super::text::{Tone, paint, table};
use crate::error::Result;
use crate::schema::ServeReply;
use crate::{mcp, web};

#[derive(Args)]
pub struct Command {
    /// The port; 0 for any free one [default: the first free one from 7242]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The IP address to listen on. Any but loopback needs the token for reading too
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// Offer MCP clients these tools too, separated by commas
    #[arg(long, value_name = "SETS", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(mcp::toolset_names()))]
    toolsets: Vec<String>,
}

impl Command {
    pub fn run(self, app: &App) -> Result<u8> {
        let context = app.context()?;
        let server = web::Server::bind(&context, self.host, self.port, self.toolsets)?;
        app.output.reply(&server.addresses())?;
        if !self.host.is_loopback() {
            warn("other machines can connect, and nothing is encrypted; prefer an SSH tunnel");
        }
        if context.is_agent() {
            warn("an agent has started this server, so it cannot do what only a person may");
        }
        server.run().map(|()| 0)
    }
}

fn warn(text: &str) {
    output::warn(&format!("{}: {text}\n", paint(Tone::Warn, "warning")));
}

impl Render for ServeReply {
    fn render(&self) -> String {
        let rows = [
            ["Dashboard".to_owned(), paint(Tone::Strong, &self.url)],
            ["MCP".to_owned(), format!("{} with the token {}", self.mcp_url, self.mcp_token)],
        ];
        table("", rows.map(Vec::from))
            + "The dashboard's token acts as you: give agents only the other. Ctrl-C stops it.\n"
    }
}
