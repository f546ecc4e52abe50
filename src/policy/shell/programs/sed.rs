//! Reads a sed script, to show that it neither writes a file nor runs a command.

use std::iter::Peekable;
use std::str::Chars;

use super::super::options::Options;
use super::super::word::Word;
use super::Verdict;

const OPTIONS: &str = "-n -E -r -s -u -z -e= --quiet --silent --regexp-extended --separate --null-data --sandbox --expression=";

type Script<'a> = Peekable<Chars<'a>>;

pub fn check(args: &[Word]) -> Verdict {
    let options = Options::read(args, OPTIONS)?;
    let mut scripts: Vec<&Word> = options.values("-e --expression").collect();
    // A sed that stops at its first operand takes that for the script, whatever `-e` follows.
    if !Options::leading(args, OPTIONS)?.has("-e --expression") {
        scripts.extend(options.operands.first());
    }
    scripts.into_iter().try_for_each(|script| {
        let text = script.literal().ok_or_else(|| script.unknown())?;
        only_prints(&mut text.chars().peekable()).ok_or_else(|| {
            format!("`{text}` may write or run a command; keep to p, d, q, y and s without the w and e flags")
        })
    })
}

fn only_prints(script: &mut Script) -> Option<()> {
    while let Some(c) = script.next() {
        match c {
            // Addresses, separators and the commands that take no text.
            _ if c.is_ascii_digit() || " \t\n;,$!~+{}IMpPdDnNgGhHxlqQzF=".contains(c) => {}
            '/' => pattern(script, '/')?,
            '\\' => {
                let delimiter = delimiter(script)?;
                pattern(script, delimiter)?;
            }
            's' | 'y' => {
                let delimiter = delimiter(script)?;
                if c == 's' { pattern(script, delimiter) } else { replacement(script, delimiter) }?;
                replacement(script, delimiter)?;
                // The flags `w` and `e` are left over, and refused as commands.
                while script.next_if(|c| c.is_ascii_digit() || "gpiImM".contains(*c)).is_some() {}
            }
            ':' | 'b' | 't' | 'T' => {
                while script.next_if_eq(&' ').is_some() {}
                while script.next_if(|c| c.is_ascii_alphanumeric() || *c == '_').is_some() {}
                // Seds differ on what else a label may hold.
                script.peek().is_none_or(|c| ";\n".contains(*c)).then_some(())?;
            }
            _ => return None,
        }
    }
    Some(())
}

fn delimiter(script: &mut Script) -> Option<char> {
    script.next().filter(|c| c.is_ascii_punctuation() && !"\\[]".contains(*c))
}

fn pattern(script: &mut Script, delimiter: char) -> Option<()> {
    loop {
        match script.next()? {
            c if c == delimiter => return Some(()),
            '\\' => drop(script.next()?),
            '[' => bracket(script)?,
            '\n' => return None,
            _ => {}
        }
    }
}

/// Inside `[...]` the delimiter and the backslash are ordinary.
fn bracket(script: &mut Script) -> Option<()> {
    script.next_if_eq(&'^');
    script.next_if_eq(&']');
    loop {
        match script.next()? {
            ']' => return Some(()),
            '[' if script.next_if_eq(&':').is_some() => {
                while script.next_if(char::is_ascii_lowercase).is_some() {}
                script.next_if_eq(&':')?;
                script.next_if_eq(&']')?;
            }
            '[' if matches!(script.peek(), Some('.' | '=')) => return None,
            '\n' => return None,
            _ => {}
        }
    }
}

fn replacement(script: &mut Script, delimiter: char) -> Option<()> {
    loop {
        match script.next()? {
            c if c == delimiter => return Some(()),
            '\\' => drop(script.next()?),
            '\n' => return None,
            _ => {}
        }
    }
}
