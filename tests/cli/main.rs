//! The `saga` command, run as a user runs it, on scratch repositories.

mod model;
mod support;

mod demo;

mod planning;

mod delegation;

mod people;

mod roles;

mod fleet;
mod knowledge;

mod pipeline;

mod mcp;

mod importing;
