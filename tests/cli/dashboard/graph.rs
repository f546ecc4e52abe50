//! `saga graph`.

use serde_json::json;

use crate::support::{Sandbox, WRITE_FILE};

/// A diamond, in which the way through `search` has more tasks than that through `cart`.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.saga(&["epic", "new", "shop", "--title", "A shop"]).ok();
    sandbox.story("catalogue", &["--epic", "shop"], &["a"]);
    sandbox.story("cart", &["--epic", "shop", "--after", "catalogue"], &["a", "b"]);
    sandbox.story("search", &["--epic", "shop", "--after", "catalogue"], &["a", "b", "c"]);
    sandbox.story("launch", &["--epic", "shop", "--after", "cart", "--after", "search"], &["a"]);
    sandbox
}

#[test]
fn the_terminal_shows_each_epic_and_the_stories_of_none() {
    let sandbox = shop();
    sandbox.story("typo", &[], &["fix"]);
    insta::assert_snapshot!(sandbox.saga(&["graph"]).ok().out, @r"
    epic:shop  A shop
    ◆    catalogue  ready    0/1  catalogue
    ├─╮
    ○ │  cart       blocked  0/2  cart
    │ │
    │ ◆  search     blocked  0/3  search
    ├─╯
    ◆    launch     blocked  0/1  launch
    ◆ the longest chain

    Stories of no epic
    ○  typo  ready  0/1  typo
    ");
    insta::assert_snapshot!(sandbox.saga(&["graph", "cart"]).ok().out, @r"
    cart  cart
    ◆  a  blocked  a
    │
    ◆  b  blocked  b
    ◆ the longest chain
    ");
    Sandbox::new().saga(&["graph"]).ok().says("No stories.");
    sandbox.saga(&["graph", "shap"]).exits(1).says("did you mean `shop`?");
}

#[test]
fn the_longest_chain_counts_the_tasks_that_are_left() {
    let sandbox = shop();
    let chain = || sandbox.json(&["graph", "shop"])["graphs"][0]["longestChain"].clone();
    let run = |story| sandbox.saga(&["run", story, "--exec", WRITE_FILE]).ok();
    assert_eq!(chain(), json!(["catalogue", "search", "launch"]));
    run("catalogue");
    run("search");
    assert_eq!(chain(), json!(["cart", "launch"]));
    run("shop");
    assert_eq!(chain(), json!(["catalogue", "search", "launch"]));
}

#[test]
fn a_title_stays_text_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["a", "end"]);
    let subject = "\"]; <b>x</b> \\N & `y`\n%%{init}%% style:x\u{1b}[2J";
    sandbox.saga(&["edit", "cart/a", "--subject", subject]).ok();
    let draw = |format| sandbox.saga(&["graph", "cart", "--format", format]).ok().out;
    assert!(!draw("text").contains('\u{1b}'));
    insta::assert_snapshot!(draw("mermaid"), @r##"
    flowchart LR
      g0n0["#34;#93;#59; #60;b#62;x#60;/b#62; #92;N #38; #96;y#96; #37;#37;#123;init#125;#37;#37; style#58;x #91;2J<br>a: ready"]
      style g0n0 fill:#ffffff,color:#1f2328,stroke:#8250df,stroke-width:3px
      g0n1["end<br>end: blocked"]
      style g0n1 fill:#eaeef2,color:#1f2328,stroke:#8250df,stroke-width:3px
      g0n0 ==> g0n1
    "##);
    insta::assert_snapshot!(draw("dot"), @r##"
    digraph plan {
      rankdir=LR
      fontname=Helvetica
      node [shape=box, style="rounded,filled", fontname=Helvetica]
      label="cart"
      g0n0 [label="\"]; <b>x</b> \\N &amp; `y` %%{init}%% style:x [2J\na: ready", fillcolor="#ffffff", color="#8250df", penwidth=3]
      g0n1 [label="end\nend: blocked", fillcolor="#eaeef2", color="#8250df", penwidth=3]
      g0n0 -> g0n1 [color="#8250df", penwidth=3]
    }
    "##);
}

#[test]
fn a_cycle_a_missing_blocker_and_a_bad_file_are_drawn_and_named() {
    let sandbox = Sandbox::new();
    sandbox.story("cart", &[], &["a", "b"]);
    let file = ".saga/stories/cart/a.json";
    sandbox.write(file, sandbox.read(file).replace("[]", r#"["b", "gone"]"#));
    sandbox.write(".saga/stories/cart/c.json", "{");
    let drawn = sandbox.saga(&["graph", "cart"]).ok().says("c.json");
    insta::assert_snapshot!(drawn.out, @r"
    cart  cart
    ○  c     broken
    ◆  gone  missing
    │
    ◆  a     blocked  a  (waits for b: a cycle)
    │
    ◆  b     blocked  b
    ◆ the longest chain
    ");
}
