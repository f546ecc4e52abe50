//! Which variables a read-only command may set.

use super::word::listed;

/// Programs take their settings from names in capitals, too many to list, so those are denied
/// unless they are here.
const HARMLESS: &str = "LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME TZ \
    NO_COLOR CLICOLOR COLUMNS LINES GIT_OPTIONAL_LOCKS REPLY \
    BASE BRANCH COUNT DIR FILE FILES NAME PATTERN REPO ROOT SRC";

/// zsh ties these to the search paths.
const SPECIAL: &str = "path cdpath fpath module_path";

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// `value` is given if it is literal.
pub fn check(name: &str, value: Option<&str>) -> Result<(), String> {
    let private = name.len() == 1 || !name.contains(|c: char| c.is_ascii_uppercase());
    let private = private && is_name(name) && !listed(SPECIAL, name) && !name.ends_with("_proxy");
    let no_pager = listed("PAGER GIT_PAGER", name) && matches!(value, Some("" | "cat"));
    // `$?` is taken for one word, which it is unless digits separate fields.
    let separators =
        name == "IFS" && value.is_some_and(|value| !value.contains(|c: char| c.is_ascii_digit()));
    if private || separators || no_pager || listed(HARMLESS, name) {
        return Ok(());
    }
    Err(format!(
        "setting `{name}` can change what a program runs or writes; leave it unset, or use another, lower-case name"
    ))
}
