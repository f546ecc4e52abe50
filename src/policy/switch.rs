//! The phrases by which a person switches between discussion and implementation.

use super::{DISCUSSION, IMPLEMENTATION, Policy};

/// The mode that a person's prompt asks for, if any. Discussion outranks implementation.
pub fn asked_for(policy: &Policy, current: Option<&str>, prompt: &str) -> Option<&'static str> {
    // A built-in phrase must not surprise somebody who uses no modes.
    let applies = current
        .map_or(policy.phrases.is_some(), |mode| [DISCUSSION, IMPLEMENTATION].contains(&mode));
    // Claude Code submits its own notifications, which quote agents, as prompts in tags.
    if !applies || prompt.trim_start().starts_with('<') {
        return None;
    }
    let own = policy.phrases.clone().unwrap_or_default();
    let discussion = match &own.discussion[..] {
        [] => says(prompt, "back to discussion"),
        phrases => phrases.iter().any(|phrase| says(prompt, phrase)),
    };
    let implementation = match &own.implementation[..] {
        // "Make it so that the list is sorted" describes a wish, and agrees to nothing.
        [] => prompt.split(['.', ',', ';', ':', '!', '?', '\n']).any(|clause| {
            let ends_with = |phrase| words(clause).ends_with(&words(phrase));
            says(clause, "make it so")
                && (ends_with("make it so") || ends_with("make it so please"))
        }),
        phrases => phrases.iter().any(|phrase| says(prompt, phrase)),
    };
    discussion.then_some(DISCUSSION).or(implementation.then_some(IMPLEMENTATION))
}

/// Whether the text has the phrase as whole words, and nowhere just after a "not".
fn says(text: &str, phrase: &str) -> bool {
    let (text, phrase) = (words(text), words(phrase));
    let is_denied = ["not", "don t", "dont", "never"]
        .iter()
        .any(|denial| text.contains(&format!(" {denial}{phrase}")));
    !phrase.trim().is_empty() && text.contains(&phrase) && !is_denied
}

/// In lower case, with one space around each.
fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
}
