//! `saga mcp`, through a small client of its own and through real ones.

mod client;
mod protocol;
mod real_clients;
mod resources;
mod size;
mod tools;
mod toolsets;
