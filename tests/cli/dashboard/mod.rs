//! `saga serve` and `saga graph`.

mod access;
mod api;
mod browser;
mod graph;
mod mcp;
mod server;
