//! Reads a program's options, against a list of those allowed or of those denied.

use super::word::{Shape, Word, listed};

#[derive(Default)]
pub struct Options {
    found: Vec<(String, Option<Word>)>,
    pub operands: Vec<Word>,
}

impl Options {
    /// Reads as getopt does. `allowed` is space-separated: `-n` takes no value, `-e=` needs one,
    /// and `--color?` takes one only if attached. Any other option, or an abbreviation, is an error.
    pub fn read(args: &[Word], allowed: &str) -> Result<Self, String> {
        Self::parse(args, allowed, false)
    }

    /// The same, for a program whose options end at its first operand.
    pub fn leading(args: &[Word], allowed: &str) -> Result<Self, String> {
        Self::parse(args, allowed, true)
    }

    pub fn has(&self, names: &str) -> bool {
        self.found.iter().any(|(name, _)| listed(names, name))
    }

    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Word> {
        self.found
            .iter()
            .filter(move |(name, _)| listed(names, name))
            .filter_map(|(_, value)| value.as_ref())
    }

    fn parse(args: &[Word], allowed: &str, stop_at_operand: bool) -> Result<Self, String> {
        let mut options = Self::default();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            if arg.is("--") {
                break;
            } else if arg.may_hide_option() {
                return Err(arg.unknown_option());
            } else if arg.prefix.starts_with('-') && !arg.is("-") {
                options.option(&arg.text, allowed, &mut args)?;
            } else {
                options.operands.push(arg.clone());
                if stop_at_operand {
                    break;
                }
            }
        }
        options.operands.extend(args.cloned());
        Ok(options)
    }

    fn option(
        &mut self,
        text: &str,
        allowed: &str,
        args: &mut std::slice::Iter<Word>,
    ) -> Result<(), String> {
        // Each name in the word, with the text that would be its value.
        let names: Box<dyn Iterator<Item = (String, Option<&str>)>> = match text.split_once('=') {
            Some((name, value)) if text.starts_with("--") => {
                Box::new([(name.into(), Some(value))].into_iter())
            }
            None if text.starts_with("--") => Box::new([(text.into(), None)].into_iter()),
            _ => Box::new(text.char_indices().skip(1).map(|(at, c)| {
                (format!("-{c}"), text.get(at + c.len_utf8()..).filter(|rest| !rest.is_empty()))
            })),
        };
        for (name, attached) in names {
            let kind = allowed.split_ascii_whitespace().find_map(|option| {
                option.strip_prefix(&name).filter(|kind| matches!(*kind, "" | "=" | "?"))
            });
            let value = match (kind, attached) {
                (None, _) => {
                    return Err(format!(
                        "the option `{name}` is not known to be read-only; leave it out"
                    ));
                }
                (Some(""), _) => {
                    self.found.push((name, None));
                    continue;
                }
                (Some("="), None) => match args.next() {
                    Some(value) if value.shape == Shape::Many => return Err(value.unknown()),
                    value => value.cloned(),
                },
                (_, attached) => attached.map(|value| Word::new(value, value, Shape::Literal)),
            };
            self.found.push((name, value));
            break;
        }
        Ok(())
    }
}

/// For a program with too many options to list: the few that write or run something.
pub struct Denied {
    /// Long names, also denied when abbreviated.
    pub long: &'static str,
    pub short: &'static str,
    /// Short options that are certain to take a value.
    pub valued: &'static str,
    /// Options that are certain to take none, so that a `--` after them ends the options.
    pub plain: &'static str,
}

impl Denied {
    pub fn check(&self, args: &[Word]) -> Result<(), String> {
        let mut args = args.iter().peekable();
        // After an unknown option, the next word may be its value or may be an option.
        let mut certain = true;
        while let Some(arg) = args.next() {
            let text = arg.prefix.as_str();
            let attached = text.starts_with("--") && text.contains('=');
            if certain && arg.is("--") {
                break;
            } else if arg.may_hide_option() && !attached {
                return Err(arg.unknown_option());
            }
            let mut valued = attached;
            let denied = if text.starts_with("--") {
                let name = text.split('=').next().unwrap_or(text);
                let abbreviates = |long: &str| name.len() > 2 && long.starts_with(name);
                !listed(self.plain, name) && self.long.split_ascii_whitespace().any(abbreviates)
            } else if let Some(bundle) = text.strip_prefix('-') {
                let (flags, value) = bundle
                    .split_at(bundle.find(|c| self.valued.contains(c)).unwrap_or(bundle.len()));
                let bare = flags
                    .chars()
                    .all(|c| c.is_ascii_digit() || listed(self.plain, &format!("-{c}")));
                valued = value.len() > 1
                    || (bare && value.is_empty())
                    || (bare
                        && certain
                        && args.next_if(|next| next.shape != Shape::Many).is_some());
                flags.contains(|c| self.short.contains(c))
            } else {
                false
            };
            if denied {
                return Err(format!(
                    "`{}` writes a file or runs another program; leave it out",
                    arg.text
                ));
            }
            certain = valued || !text.starts_with('-') || listed(self.plain, text);
        }
        Ok(())
    }
}
