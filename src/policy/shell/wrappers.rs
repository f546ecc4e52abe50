//! Records a call, and follows the programs that run other programs.

use super::options::Options;
use super::walk::{Call, Outcome, Walk};
use super::word::{Shape, Word, listed, texts};
use super::{programs, variables, writes};

const XARGS: &str = "-0 -r -t -x -a= -d= -E= -I= -i? -L= -n= -P= -s= --null --no-run-if-empty --verbose \
    --arg-file= --delimiter= --max-args= --max-procs= --replace?";
const SHELLS: &str = "bash sh dash zsh ksh";
/// Followed for the survey's sake, and never read-only.
const UNSAFE: &str = "sudo doas nohup setsid exec eval zsh ksh";

/// The options that a wrapper may have before its command.
fn options_of(program: &str) -> Option<&'static str> {
    Some(match program {
        "env" => "-i -0 -u= -C= --ignore-environment --null --unset= --chdir=",
        "xargs" => XARGS,
        "timeout" => "-v -k= -s= --foreground --preserve-status --verbose --kill-after= --signal=",
        "nice" => "-n= --adjustment= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9",
        "time" => "-p -v -f= --portability --verbose --format=",
        "stdbuf" => "-i= -o= -e=",
        "command" => "-p -v -V",
        "sudo" | "doas" => "-E -H -n -u= -g=",
        "builtin" | "nohup" | "setsid" | "exec" | "eval" => "-f",
        _ if listed(SHELLS, program) => "-c -e -u -x -l -o= --norc --noprofile",
        _ => return None,
    })
}

impl Walk {
    pub fn call(&mut self, words: &[Word]) -> Outcome {
        let Some((name, args)) = words.split_first() else { return Ok(()) };
        let program = name.program().unwrap_or_default();
        let allowed = options_of(program).filter(|_| !programs::asks_version(args));
        let wraps = allowed.is_some() || program == "find";
        self.spend(words.iter().map(|word| word.text.len() + 1).sum())?;
        self.calls.push(Call { words: words.to_vec(), wraps });
        if wraps && (!name.is_installed() || listed(UNSAFE, program)) {
            self.object(programs::not_read_only(&name.text));
        }
        writes::of(program, args).iter().for_each(|path| self.wrote(path));
        match (program, allowed) {
            ("cd" | "pushd", _) => {
                self.enter(args.last().filter(|last| !last.prefix.starts_with('-')))
            }
            ("popd", _) => self.enter(None),
            ("find", _) => self.find(args)?,
            (_, Some(allowed)) => match Options::leading(args, allowed) {
                Ok(options) => self.nested(|walk| walk.unwrap_call(program, &options))?,
                Err(reason) => self.object(format!("{program}: {reason}")),
            },
            _ => {}
        }
        Ok(())
    }

    fn unwrap_call(&mut self, program: &str, options: &Options) -> Outcome {
        let operands = options.operands.as_slice();
        match program {
            "command" if options.has("-v -V") => Ok(()),
            "command" | "builtin" => self.call(operands),
            "eval" if operands.iter().all(|word| word.literal().is_some()) => {
                self.script(&texts(operands).join(" "))
            }
            "env" => self.subshell(|walk| walk.env(options)),
            "xargs" => self.subshell(|walk| walk.xargs(options)),
            "timeout" => match operands.split_first() {
                Some((duration, command)) => {
                    if duration.shape == Shape::Many {
                        self.object(duration.unknown());
                    }
                    self.subshell(|walk| walk.call(command))
                }
                None => Ok(()),
            },
            _ if listed(SHELLS, program) => self.subshell(|walk| walk.shell(program, options)),
            _ => self.subshell(|walk| walk.call(operands)),
        }
    }

    fn shell(&mut self, program: &str, options: &Options) -> Outcome {
        let safe = |option: &Word| {
            option.literal().is_some_and(|name| listed("pipefail errexit nounset", name))
        };
        if options.has("-l") || !options.values("-o").all(safe) {
            self.object(format!(
                "these options change what `{program}` runs; use a plain `{program} -c`"
            ));
        }
        self.posix = program != "bash";
        match options.operands.first().and_then(Word::literal) {
            Some(script) if options.has("-c") && !script.starts_with(['+', '-']) => {
                self.script(script)
            }
            _ => {
                self.object(format!("the script that `{program}` would run cannot be seen; run its commands directly"));
                Ok(())
            }
        }
    }

