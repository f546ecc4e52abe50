//! Mail, checkpoints and the briefing.

mod briefing;
mod checkpoints;
mod claude;
mod mail;
