//! Reads a word: removes its quotes, and walks the commands that its expansions run.
//!
//! brush's own word parser backtracks exponentially and leaves the inside of `${...}` unparsed.

use brush_parser::ast::{Command, CompoundCommand};

use super::syntax::{self, invalid};
use super::walk::{Outcome, Walk};
use super::word::{Shape, Word};

/// Braces expand first, so what they put together is expanded in turn.
const FORGED: &str = "these braces could put together a new expansion; write the words out";

/// A word being read from left to right.
struct Reader<'a> {
    rest: &'a str,
    known: String,
    shape: Shape,
}

impl<'a> Reader<'a> {
    fn new(rest: &'a str) -> Self {
        Self { rest, known: String::new(), shape: Shape::Literal }
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn inside(&mut self, what: &str) -> Outcome<char> {
        self.next().ok_or_else(|| invalid(format!("{what} is not closed")))
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn push(&mut self, c: char) {
        if self.shape == Shape::Literal {
            self.known.push(c);
        }
    }

    fn widen(&mut self, shape: Shape) {
        self.shape = self.shape.max(shape);
    }

    /// An unquoted value is split, and the later fields can start with anything.
    fn expanded(&mut self, quoted: bool) {
        self.widen(if quoted { Shape::One } else { Shape::Many });
        if !quoted {
            self.known.clear();
        }
    }
}

impl Walk {
    pub fn word(&mut self, raw: &str) -> Outcome<Word> {
        let mut reader = Reader::new(raw);
        if reader.eat("~") {
            reader.push('/');
            reader.widen(Shape::One);
        }
        let last_bracket = raw.rfind(']');
        let expands_braces =
            raw.split_once('{').is_some_and(|(_, rest)| rest.contains(',') || rest.contains(".."));
        while let Some(c) = reader.next() {
            match c {
                '\\' => match reader.next() {
                    Some('\n') => {}
                    escaped => reader.push(escaped.unwrap_or('\\')),
                },
                '\'' => {
                    reader.take_while(|c| c != '\'').chars().for_each(|c| reader.push(c));
                    reader.inside("a quote")?;
                }
                '"' => self.double_quoted(&mut reader)?,
                '$' if expands_braces && reader.rest.starts_with([',', '}']) => self.object(FORGED),
                '{' if spans_punctuation(reader.rest) => self.object(FORGED),
                '$' => self.dollar(&mut reader, false)?,
                '`' => self.backquoted(&mut reader, false)?,
                '*' | '?' => reader.widen(Shape::Many),
                '[' if last_bracket.is_some() => reader.widen(Shape::Many),
                '{' if expands_braces => reader.widen(Shape::Many),
                // The tokenizer took this for quoted, so one of the two readings is wrong.
                ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')' => {
                    self.object(format!("the quoting of `{raw}` is ambiguous; simplify it"));
                }
                _ => reader.push(c),
            }
        }
        let text = if reader.shape == Shape::Literal { &reader.known } else { raw };
        Ok(Word::new(text, &reader.known, reader.shape))
    }

    /// Text in which quotes mean nothing and expansions happen, such as a here-document.
    pub fn expanding_text(&mut self, text: &str) -> Outcome {
        // Bash joins the lines first, which can form a `$(` or the closing delimiter.
        if text.contains("\\\n") {
            self.object("a continued line in an unquoted here-document cannot be checked; quote the delimiter, as in <<'EOF'");
        }
        let mut reader = Reader::new(text);
        while let Some(c) = reader.next() {
            self.quoted_char(c, &mut reader)?;
        }
        Ok(())
    }

    fn double_quoted(&mut self, reader: &mut Reader) -> Outcome {
        loop {
            match reader.inside("a quote")? {
                '"' => return Ok(()),
                c => self.quoted_char(c, reader)?,
            }
        }
    }

    fn quoted_char(&mut self, c: char, reader: &mut Reader) -> Outcome {
        match c {
            '$' => self.dollar(reader, true)?,
            '`' => self.backquoted(reader, true)?,
            '\\' => match reader.next() {
                Some('\n') | None => {}
                Some(escaped @ ('$' | '`' | '"' | '\\')) => reader.push(escaped),
                Some(other) => ['\\', other].into_iter().for_each(|c| reader.push(c)),
            },
            _ => reader.push(c),
        }
        Ok(())
    }

    fn dollar(&mut self, reader: &mut Reader, quoted: bool) -> Outcome {
        if reader.rest.starts_with("\\\n") || reader.rest.starts_with('[') {
            self.object("`$[` and `$` before a continued line cannot be checked; rewrite them");
        }
        if let Some((expression, rest)) = arithmetic(reader.rest) {
            reader.rest = rest;
            reader.widen(if quoted { Shape::One } else { Shape::Many });
            return self.nested(|walk| walk.arithmetic(expression));
        }
        if reader.rest.starts_with('(') {
            self.substitution(reader)?;
        } else if reader.eat("{") {
            self.nested(|walk| walk.parameter(reader))?;
        } else if !quoted && reader.eat("'") {
            return self.ansi_quoted(reader);
        } else if reader.eat("@") {
            reader.expanded(false);
        } else if reader.eat("?") || reader.eat("#") || reader.eat("$") {
            reader.push('0');
            reader.widen(Shape::One);
            return Ok(());
        } else if reader.take_while(is_name_char).is_empty()
            && !["*", "!", "-"].iter().any(|special| reader.eat(special))
            && (quoted || !reader.rest.starts_with('"'))
        {
            reader.push('$');
            return Ok(());
        }
        reader.expanded(quoted);
        Ok(())
    }

    fn ansi_quoted(&mut self, reader: &mut Reader) -> Outcome {
        self.needs_bash("$'...'");
        loop {
            match reader.inside("a quote")? {
                '\'' => return Ok(()),
                '\\' => match reader.inside("a quote")? {
                    'n' => reader.push('\n'),
                    't' => reader.push('\t'),
                    c @ ('\\' | '\'' | '"') => reader.push(c),
                    _ => reader.widen(Shape::One),
                },
                c => reader.push(c),
            }
        }
    }

    /// A substitution ends at the first `)` that completes a subshell; earlier ones are quoted,
    /// in a here-document, or close something else.
    fn substitution(&mut self, reader: &mut Reader) -> Outcome {
        let mut failure = invalid("`$(` is not closed");
        for (end, _) in reader.rest.match_indices(')') {
            let (source, rest) = reader.rest.split_at(end + 1);
            self.spend(source.len())?;
            match syntax::parse(source) {
                Ok(parsed) => {
                    let lists = parsed.program.complete_commands.iter();
                    let first =
                        lists.flat_map(|list| &list.0).flat_map(|item| &item.0.first.seq).next();
                    if !matches!(first, Some(Command::Compound(CompoundCommand::Subshell(_), None)))
                    {
                        self.object(format!("`${source}` cannot be checked; simplify it"));
                    }
                    reader.rest = rest;
                    return self.parsed(&parsed);
                }
                Err(reason) => failure = reason,
            }
        }
        Err(failure)
    }

    fn backquoted(&mut self, reader: &mut Reader, quoted: bool) -> Outcome {
        let mut source = String::new();
        loop {
            match reader.inside("a backquote")? {
                '`' => break,
                '\\' => {
                    // What it escapes depends on the quotes around, and on the shell.
                    self.object("a backslash between backquotes cannot be checked; use $(...)");
                    match reader.inside("a backquote")? {
                        c @ ('$' | '`' | '\\') => source.push(c),
                        c => source.extend(['\\', c]),
                    }
                }
                c => source.push(c),
            }
        }
        reader.expanded(quoted);
        self.subshell(|walk| walk.script(&source))
    }

    /// Reads from after `${` to its `}`.
    fn parameter(&mut self, reader: &mut Reader) -> Outcome {
        reader.widen(Shape::One);
        let counts = reader.eat("#");
        let named =
            !reader.take_while(is_name_char).is_empty() || reader.eat("?") || reader.eat("*");
        let all = (!named && reader.eat("@")) || reader.eat("[@]");
        if all {
            reader.expanded(false);
        }
        let rest = reader.rest;
        let sliced = rest.split_once('}').is_some_and(|(slice, _)| {
            slice.starts_with([':', '['])
                && slice.chars().all(|c| c.is_ascii_digit() || ": -[]*".contains(c))
        });
        let plain = rest.starts_with(['}', '#', '%', '/', '^', ','])
            || rest.strip_prefix(':').unwrap_or(rest).starts_with(['-', '+', '?']);
        if !((counts || named || all) && (plain || sliced)) {
            self.object("this form of `${...}` can assign or evaluate its value; use a plain `${name}` or `${name:-default}`");
        }
        loop {
            match reader.inside("`${`")? {
                '}' => return Ok(()),
                '"' => self.double_quoted(reader)?,
                // These mean one thing inside double quotes and another outside.
                '\'' | '(' | '{' => self.object("`'`, `(` and `{` inside `${...}` cannot be checked; escape them with a backslash"),
                c => self.quoted_char(c, reader)?,
            }
        }
    }

    /// Bash evaluates a variable's value as arithmetic too, and a subscript in it can run commands.
    pub fn arithmetic(&mut self, expression: &str) -> Outcome {
        if !expression.chars().all(|c| c.is_ascii_digit() || " \t+-*/%()<>=!&|^~?:,".contains(c)) {
            self.object(format!("arithmetic on anything but numbers (`{expression}`) can run commands; use `expr` or `[ ... ]`"));
        }
        self.expanding_text(expression)
    }
}

/// Whether a range such as `Z..a}` starts here, which takes in the backslash and the backquote.
fn spans_punctuation(range: &str) -> bool {
    matches!(range.as_bytes(), [from, b'.', b'.', to, ..]
        if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() && from.is_ascii_lowercase() != to.is_ascii_lowercase())
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Splits `((expression))rest`. `((a) | (b))` is a command instead.
fn arithmetic(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix("((")?;
    let mut depth = 1;
    let end = inner.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })?;
    let (expression, rest) = inner.split_at(end);
    Some((expression, rest.strip_prefix("))")?))
}
