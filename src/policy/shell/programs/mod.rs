//! Which programs only read, and with which arguments.

mod awk;
mod builtins;
mod git;
mod sed;

use std::path::Path;

use super::options::{Denied, Options};
use super::word::{Shape, Word, listed, texts};
use super::writes::is_sink;

type Verdict = Result<(), String>;

/// No argument makes these write or run anything.
const READERS: &str = ": true false echo cd pushd popd pwd exit break continue type which sleep \
    cat tac head tail wc nl ls stat du df realpath readlink basename dirname grep egrep fgrep \
    cut tr paste join comm cmp diff column fold fmt rev expand unexpand od hexdump seq expr numfmt \
    md5sum sha1sum sha256sum sha512sum b2sum cksum jq whoami id groups uname nproc printenv ps \
    pgrep uptime free tty";
const VERSIONED: &str =
    "cargo rustc node npm python python3 ruby gcc clang make bash git sed awk sort tar curl";

const SORT: &str = "-b -c -C -d -f -g -h -i -M -m -n -R -r -s -u -V -z -k= -t= -S= --check? --key= \
    --field-separator= --ignore-case --numeric-sort --human-numeric-sort --general-numeric-sort \
    --version-sort --reverse --stable --unique --zero-terminated";
const UNIQ: &str = "-c -d -D -i -u -z -f= -s= -w= --count --repeated --unique --ignore-case";
const XXD: &str = "-b -i -p -u -c= -g= -l= -s=";
const FILE: &str = "-b -h -i -k -L --brief --mime --mime-type --mime-encoding";
const DATE: &str = "-u -R -I? -d= -r= --utc --date= --reference= --iso-8601? --rfc-3339=";
const RG: Denied = Denied {
    long: "--pre --hostname-bin",
    short: "",
    valued: "ABCefgmtT",
    plain: "-c -F -i -l -n -o -S -v -w --files --hidden --no-heading",
};
const FD: Denied =
    Denied { long: "--exec --exec-batch", short: "xX", valued: "deEt", plain: "-H -I -i" };
// tree takes an option's value from the next word, so the rest of a bundle is still options.
const TREE: Denied = Denied { long: "", short: "oR", valued: "", plain: "" };

pub fn check(words: &[Word], saga_may: &dyn Fn(&[String]) -> bool) -> Verdict {
    let Some((name, args)) = words.split_first() else { return Ok(()) };
    let program = name.program().ok_or_else(|| name.unknown())?;
    match program {
        "saga" => return saga(args, saga_may),
        _ if !name.is_installed() => return Err(not_read_only(&name.text)),
        _ if listed(READERS, program) || (listed(VERSIONED, program) && asks_version(args)) => {
            Ok(())
        }
        "git" => git::check(args),
        "sed" => sed::check(args),
        "awk" | "gawk" | "mawk" => awk::check(args),
        "test" | "[" => builtins::test(args),
        "printf" => builtins::printf(args),
        "read" => builtins::read(args),
        "set" => builtins::set(args),
        "export" | "unset" => builtins::declare(args),
        "rg" => RG.check(args),
        "fd" | "fdfind" => FD.check(args),
        "tree" => TREE.check(args),
        "sort" => Options::read(args, SORT).map(drop),
        "file" => Options::read(args, FILE).map(drop),
        "base64" => Options::read(args, "-d -w= --decode --wrap=").map(drop),
        "strings" => Options::read(args, "-a -n= -t=").map(drop),
        // Some builds stop at the first operand, and take a later option for the output's name.
        "uniq" => one_input(args, UNIQ),
        "xxd" => one_input(args, XXD),
        "date" => operands(args, DATE, "sets the clock", |format| format.prefix.starts_with('+')),
        "hostname" => operands(args, "-f -s", "sets the name", |_| false),
        "tee" => operands(args, "-a", "is written", |file| {
            file.literal().map(Path::new).is_some_and(is_sink)
        }),
        _ => return Err(not_read_only(program)),
    }
    .map_err(|reason| format!("{program}: {reason}"))
}

pub fn asks_version(args: &[Word]) -> bool {
    matches!(args, [only] if only.is("--version"))
}

pub fn not_read_only(program: &str) -> String {
    format!(
        "`{program}` is not known to be read-only; read with cat, grep, find, ls, `sed -n`, jq or git"
    )
}

fn operands(
    args: &[Word],
    allowed: &str,
    effect: &str,
    harmless: impl Fn(&Word) -> bool,
) -> Verdict {
    match Options::read(args, allowed)?.operands.iter().find(|operand| !harmless(operand)) {
        Some(operand) => Err(format!("`{}` {effect}; leave it out", operand.text)),
        None => Ok(()),
    }
}

fn one_input(args: &[Word], allowed: &str) -> Verdict {
    match Options::leading(args, allowed)?.operands.as_slice() {
        [] => Ok(()),
        [input] if input.shape != Shape::Many => Ok(()),
        _ => Err("a second operand is written to; give the options first, then one file".into()),
    }
}

fn saga(args: &[Word], saga_may: &dyn Fn(&[String]) -> bool) -> Verdict {
    let mut named = false;
    let mut after_option = false;
    for arg in args {
        let option = arg.prefix.starts_with('-');
        let attached = arg.prefix.starts_with("--") && arg.prefix.contains('=');
        let is_value = arg.shape == Shape::One && (attached || (named && after_option));
        if arg.literal().is_none() && !is_value {
            return Err(format!("saga: {}", arg.unknown()));
        }
        named |= !option;
        after_option = option && !attached && arg.literal().is_some() && !arg.is("--");
    }
    let args = texts(args);
    if saga_may(&args) {
        return Ok(());
    }
    let shown: Vec<&str> = args.iter().take(2).map(String::as_str).collect();
    Err(format!(
        "`saga {}` is not allowed in this mode; use a saga command that only reads",
        shown.join(" ")
    ))
}
