//! The paths that well-known programs evidently write, remove or move.

use std::path::{Path, PathBuf};

use super::word::{Word, listed};

/// Whether writing to it changes no file.
pub fn is_sink(path: &Path) -> bool {
    path.to_str().is_some_and(|path| listed("/dev/null /dev/stdout /dev/stderr", path))
}

pub fn of(program: &str, args: &[Word]) -> Vec<PathBuf> {
    let read = |valued| Arguments::read(args, valued);
    match program {
        "tee" | "rm" | "rmdir" | "unlink" => read("").paths(0),
        "mkdir" | "mkfifo" => read("-m --mode").paths(0),
        "touch" => read("-d -r -t --date --reference").paths(0),
        "truncate" | "shred" => read("-s -r -n --size --reference").paths(0),
        "chmod" | "chown" | "chgrp" => {
            let args = read("");
            args.paths(usize::from(!args.has("-r -w -x --reference")))
        }
        "cp" | "mv" | "ln" | "install" => {
            transfer(program, &read("-t -S -m -o -g --target-directory --suffix --mode"))
        }
        "sed" | "perl" => {
            let args = read("-e -f --expression --file");
            let in_place = args.has("-i --in-place");
            if in_place {
                args.paths(usize::from(!args.has("-e -f --expression --file")))
            } else {
                Vec::new()
            }
        }
        "dd" => args
            .iter()
            .filter_map(|arg| arg.literal()?.strip_prefix("of="))
            .map(PathBuf::from)
            .collect(),
        "sort" => read("-o -k -t -S -T --output").values("-o --output"),
        "curl" => read("-o -H -d -X --output").values("-o --output"),
        "wget" => read("-O --output-document").values("-O --output-document"),
        "uniq" => read("-f -s -w").paths(1),
        "git" => match args.split_first() {
            Some((verb, rest)) if verb.is("rm") || verb.is("mv") => of(&verb.text, rest),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn transfer(program: &str, args: &Arguments) -> Vec<PathBuf> {
    const TARGET: &str = "-t --target-directory";
    let (target, sources, is_folder) = match args.operands.split_last() {
        _ if args.has(TARGET) => (args.values(TARGET).pop(), args.operands.as_slice(), true),
        Some((only, [])) if program == "ln" => {
            return only
                .and_then(|path| Path::new(path).file_name())
                .map(PathBuf::from)
                .into_iter()
                .collect();
        }
        Some((last, sources)) => {
            let is_folder = sources.len() > 1
                || last.is_some_and(|last| last.ends_with('/') || listed(". ..", last));
            (last.map(PathBuf::from), sources, is_folder)
        }
        None => return Vec::new(),
    };
    let mut paths: Vec<PathBuf> =
        sources.iter().flatten().filter(|_| program == "mv").map(PathBuf::from).collect();
    match target {
        Some(folder) if is_folder => paths.extend(sources.iter().map(|source| {
            source
                .and_then(|source| Path::new(source).file_name())
                .map_or(folder.clone(), |name| folder.join(name))
        })),
        file => paths.extend(file),
    }
    paths
}

/// Arguments read leniently: an unknown option is a flag, and a word that is not literal is None.
#[derive(Default)]
struct Arguments<'a> {
    options: Vec<(String, Option<&'a str>)>,
    operands: Vec<Option<&'a str>>,
}

impl<'a> Arguments<'a> {
    fn read(args: &'a [Word], valued: &str) -> Self {
        let mut read = Self::default();
        let mut args = args.iter().map(Word::literal);
        while let Some(arg) = args.next() {
            match arg {
                Some("--") => break,
                Some(long) if long.starts_with("--") => {
                    read.options.push(match long.split_once('=') {
                        Some((name, value)) => (name.into(), Some(value)),
                        None => (
                            long.into(),
                            listed(valued, long).then(|| args.next().flatten()).flatten(),
                        ),
                    })
                }
                Some(bundle) if bundle.starts_with('-') => {
                    for (at, c) in bundle.char_indices().skip(1) {
                        let name = format!("-{c}");
                        if listed(valued, &name) {
                            let attached = bundle.get(at + 1..).filter(|rest| !rest.is_empty());
                            read.options.push((name, attached.or_else(|| args.next().flatten())));
                            break;
                        }
                        read.options.push((name, None));
                    }
                }
                // BSD's `sed -i ''` has an empty suffix, not an empty script.
                Some("") => {}
                operand => read.operands.push(operand),
            }
        }
        read.operands.extend(args);
        read
    }

    fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| listed(names, name))
    }

    fn values(&self, names: &str) -> Vec<PathBuf> {
        self.options
            .iter()
            .filter(|(name, _)| listed(names, name))
            .filter_map(|(_, value)| value.map(PathBuf::from))
            .collect()
    }

    fn paths(&self, skip: usize) -> Vec<PathBuf> {
        self.operands.iter().skip(skip).flatten().map(PathBuf::from).collect()
    }
}
