//! The HTTP server: the dashboard's page, the operations as an API, and MCP.

mod access;
mod api;
mod assets;
mod changes;
mod markdown;
mod operations;
mod request;
mod response;
mod routes;
mod server;
mod warnings;

pub use server::Server;