    fn env(&mut self, options: &Options) -> Outcome {
        if let Some(folder) = options.values("-C --chdir").last() {
            self.enter(Some(folder));
        }
        for name in options.values("-u --unset") {
            self.require(variables::check(&name.text, Some("")));
        }
        // It would also drop the variables that tell saga whose call this is.
        if options.has("-i --ignore-environment") {
            self.object("`env -i` changes how programs are found and behave; leave `-i` out");
        }
        let mut command = options.operands.as_slice();
        while let Some((first, rest)) = command.split_first()
            && let Some((name, value)) = first.prefix.split_once('=')
        {
            self.require(variables::check(name, first.literal().map(|_| value)));
            command = rest;
        }
        self.call(command)
    }

    fn xargs(&mut self, options: &Options) -> Outcome {
        const REPLACE: &str = "-I -i --replace";
        let mut command = options.operands.clone();
        if command.is_empty() {
            return Ok(());
        }
        let mut markers: Vec<&Word> = options.values(REPLACE).collect();
        let braces = Word::new("{}", "{}", Shape::Literal);
        markers.extend(options.has("-i --replace").then_some(&braces));
        for marker in markers {
            if marker.literal().is_none() {
                self.object(marker.unknown());
            }
            command.iter_mut().for_each(|word| substitute(word, &marker.text, "", Shape::One));
        }
        // A later `-n` or `-L` cancels the replacing, and the input is appended after all.
        if !options.has(REPLACE) || options.has("-n -L --max-args") {
            command.push(Word::new(super::word::INPUT, "", Shape::Many));
        }
        self.call(&command)
    }

    fn find(&mut self, args: &[Word]) -> Outcome {
        const VALUED: &str = "-name -iname -path -ipath -regex -iregex -newer -type -maxdepth -mindepth -mtime -mmin -size -printf";
        let mut rest = args;
        // Whether the word before is certainly no option that takes this word as its value.
        let mut certain = true;
        while let Some((arg, after)) = rest.split_first() {
            rest = after;
            let mut settled = !arg.prefix.starts_with('-');
            match arg.literal() {
                None if arg.may_hide_option() => {
                    self.object(format!("find: {}", arg.unknown_option()))
                }
                Some(test)
                    if certain
                        && listed(VALUED, test)
                        && after.first().is_some_and(|value| value.shape != Shape::Many) =>
                {
                    rest = after.get(1..).unwrap_or_default();
                    settled = true;
                }
                Some(
                    "-o" | "-a" | "-or" | "-and" | "-not" | "-prune" | "-print" | "-print0"
                    | "-empty",
                ) => settled = true,
                Some(
                    action @ ("-delete" | "-fprint" | "-fprint0" | "-fprintf" | "-fls"
                    | "-files0-from"),
                ) => {
                    self.object(format!("`find {action}` is not read-only; use `-print`"));
                }
                Some(action @ ("-exec" | "-execdir" | "-ok" | "-okdir")) => {
                    if !certain {
                        self.object(format!("find: `{action}` could be the value of the option before it; put `-type f` or `-a` between"));
                    }
                    rest = self.find_exec(action, after)?;
                    settled = true;
                }
                _ => {}
            }
            certain = settled;
        }
        Ok(())
    }

    /// Returns the arguments after the command's end.
    fn find_exec<'a>(&mut self, action: &str, args: &'a [Word]) -> Outcome<&'a [Word]> {
        let mut command: Vec<Word> = Vec::new();
        let mut shape = Shape::One;
        let mut args = args.iter();
        for arg in args.by_ref() {
            if arg.is("+") && command.last().is_some_and(|last| last.is("{}")) {
                shape = Shape::Many;
                break;
            } else if arg.is(";") {
                break;
            } else if arg.literal().is_none()
                && arg.prefix.chars().next().is_none_or(|c| ";+{".contains(c))
            {
                // It could end the command, and turn what follows into actions.
                self.object(arg.unknown());
            }
            command.push(arg.clone());
        }
        // A found path starts with a starting point, so it is never an option.
        command.iter_mut().for_each(|word| substitute(word, "{}", "./", shape));
        self.subshell(|walk| {
            if action.ends_with("dir") {
                walk.enter(None);
            }
            walk.nested(|walk| walk.call(&command))
        })?;
        Ok(args.as_slice())
    }
}

/// Forgets what is known of a word from `marker` on, where text that begins with `start` goes.
fn substitute(word: &mut Word, marker: &str, start: &str, shape: Shape) {
    if let Some((before, _)) = word.prefix.split_once(marker) {
        word.prefix = format!("{before}{start}");
        word.shape = word.shape.max(shape);
    } else if word.literal().is_none() && word.prefix.contains(|c| marker.starts_with(c)) {
        // The marker could begin in the known part and end in the unknown.
        word.prefix.clear();
    }
}
