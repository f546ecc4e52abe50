//! Reads an awk program, to show that it neither writes a file nor runs a command.

use std::iter::Peekable;
use std::str::Chars;

use super::super::options::Options;
use super::super::word::{Word, listed};
use super::Verdict;

type Program<'a> = Peekable<Chars<'a>>;

pub fn check(args: &[Word]) -> Verdict {
    let options = Options::leading(args, "-F= -v=")?;
    let Some((program, files)) = options.operands.split_first() else { return Ok(()) };
    if let Some(file) = files.iter().find(|file| file.prefix.starts_with("/inet")) {
        return Err(format!("`{}` opens a network connection; name a file", file.text));
    }
    let text = program.literal().ok_or_else(|| program.unknown())?;
    only_prints(&mut text.chars().peekable()).ok_or_else(|| {
        "the program may write or run a command; leave out system, getline, `|` and any `>` after print, and escape `/` in brackets".into()
    })
}

/// What a `/` would start, which decides what counts as code after it.
#[derive(Clone, Copy, PartialEq)]
enum Slash {
    Pattern,
    Division,
    /// Awks disagree.
    Either,
}

fn only_prints(program: &mut Program) -> Option<()> {
    let mut slash = Slash::Pattern;
    let mut printing = false;
    let mut after_keyword = false;
    // For each open bracket, whether it holds the condition of a statement.
    let mut brackets = Vec::new();
    while let Some(c) = program.next() {
        let mut name = String::new();
        slash = match c {
            ' ' | '\t' => continue,
            '#' => {
                while program.next_if(|c| *c != '\n').is_some() {}
                continue;
            }
            '"' => string(program).map(|()| Slash::Division)?,
            '/' if slash == Slash::Pattern => pattern(program).map(|()| Slash::Either)?,
            '/' if slash == Slash::Either || program.peek() == Some(&'=') => return None,
            '|' => program.next_if_eq(&'|').map(|_| Slash::Pattern)?,
            '>' if printing && brackets.is_empty() => return None,
            '@' | '\\' => return None,
            '(' => {
                brackets.push(after_keyword);
                Slash::Pattern
            }
            ')' if brackets.pop()? => Slash::Either,
            ')' | ']' => Slash::Division,
            '+' | '-' | '$' | '.' => Slash::Either,
            ';' | '}' => {
                printing = false;
                Slash::Pattern
            }
            _ if c.is_ascii_digit() => Slash::Division,
            _ if c.is_ascii_alphabetic() || c == '_' => {
                name.push(c);
                name.extend(std::iter::from_fn(|| {
                    program.next_if(|c| c.is_ascii_alphanumeric() || *c == '_')
                }));
                // A number can run into a name, as in `1e1system`, so the end is what counts.
                if ["system", "getline", "extension", "ARGV", "SYMTAB"]
                    .iter()
                    .any(|denied| name.ends_with(denied))
                {
                    return None;
                }
                let prints = name.ends_with("print") || name.ends_with("printf");
                if prints && !brackets.is_empty() {
                    return None;
                }
                printing |= prints;
                let keywords = ["return", "else", "do", "case", "exit", "length"];
                if prints
                    || keywords.iter().any(|keyword| name.ends_with(keyword))
                    || listed("in next break continue delete", &name)
                {
                    Slash::Either
                } else {
                    Slash::Division
                }
            }
            _ if c.is_ascii_graphic() || c == '\n' => Slash::Pattern,
            _ => return None,
        };
        after_keyword = listed("if while for switch", &name);
    }
    Some(())
}

fn string(program: &mut Program) -> Option<()> {
    loop {
        match program.next()? {
            '"' => return Some(()),
            '\\' => drop(program.next()?),
            '\n' => return None,
            _ => {}
        }
    }
}

fn pattern(program: &mut Program) -> Option<()> {
    let mut depth = 0_usize;
    loop {
        match program.next()? {
            // Awks disagree on whether a `/` in brackets ends the pattern.
            '/' => return (depth == 0).then_some(()),
            '\\' => drop(program.next()?),
            '[' => {
                depth += 1;
                program.next_if_eq(&'^');
                program.next_if_eq(&']');
            }
            ']' => depth = depth.saturating_sub(1),
            '\n' => return None,
            _ => {}
        }
    }
}
