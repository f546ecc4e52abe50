//! Parsing, behind limits that keep the parser's stack and time small.

use brush_parser::{ParserOptions, Token, ast::Program};

use super::word::listed;

pub const MAX_BYTES: usize = 64 * 1024;
pub const MAX_DEPTH: usize = 32;
pub const TOO_DEEP: &str =
    "the command is too deeply nested or too complex to check; split it into simpler ones";
const MAX_EXPANSIONS: usize = 96;
const MAX_TOKENS: usize = 4096;

pub struct Parsed {
    pub program: Program,
    /// Why bash might read the text differently.
    pub doubt: Option<&'static str>,
}

pub fn parse(source: &str) -> Result<Parsed, String> {
    if source.len() > MAX_BYTES {
        return Err("the command is over 64 KiB, too long to check; split it".into());
    }
    if source.contains('\0') {
        return Err(invalid("it has a NUL character"));
    }
    if expansions_that_may_nest(source) > MAX_EXPANSIONS {
        return Err(TOO_DEEP.into());
    }
    // The parser unwraps in places, and this input is anyone's.
    std::panic::catch_unwind(|| parse_bounded(source))
        .unwrap_or_else(|_| Err(invalid("the parser failed")))
}

pub fn invalid(cause: impl std::fmt::Display) -> String {
    format!("the command does not parse as bash ({cause}); correct or simplify it")
}

fn parse_bounded(source: &str) -> Result<Parsed, String> {
    // As in `bash -c`, where `!(x)` runs x.
    let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
    // The tokenizer loops for ever if its input ends between tokens while a here-document with an
    // empty delimiter is open, so the input always ends inside a word.
    let ended = format!("{source}\n\0");
    let mut tokens = brush_parser::uncached_tokenize_str(&ended, &options.tokenizer_options())
        .map_err(invalid)?;
    if tokens.pop().is_none_or(|last| last.to_str() != "\0")
        || tokens.last().is_none_or(|last| last.to_str() != "\n")
    {
        return Err(invalid("it ends in the middle of a line"));
    }
    if tokens.len() > MAX_TOKENS || too_deep(&tokens) || tokens.iter().any(has_deep_subscript) {
        return Err(TOO_DEEP.into());
    }
    if before_redirections(&tokens)
        .any(|word| word.bytes().all(|b| b.is_ascii_digit()) && word.len() > 9)
    {
        return Err(invalid("a file descriptor is out of range"));
    }
    let program = brush_parser::parse_tokens(&tokens, &options).map_err(invalid)?;
    Ok(Parsed { program, doubt: doubt(source, &tokens) })
}

/// The tokenizer recurses into each expansion. Only it knows which brackets are quoted, so the
/// number of those that are not closed at once has to stand in for their depth.
fn expansions_that_may_nest(source: &str) -> usize {
    let plain = |c: char| c.is_alphanumeric() || " _./:-".contains(c);
    let may_nest = |after: &&str| {
        [('(', ')'), ('{', '}'), ('[', ']')].into_iter().any(|(open, close)| {
            after
                .strip_prefix(open)
                .is_some_and(|inner| !inner.trim_start_matches(plain).starts_with(close))
        })
    };
    source.split('$').skip(1).filter(may_nest).count()
}

fn too_deep(tokens: &[Token]) -> bool {
    let mut open: Vec<(&str, usize)> = Vec::new();
    let mut prefixes = 0;
    let mut starts_command = true;
    for token in tokens {
        let text = token.to_str();
        // The parser backtracks over `(` and `case`, so each level of those doubles its time.
        match text {
            "(" => open.push((")", 4)),
            "case" if starts_command => open.push(("esac", 4)),
            "{" => open.push(("}", 1)),
            "if" if starts_command => open.push(("fi", 1)),
            "for" | "while" | "until" if starts_command => open.push(("done", 1)),
            "!" | "coproc" => prefixes += 1,
            _ if starts_command || text == ")" => {
                open.pop_if(|(closer, _)| *closer == text);
            }
            _ => {}
        }
        if prefixes > 2 * MAX_DEPTH || open.iter().map(|(_, cost)| cost).sum::<usize>() > MAX_DEPTH
        {
            return true;
        }
        starts_command = match token {
            Token::Operator(..) => !text.contains(['<', '>']),
            Token::Word(..) => {
                listed("{ } ! if then elif else fi while until do done esac time -p coproc", text)
            }
        };
    }
    false
}

/// A word that starts with `name[` is tried as an assignment, in time exponential in its nesting.
fn has_deep_subscript(token: &Token) -> bool {
    token.to_str().split_once('[').is_some_and(|(name, rest)| {
        super::variables::is_name(name) && rest.matches(['[', '(', '{']).count() > 4
    })
}

/// The words that touch a redirection, as `2` does in `2>x`.
fn before_redirections(tokens: &[Token]) -> impl Iterator<Item = &str> {
    tokens.windows(2).filter_map(|pair| match pair {
        [Token::Word(word, left), Token::Operator(operator, right)]
            if operator.starts_with(['<', '>']) && left.end.index >= right.start.index =>
        {
            Some(word.as_str())
        }
        _ => None,
    })
}

fn doubt(source: &str, tokens: &[Token]) -> Option<&'static str> {
    if before_redirections(tokens).any(|word| word.starts_with('{') && word.ends_with('}')) {
        return Some("`{name}` before a redirection sets a variable; use a number");
    }
    let chars: Vec<char> = source.chars().collect();
    tokens.iter().find_map(|token| {
        let span = token.location();
        match (token, chars.get(span.end.index)) {
            // From here on the tokenizer sees no here-documents, even if these are two subshells.
            (Token::Operator(text, _), Some('(')) if text == "(" => {
                Some("`((` is arithmetic, which can run commands; use `[ ... ]`, or put a space between the brackets")
            }
            // After `<(...)` bash goes on with the word, where the tokenizer starts a comment.
            (Token::Operator(text, _), Some('#' | '\\')) if text == ")" => Some("put a space after `)`"),
            (Token::Word(text, _), _) if ["$(", "${", "$["].iter().any(|open| text.contains(open)) => {
                // The tokenizer rebuilds an expansion, and can lose or misplace parts of it.
                let written = chars.get(span.start.index..).unwrap_or_default();
                let mut written = from_first_dollar(written.iter().copied());
                let intact = from_first_dollar(text.chars()).all(|c| written.next() == Some(c));
                (!intact).then_some("an expansion that holds a comment, or follows `<<` on its line, cannot be checked; move it")
            }
            _ => None,
        }
    })
}

fn from_first_dollar(text: impl Iterator<Item = char>) -> impl Iterator<Item = char> {
    text.skip_while(|c| *c != '$').filter(|c| !" \t\n\\".contains(*c))
}
