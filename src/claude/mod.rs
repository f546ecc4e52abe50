//! Claude Code's formats: its command line, its task list, its output and its hook events.
//!
//! They change from version to version, so they are read with lenient types.

pub mod hook;
pub mod launch;
pub mod native;
pub mod settings;
pub mod stream;
pub mod transcript;
