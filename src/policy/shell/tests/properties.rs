//! Properties over commands built from the tables. Nothing here is run.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::super::survey;
use super::{allowed, check, denied};

const PIECES: &[&str] = &[
    "",
    "'",
    "\"",
    "`",
    "\\",
    "$",
    "$(",
    "$((",
    "${",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "<<",
    "<<''",
    "<<-",
    "<",
    ">",
    "&",
    "|",
    ";",
    "#",
    "\n",
    " ",
    "-",
    "=",
    "~",
    "é",
    "99999999999",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn mangled_commands_never_panic(
        commands in prop::collection::vec(select([allowed(), denied()].concat()), 1..3),
        edits in prop::collection::vec((any::<Index>(), 0..4_usize, select(PIECES)), 0..5),
    ) {
        let mut chars: Vec<char> = commands.join(" ").chars().collect();
        for (at, cut, piece) in edits {
            let at = at.index(chars.len() + 1);
            chars.splice(at..chars.len().min(at + cut), piece.chars());
        }
        let command: String = chars.into_iter().collect();
        let surveyed = survey(&command);
        prop_assert!(check(&command).is_err() || surveyed.unwrap().writes.is_empty(), "{command}");
    }

    #[test]
    fn an_allowed_command_does_not_carry_a_denied_one(
        good in select(allowed()),
        bad in select(denied()),
        joint in select(&["\n", ";", "&&", "||", "|"][..]),
        bad_first in any::<bool>(),
    ) {
        let (first, second) = if bad_first { (bad, good) } else { (good, bad) };
        // An open quote would be closed by the other command's.
        prop_assume!(survey(&first).is_ok());
        // A comment or a here-document ends only with its line.
        let command = if first.contains(['#', '\n']) && joint != "\n" {
            format!("{{ {first}\n}} {joint} {second}")
        } else {
            format!("{first}{joint} {second}")
        };
        prop_assert!(check(&command).is_err(), "{command}");
    }
}
