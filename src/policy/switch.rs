//! The phrases by which a person switches between discussion and implementation.

use super::{DISCUSSION, IMPLEMENTATION, Policy};

/// The mode that a person's prompt asks for, if it asks for one and for no other.
pub fn asked_for(policy: &Policy, current: Option<&str>, prompt: &str) -> Option<&'static str> {
    // A built-in phrase must not surprise somebody who uses no modes.
    let applies = current
        .map_or(policy.phrases.is_some(), |mode| [DISCUSSION, IMPLEMENTATION].contains(&mode));
    // Claude Code submits its own notifications, which quote agents, as prompts in tags.
    if !applies || prompt.trim_start().starts_with('<') {
        return None;
    }
    let words = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
    };
    let (said, own) = (words(prompt), policy.phrases.clone().unwrap_or_default());
    let says = |phrases: &[String], default: &str| match phrases {
        [] => said.contains(&words(default)),
        phrases => phrases
            .iter()
            .map(|phrase| words(phrase))
            .any(|p| !p.trim().is_empty() && said.contains(&p)),
    };
    match (says(&own.discussion, "back to discussion"), says(&own.implementation, "make it so")) {
        (true, _) => Some(DISCUSSION),
        (false, true) => Some(IMPLEMENTATION),
        (false, false) => None,
    }
}
