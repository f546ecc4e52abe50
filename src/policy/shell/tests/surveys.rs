//! The commands and written paths that a survey finds.

use std::path::PathBuf;

use super::super::survey;

#[test]
fn commands_are_found_wherever_they_are() {
    let cases: &[(&str, &[&str])] = &[
        ("a 'b c' | d && e", &["a,b c", "d", "e"]),
        ("echo \"$(git push)\" *.rs", &["git,push", "echo,\"$(git push)\",*.rs"]),
        (
            "X=1 env Y=2 sh -c 'saga mode x'",
            &["env,Y=2,sh,-c,saga mode x", "sh,-c,saga mode x", "saga,mode,x"],
        ),
        ("sudo -u me eval 'a b'", &["sudo,-u,me,eval,a b", "eval,a b", "a,b"]),
        ("xargs rm -f", &["xargs,rm,-f", "rm,-f"]),
        ("find . -exec rm {} +", &["find,.,-exec,rm,{},+", "rm,{}"]),
        ("f() { a; }; b ${x:-`c`} &", &["a", "c", "b,${x:-`c`}"]),
        ("cat <<EOF\n$(a)\nEOF", &["a", "cat"]),
        (
            "git commit -m \"$(cat <<'EOF'\nIt's done (1)\nEOF\n)\" >/dev/null; b",
            &["cat", "git", "b"],
        ),
        ("", &[]),
    ];
    for (command, expected) in cases {
        let found = survey(command).unwrap().commands;
        let shown = |words: &Vec<String>| {
            if words.get(1).is_some_and(|verb| verb == "commit") {
                words[0].clone()
            } else {
                words.join(",")
            }
        };
        assert_eq!(found.iter().map(shown).collect::<Vec<_>>(), *expected, "{command}");
    }
}

#[test]
fn written_paths_are_found() {
    let cases: &[(&str, &[&str])] = &[
        ("a > x 2>> 'y z' < in &> /abs 2>&1 >/dev/null", &["x", "y z", "/abs"]),
        ("a | tee -a x y", &["x", "y"]),
        ("cp -r a b", &["b"]),
        ("cp a/x y dir", &["dir/x", "dir/y"]),
        ("cp -t dir a", &["dir/a"]),
        ("mv a b", &["a", "b"]),
        ("mv \"$a\" b", &["b"]),
        ("cp a \"$b\"", &[]),
        ("rm -rf a *.o -- -b", &["a", "-b"]),
        ("touch -r ref a; mkdir -pm 700 b", &["a", "b"]),
        ("ln -s ../a b; ln -s ../c", &["b", "c"]),
        ("sed -i.bak s/a/b/ x; sed -ni -e p y; sed p z", &["x", "y"]),
        ("truncate -s 0 a; dd if=b of=c; sort -o d e", &["a", "c", "d"]),
        ("chmod +x a; git mv b c", &["a", "b", "c"]),
        ("cd a && cd .. && rm b /c", &["a/../b", "/c"]),
        ("(cd a; rm b); rm c", &["a/b", "c"]),
        ("cd a | rm b; echo $(cd c); rm d", &["b", "d"]),
        ("cd \"$x\"; rm a /b; cd /c; rm d", &["/b", "/c/d"]),
        ("cd a; env -C b bash -c 'echo > c'; rm d", &["a/b/c", "a/d"]),
    ];
    for (command, expected) in cases {
        let expected: Vec<PathBuf> = expected.iter().map(PathBuf::from).collect();
        assert_eq!(survey(command).unwrap().writes, expected, "{command}");
    }
}

#[test]
fn what_does_not_parse_is_an_error() {
    assert!(survey("echo 'open").unwrap_err().contains("does not parse"));
}
