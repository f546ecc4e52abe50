//! Artifacts, and search.

mod artifacts;
