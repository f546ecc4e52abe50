//! The forms of git that only read.

use super::super::options::{Denied, Options};
use super::super::word::{Word, listed};
use super::Verdict;

const GLOBAL: &str =
    "-C= -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects";

/// No option makes these write.
const READERS: &str = "status rev-parse ls-files ls-tree merge-base show-ref for-each-ref describe name-rev \
    count-objects check-ignore check-attr cherry show-branch version";
/// These take the options of `git log` or `git diff`.
const HISTORY: &str = "log show diff whatchanged diff-tree diff-index diff-files";
const OTHER_HISTORY: &str = "blame annotate shortlog rev-list range-diff cat-file";

const LOG: Denied = Denied {
    long: "--output --ext-diff --textconv --filters --show-signature --help",
    short: "",
    valued: "nSGL",
    plain: "-p -w --text --filter --oneline --stat --numstat --shortstat --name-only --name-status \
        --cached --staged --follow --all --graph --patch --no-color",
};
const GREP: Denied = Denied {
    long: "--open-files-in-pager --textconv --ext-grep --help",
    short: "O",
    valued: "ABCef",
    plain: "-c -E -F -i -l -n -v -w --text --cached",
};

const LISTING: &str = "-i -l --list --contains --no-contains --merged --no-merged --points-at= --sort= \
    --format= --color? --no-color --column? --no-column --ignore-case";
const SELECTING: &str = "-l --list --contains --no-contains --merged --no-merged --points-at";
const CONFIG: &str = "-l -z -f= --get --get-all --get-regexp --list --global --local --system --worktree \
    --file= --show-origin --show-scope --name-only --null --bool --int --type= --default=";

pub fn check(args: &[Word]) -> Verdict {
    let global = Options::leading(args, GLOBAL)?;
    let Some((verb, args)) = global.operands.split_first() else { return Ok(()) };
    let verb = verb.literal().ok_or_else(|| verb.unknown())?;
    let (action, rest) = args.split_first().map_or(("", args), |(first, rest)| (&first.text, rest));
    let reads = match verb {
        _ if listed(READERS, verb) => true,
        _ if listed(HISTORY, verb) => return LOG.check(args),
        _ if listed(OTHER_HISTORY, verb) => return Denied { valued: "L", ..LOG }.check(args),
        "grep" => return GREP.check(args),
        "stash" if listed("list show", action) => return passed_on(rest),
        "reflog"
            if args.is_empty()
                || action == "show"
                || action == "HEAD"
                || action.starts_with('-') =>
        {
            return passed_on(args);
        }
        "branch" => lists(args, "-a -r -v --all --remotes --verbose --show-current")?,
        "tag" => lists(args, "-n?")?,
        "config" => config(args)?,
        "remote" => {
            action == "get-url" || args.iter().all(|arg| arg.is("-v") || arg.is("--verbose"))
        }
        "worktree" => action == "list",
        "submodule" => action == "status",
        "notes" => listed("list show", action),
        "symbolic-ref" => {
            matches!(Options::read(args, "-q --quiet --short")?.operands.as_slice(), [name] if name.literal().is_some())
        }
        _ => false,
    };
    if reads {
        return Ok(());
    }
    Err(format!(
        "this use of `{verb}` is not known to be read-only; use status, log, show, diff, grep, blame or a listing form"
    ))
}

/// These hand their arguments to `git log`, and may drop a `--` on the way.
fn passed_on(args: &[Word]) -> Verdict {
    args.iter().try_for_each(|arg| LOG.check(std::slice::from_ref(arg)))
}

/// A name creates a branch or a tag, unless an option makes it a pattern.
fn lists(args: &[Word], own: &str) -> Result<bool, String> {
    let options = Options::read(args, &format!("{LISTING} {own}"))?;
    Ok(options.operands.is_empty() || options.has(SELECTING))
}

fn config(args: &[Word]) -> Result<bool, String> {
    // Options end at the key: `git config a.b --get` sets a.b.
    let options = Options::leading(args, CONFIG)?;
    Ok(match options.operands.as_slice() {
        _ if options.has("-l --list --get --get-all --get-regexp") => true,
        [key] => key.literal().is_some_and(|key| key.contains('.') || key == "list"),
        [verb, key] => verb.is("get") && key.literal().is_some_and(|key| key.contains('.')),
        _ => false,
    })
}
