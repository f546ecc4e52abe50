//! Seeded property tests of the parsers written here. The shell policy's are beside it.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn the same tests into a long fuzz run.

mod commit_messages;
mod front_matter;
mod importers;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// What means something to one of the parsers, and characters of every width.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", " ", "  ", "\t", "\n", "\n\n", "\r", "\0", "\u{a0}", "\u{85}", "\u{2028}", "\u{feff}", "é", "İ", "茶", "🫖",
    "\"", "'", "`", "\\", ":", ": ", ",", ".", "..", "/", "-", "- ", "#", " #", "*", "**", "|", ">", "<", "&a ", "*a",
    "[", "]", "{", "}", "(", ")", "0", "1", "1.10", "99999999999999999999", "1e999", "null", "true", "story",
    "---\n", "\n...\n", "\n```\n", "\n# ", "\n## ", "\n### ", "\n- [ ] ", "\n  - [x] ", "\n> ", "\n<<<<<<< a\n",
    "\n<task>", "</task>", "\n<tasks>", "</tasks>", "<name>", "\nstatus: done\n", "\nSaga-Task: x\n", "Phase 1: ",
];

#[derive(Debug, Clone)]
enum Mutation {
    /// Replaces so many characters.
    Splice(Index, usize, &'static str),
    DropLine(Index),
    /// Copies the first line to before the second.
    CopyLine(Index, Index),
    /// Puts the first word in the place of the second, which rewires ids and keys.
    CopyWord(Index, Index),
    Truncate(Index),
}

fn mutations() -> impl Strategy<Value = Vec<Mutation>> {
    let at = any::<Index>;
    let one = prop_oneof![
        6 => (at(), 0..6_usize, select(PIECES)).prop_map(|(at, cut, piece)| Mutation::Splice(at, cut, piece)),
        2 => at().prop_map(Mutation::DropLine),
        2 => (at(), at()).prop_map(|(from, to)| Mutation::CopyLine(from, to)),
        4 => (at(), at()).prop_map(|(from, to)| Mutation::CopyWord(from, to)),
        1 => at().prop_map(Mutation::Truncate),
    ];
    prop::collection::vec(one, 1..5)
}

fn mutate(text: &str, mutations: &[Mutation]) -> String {
    mutations.iter().fold(text.to_owned(), |text, mutation| {
        let mut parts: Vec<&str> = match mutation {
            Mutation::Splice(..) | Mutation::Truncate(_) => {
                text.split_inclusive(|_| true).collect()
            }
            Mutation::DropLine(_) | Mutation::CopyLine(..) => text.split_inclusive('\n').collect(),
            Mutation::CopyWord(..) => text.split_inclusive(['"', ' ', '\n']).collect(),
        };
        parts.push("");
        let count = parts.len();
        match mutation {
            Mutation::Splice(at, cut, piece) => {
                parts.splice(at.index(count)..count.min(at.index(count) + cut), [*piece]);
            }
            Mutation::DropLine(at) => _ = parts.remove(at.index(count)),
            Mutation::CopyLine(from, to) => parts.insert(to.index(count), parts[from.index(count)]),
            Mutation::CopyWord(from, to) => parts[to.index(count)] = parts[from.index(count)],
            Mutation::Truncate(at) => parts.truncate(at.index(count)),
        }
        parts.concat()
    })
}

/// A short text of nothing but those pieces.
fn soup() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..12).prop_map(|pieces| pieces.concat())
}
