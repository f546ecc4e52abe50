//! `saga mcp`, through a small client of its own and through real ones.

pub mod client;
mod knowledge;
mod prompts;
mod protocol;
mod real_clients;
mod resources;
mod size;
mod tools;
mod toolsets;
