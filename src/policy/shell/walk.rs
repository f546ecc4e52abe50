//! Walks the syntax tree, collecting calls, written paths and the first construct that is not read-only.

use std::path::{Path, PathBuf};

use brush_parser::ast::{
    self, AssignmentName, AssignmentValue, BinaryPredicate, Command,
    CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ExtendedTestExpr,
    IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, SeparatorOperator, UnaryPredicate,
};

use super::syntax::{self, MAX_BYTES, MAX_DEPTH, Parsed, TOO_DEEP};
use super::word::{Shape, Word, listed};
use super::{variables, writes};

/// Err if the command cannot be read at all. What is merely not read-only is an objection.
pub type Outcome<T = ()> = Result<T, String>;

pub struct Call {
    pub words: Vec<Word>,
    /// A wrapper: the walk has judged it, and lists what it runs as further calls.
    pub wraps: bool,
}

#[derive(Default)]
pub struct Walk {
    pub calls: Vec<Call>,
    pub writes: Vec<PathBuf>,
    pub objection: Option<String>,
    /// Where `cd` has led from the start; None once that is unknown.
    folder: Option<PathBuf>,
    /// Inside `sh -c`, which may not be bash.
    pub posix: bool,
    depth: usize,
    bytes_parsed: usize,
}

impl Walk {
    pub fn over(command: &str) -> Outcome<Self> {
        let mut walk = Self { folder: Some(PathBuf::new()), ..Self::default() };
        walk.script(command)?;
        Ok(walk)
    }

    pub fn script(&mut self, source: &str) -> Outcome {
        let parsed = syntax::parse(source)?;
        self.spend(source.len())?;
        self.parsed(&parsed)
    }

    pub fn parsed(&mut self, parsed: &Parsed) -> Outcome {
        if let Some(doubt) = parsed.doubt {
            self.object(doubt);
        }
        parsed.program.complete_commands.iter().try_for_each(|list| self.list(list))
    }

    pub fn object(&mut self, reason: impl Into<String>) {
        self.objection.get_or_insert_with(|| reason.into());
    }

    pub fn require(&mut self, verdict: Result<(), String>) {
        if let Err(reason) = verdict {
            self.object(reason);
        }
    }

    /// Other shells read bash's own syntax as something else, which may write.
    pub fn needs_bash(&mut self, syntax: &str) {
        if self.posix {
            self.object(format!("`{syntax}` means something else to `sh`; use `bash -c`"));
        }
    }

    /// Nested text is parsed again at each level, so the total is bounded too.
    pub fn spend(&mut self, bytes: usize) -> Outcome {
        self.bytes_parsed += bytes;
        if self.bytes_parsed > 16 * MAX_BYTES { Err(TOO_DEEP.into()) } else { Ok(()) }
    }

