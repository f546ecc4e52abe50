//! The builtins that can set a variable, or evaluate one's name.

use super::super::options::Options;
use super::super::variables;
use super::super::word::{Shape, Word, listed};
use super::Verdict;

/// `-v 'a[$(x)]'` runs x, so nothing that may be `-v` can come before what may be a subscript.
pub fn test(args: &[Word]) -> Verdict {
    if let Some(word) = args.iter().find(|word| word.shape == Shape::Many) {
        return Err(format!(
            "`{}` could expand to several words; put it in double quotes",
            word.text
        ));
    }
    let evaluates = args.iter().zip(args.iter().skip(1)).any(|(operator, name)| {
        (operator.is("-v") || operator.is("-R") || operator.may_hide_option())
            && name.literal().is_none_or(|name| name.contains('['))
    });
    if evaluates {
        Err("`-v` evaluates a subscript, which can run commands; use `-n`".into())
    } else {
        Ok(())
    }
}

pub fn printf(args: &[Word]) -> Verdict {
    let options = Options::leading(args, "")?;
    let Some((format, values)) = options.operands.split_first() else { return Ok(()) };
    let Some(text) = format.literal() else {
        let alone = values.is_empty() && format.shape == Shape::One;
        return if alone { Ok(()) } else { Err(format.unknown()) };
    };
    let assigns = text.split('%').skip(1).any(|conversion| {
        conversion
            .trim_start_matches(|c: char| {
                !c.is_ascii_alphabetic() && c != '\\' || "hjlLtz".contains(c)
            })
            .starts_with('n')
    });
    if assigns { Err("`%n` sets a variable; leave it out".into()) } else { Ok(()) }
}

pub fn read(args: &[Word]) -> Verdict {
    let options = Options::leading(args, "-r -s -a= -d= -n= -N= -t= -u=")?;
    options
        .values("-a")
        .chain(&options.operands)
        .try_for_each(|name| variables::check(&name.text, None))
}

pub fn set(args: &[Word]) -> Verdict {
    let harmless = |arg: &str| {
        listed("pipefail errexit nounset xtrace", arg)
            || arg
                .strip_prefix(['-', '+'])
                .is_some_and(|flags| flags.chars().all(|c| "euxo".contains(c)))
    };
    match args.iter().find(|arg| !arg.literal().is_some_and(harmless)) {
        Some(arg) => {
            Err(format!("`{}` can change how later commands are read; leave it out", arg.text))
        }
        None => Ok(()),
    }
}

pub fn declare(args: &[Word]) -> Verdict {
    args.iter().try_for_each(|arg| match arg.prefix.split_once('=') {
        // Given an array's name, bash expands a value in brackets a second time.
        Some((_, value)) if value.starts_with('(') => {
            Err("an array cannot be checked here; assign it plainly".into())
        }
        Some((name, value)) => variables::check(name, arg.literal().map(|_| value)),
        None => variables::check(&arg.text, None),
    })
}
