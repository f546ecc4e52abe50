//! What is allowed, what is denied and why, and the limits on input.

use std::time::{Duration, Instant};

use super::super::check_read_only;
use super::{allowed, check, denied};

#[test]
fn reading_is_allowed() {
    let wrong: Vec<_> = allowed()
        .into_iter()
        .filter_map(|command| Some((check(&command).err()?, command)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_may_write_is_denied() {
    let wrong: Vec<_> = denied().into_iter().filter(|command| check(command).is_ok()).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_reason_names_the_culprit() {
    for (command, culprit) in [
        ("ls && rm f", "`rm`"),
        ("echo x > notes.md", "`notes.md`"),
        ("sed -ni p f", "`-i`"),
        ("sort *.md", "put `./` or `--` before it"),
        ("PATH=. ls", "`PATH`"),
        ("saga mode x", "`saga mode x`"),
    ] {
        let reason = check(command).unwrap_err();
        assert!(reason.contains(culprit), "{command}: {reason}");
    }
}

#[test]
fn saga_is_given_unquoted_arguments_and_unknown_values_as_written() {
    let expected = ["note", "a b", "--text", "\"$x\""];
    assert_eq!(
        check_read_only(r#"env bin/saga no'te' "a b" --text "$x""#, &|args| args == expected),
        Ok(())
    );
}

#[test]
fn a_trailing_backslash_is_refused() {
    // Bash makes it an argument: here, the file to write.
    assert!(check("uniq f \\").is_err());
}

#[test]
fn many_plain_expansions_are_not_nesting() {
    assert_eq!(check(&format!("echo {}", "${a} $(pwd) ".repeat(200))), Ok(()));
}

#[test]
fn long_input_is_refused() {
    assert_eq!(check(&format!("echo {}", "a".repeat(60_000))), Ok(()));
    assert!(check(&format!("echo {}", "a".repeat(66_000))).unwrap_err().contains("64 KiB"));
}

#[test]
fn nesting_neither_overflows_the_stack_nor_takes_long() {
    let nests = [
        ("", "( ", " )"),
        ("", "(", ")"),
        ("", "{ ", "; }"),
        ("", "{ echo }; ", "; }"),
        ("", "if ls; then ", "; fi"),
        ("", "if echo fi; then ", "; fi"),
        ("", "case x in x) ", " ;; esac"),
        ("", "case x in x) ", "\nesac"),
        ("", "f() { ", "; }"),
        ("", "cat <(", ")"),
        ("", "echo $(", ")"),
        ("", "echo \"$(", ")\""),
        ("", "env ", ""),
        ("", "coproc ", ""),
        ("echo ", "${a:-", "}"),
        ("echo ", "$((", "))"),
        ("echo ", "$[", "]"),
        ("", "a[", "]"),
        ("[[ ", "! ", ""),
        ("[[ ", "( ", " )"),
        ("[[ ", "a && ", ""),
    ];
    for (start, open, close) in nests {
        for depth in [4, 8, 16, 32, 64, 96, 200, 2000] {
            let opened = format!("{start}{}ls", open.repeat(depth));
            let end = if start == "[[ " { " ]]" } else { "" };
            let began = Instant::now();
            let _ = check(&opened);
            let verdict = check(&format!("{opened}{}{end}", close.repeat(depth)));
            assert!(depth < 200 || open == "a && " || verdict.is_err(), "{open} x {depth}");
            assert!(began.elapsed() < Duration::from_secs(10), "{open} x {depth}");
        }
    }
}