    pub fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.depth >= MAX_DEPTH {
            return Err(TOO_DEEP.into());
        }
        self.depth += 1;
        let outcome = inner(self);
        self.depth -= 1;
        outcome
    }

    pub fn subshell(&mut self, inner: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let outer = (self.folder.clone(), self.posix);
        let outcome = inner(self);
        (self.folder, self.posix) = outer;
        outcome
    }

    pub fn enter(&mut self, folder: Option<&Word>) {
        let folder = folder.and_then(Word::literal).filter(|folder| *folder != "-");
        self.folder = folder.and_then(|folder| self.resolve(Path::new(folder)));
    }

    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        if path.is_absolute() { Some(path.into()) } else { Some(self.folder.as_ref()?.join(path)) }
    }

    pub fn wrote(&mut self, path: &Path) {
        if !writes::is_sink(path) {
            self.writes.extend(self.resolve(path));
        }
    }

    fn list(&mut self, list: &CompoundList) -> Outcome {
        self.nested(|walk| {
            for ast::CompoundListItem(pipelines, separator) in &list.0 {
                let run = |walk: &mut Self| {
                    pipelines.iter().try_for_each(|(_, pipeline)| walk.pipeline(pipeline))
                };
                if matches!(separator, SeparatorOperator::Async) {
                    walk.object(
                        "`&` leaves a job running after the check; run it in the foreground",
                    );
                    walk.subshell(run)?;
                } else {
                    run(walk)?;
                }
            }
            Ok(())
        })
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Outcome {
        match pipeline.seq.as_slice() {
            [only] => self.command(only),
            stages => stages.iter().try_for_each(|stage| self.subshell(|walk| walk.command(stage))),
        }
    }

    fn command(&mut self, command: &Command) -> Outcome {
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref())?;
                self.compound(compound)
            }
            Command::Function(function) => {
                self.object("a function can stand in for any program; write its commands out");
                self.redirects(function.body.1.as_ref())?;
                self.subshell(|walk| walk.compound(&function.body.0))
            }
            Command::ExtendedTest(test, redirects) => {
                self.needs_bash("[[");
                self.redirects(redirects.as_ref())?;
                self.test(&test.expr)
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Outcome {
        const ARITHMETIC: &str =
            "`((...))` can assign and run commands; use `[ ... ]`, or `for i in $(seq ...)`";
        match compound {
            CompoundCommand::Arithmetic(_) => {
                self.object(ARITHMETIC);
                Ok(())
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                self.object(ARITHMETIC);
                self.list(&clause.body.list)
            }
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.subshell(|walk| walk.list(&subshell.list)),
            CompoundCommand::ForClause(clause) => {
                self.require(variables::check(&clause.variable_name, None));
                self.words(clause.values.iter().flatten())?;
                self.list(&clause.body.list)
            }
            CompoundCommand::CaseClause(clause) => {
                self.words([&clause.value])?;
                clause.cases.iter().try_for_each(|case| {
                    self.words(&case.patterns)?;
                    case.cmd.iter().try_for_each(|list| self.list(list))
                })
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause.elses.iter().flatten();
                let elses = elses.flat_map(|branch| branch.condition.iter().chain([&branch.body]));
                [&clause.condition, &clause.then]
                    .into_iter()
                    .chain(elses)
                    .try_for_each(|list| self.list(list))
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0)?;
                self.list(&clause.1.list)
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.object("`coproc` leaves a job running after the check; use a pipe");
                self.subshell(|walk| walk.nested(|walk| walk.command(&coprocess.body)))
            }
        }
    }

    fn words<'a>(&mut self, words: impl IntoIterator<Item = &'a ast::Word>) -> Outcome {
        words.into_iter().try_for_each(|word| self.word(&word.value).map(drop))
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Outcome {
        use BinaryPredicate as Is;
        let mut pending = vec![test];
        while let Some(test) = pending.pop() {
            match test {
                ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                    pending.extend([&**right, &**left]);
                }
                ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                    pending.push(inner)
                }
                ExtendedTestExpr::UnaryTest(predicate, word) => {
                    let names_variable = matches!(
                        predicate,
                        UnaryPredicate::ShellVariableIsSetAndAssigned
                            | UnaryPredicate::ShellVariableIsSetAndNameRef
                    );
                    if names_variable && !variables::is_name(&word.value) {
                        self.object("`-v` evaluates a subscript, which can run commands; use `-n`");
                    }
                    self.words([word])?;
                }
                ExtendedTestExpr::BinaryTest(predicate, left, right) => {
                    for side in [&left.value, &right.value] {
                        match predicate {
                            _ if listed("$? $#", side) => {}
                            Is::ArithmeticEqualTo
                            | Is::ArithmeticNotEqualTo
                            | Is::ArithmeticLessThan
                            | Is::ArithmeticLessThanOrEqualTo
                            | Is::ArithmeticGreaterThan
                            | Is::ArithmeticGreaterThanOrEqualTo => self.arithmetic(side)?,
                            // A pattern may have bare brackets, but `<(` would start a process.
                            Is::StringMatchesRegex if !side.contains(['<', '>', '\'']) => {
                                self.expanding_text(side)?
                            }
                            _ => drop(self.word(side)?),
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) -> Outcome {
        let mut words = Vec::new();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => self.assignment(assignment)?,
                _ => words.extend(self.item(item)?),
            }
        }
        if let Some(name) = &simple.word_or_name {
            words.push(self.word(&name.value)?);
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            words.extend(self.item(item)?);
        }
        self.call(&words)
    }

    fn item(&mut self, item: &Item) -> Outcome<Option<Word>> {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect).map(|()| None),
            Item::Word(word) | Item::AssignmentWord(_, word) => self.word(&word.value).map(Some),
            Item::ProcessSubstitution(kind, subshell) => {
                self.subshell(|walk| walk.list(&subshell.list))?;
                Ok(Some(Word::new(&format!("{kind}({})", subshell.list), "/dev/fd/", Shape::One)))
            }
        }
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Outcome {
        let value = match &assignment.value {
            AssignmentValue::Scalar(value) => {
                Some(self.word(&value.value)?).filter(|_| !assignment.append)
            }
            AssignmentValue::Array(elements) => {
                for (index, value) in elements {
                    index.iter().try_for_each(|index| self.arithmetic(&index.value))?;
                    if value.value.starts_with('[') {
                        self.object(
                            "a subscript in an array can run commands; list the values alone",
                        );
                    }
                    self.words([value])?;
                }
                None
            }
        };
        let name = match &assignment.name {
            AssignmentName::VariableName(name) => name,
            AssignmentName::ArrayElementName(name, index) => {
                self.needs_bash("name[index]=");
                self.arithmetic(index)?;
                name
            }
        };
        self.require(variables::check(name, value.as_ref().and_then(Word::literal)));
        Ok(())
    }

    fn redirects(&mut self, redirects: Option<&ast::RedirectList>) -> Outcome {
        redirects.iter().flat_map(|list| &list.0).try_for_each(|redirect| self.redirect(redirect))
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Outcome {
        match redirect {
            IoRedirect::HereString(_, word) => self.words([word]),
            IoRedirect::HereDocument(_, here) => {
                // Where the document ends must be beyond doubt, or commands could pass for its text.
                let delimiter = &here.here_end.value;
                let bare =
                    delimiter.strip_prefix('\\').unwrap_or(delimiter.trim_matches(['\'', '"']));
                if bare.is_empty() || bare.contains(['$', '`', '\\', '\'', '"', '\n']) {
                    self.object("the here-document's delimiter cannot be checked; use <<'EOF'");
                }
                // Inside `$(...)`, bash also ends it at `EOF)`.
                let ends_early = |line: &str| line.starts_with(bare) && line.contains(')');
                if here.doc.value.lines().any(ends_early) {
                    self.object("a line of the here-document starts with its delimiter; choose another delimiter");
                }
                if here.requires_expansion { self.expanding_text(&here.doc.value) } else { Ok(()) }
            }
            IoRedirect::OutputAndError(word, _) => {
                self.needs_bash("&>");
                self.output(&word.value)
            }
            IoRedirect::File(_, kind, target) => match target {
                IoFileRedirectTarget::Fd(_) => Ok(()),
                IoFileRedirectTarget::ProcessSubstitution(_, subshell) => {
                    self.subshell(|walk| walk.list(&subshell.list))
                }
                IoFileRedirectTarget::Duplicate(word) if word.value == "-" => Ok(()),
                IoFileRedirectTarget::Duplicate(word)
                    if word.value.chars().all(|c| c.is_ascii_digit()) =>
                {
                    Ok(())
                }
                IoFileRedirectTarget::Filename(word)
                    if matches!(kind, IoFileRedirectKind::Read) =>
                {
                    self.input(&word.value)
                }
                IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word) => {
                    self.output(&word.value)
                }
            },
        }?;
        self.refuse_reopening(redirect);
        Ok(())
    }

    /// `> /dev/stdout` opens afresh whatever descriptor 1 is, even a file that was opened to read.
    fn refuse_reopening(&mut self, redirect: &IoRedirect) {
        let IoRedirect::File(descriptor, kind, target) = redirect else { return };
        let feeds_output = match (kind, target) {
            (IoFileRedirectKind::DuplicateOutput, IoFileRedirectTarget::Duplicate(source)) => {
                !listed("1 2 - /dev/null", &source.value)
                    && matches!(descriptor, None | Some(1 | 2))
            }
            (IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput, _) => {
                matches!(descriptor, Some(1 | 2))
            }
            _ => false,
        };
        if feeds_output {
            self.object(
                "output may go only to descriptors 1 and 2 or to /dev/null; remove the redirection",
            );
        }
    }

    fn input(&mut self, raw: &str) -> Outcome {
        let path = self.word(raw)?;
        // Bash itself opens a connection for these names.
        let connects = ["/dev/tcp/", "/dev/udp/"].iter().any(|network| {
            path.prefix.starts_with(network)
                || (path.literal().is_none() && network.starts_with(&path.prefix))
        });
        if connects {
            self.object(format!(
                "`< {raw}` could open a network connection; name the file, or pipe it from `cat`"
            ));
        }
        Ok(())
    }

    fn output(&mut self, raw: &str) -> Outcome {
        let target = self.word(raw)?;
        let path = target.literal().map(Path::new);
        if !path.is_some_and(writes::is_sink) {
            self.object(format!("the redirection writes to `{raw}`; print the output instead, or send it to /dev/null"));
        }
        path.into_iter().for_each(|path| self.wrote(path));
        Ok(())
    }
}
