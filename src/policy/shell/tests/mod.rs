//! The tables of allowed and denied commands, and what is tested with them.

mod properties;
mod running;
mod surveys;
mod verdicts;

fn table(text: &str) -> Vec<String> {
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| line.replace('⏎', "\n"))
        .collect()
}

fn allowed() -> Vec<String> {
    table(include_str!("allowed.txt"))
}

fn denied() -> Vec<String> {
    table(include_str!("denied.txt"))
}

fn check(command: &str) -> Result<(), String> {
    super::check_read_only(command, &|args| args.first().is_none_or(|verb| verb != "mode"))
}
