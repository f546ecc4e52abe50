//! Graphs in the languages of Mermaid and Graphviz.
//!
//! Nodes get numbers for names, and all text is escaped, so a title cannot become syntax.

use crate::schema::{GraphNode, GraphView, NodeState};

const CHAIN_COLOUR: &str = "#8250df";
const TITLE_LIMIT: usize = 48;

impl GraphView {
    pub(crate) fn mermaid(graphs: &[Self]) -> String {
        let mut lines = vec!["flowchart LR".to_owned()];
        for (number, graph) in graphs.iter().enumerate() {
            let name = |at: usize| format!("g{number}n{at}");
            let mut body = Vec::new();
            for ((at, node), place) in graph.nodes.iter().enumerate().zip(graph.chain_places()) {
                let label = label(node).map(|line| for_mermaid(&line)).collect::<Vec<_>>();
                body.push(format!("{}[\"{}\"]", name(at), label.join("<br>")));
                let border = match place {
                    Some(_) => format!("stroke:{CHAIN_COLOUR},stroke-width:3px"),
                    None => "stroke:#8c959f".to_owned(),
                };
                body.push(format!("style {} fill:{},color:#1f2328,{border}", name(at), fill(node)));
            }
            body.extend(graph.marked_edges().map(|(from, to, in_chain)| {
                format!("{} {} {}", name(from), if in_chain { "==>" } else { "-->" }, name(to))
            }));
            if graphs.len() > 1 {
                let opening = format!("subgraph g{number}[\"{}\"]", for_mermaid(&heading(graph)));
                body = nested(opening, body, "end");
            }
            lines.extend(body.iter().map(|line| format!("  {line}")));
        }
        lines.join("\n") + "\n"
    }

    pub(crate) fn dot(graphs: &[Self]) -> String {
        let mut lines = vec![
            "rankdir=LR".to_owned(),
            "fontname=Helvetica".to_owned(),
            r#"node [shape=box, style="rounded,filled", fontname=Helvetica]"#.to_owned(),
        ];
        let bold = format!("color=\"{CHAIN_COLOUR}\", penwidth=3");
        for (number, graph) in graphs.iter().enumerate() {
            let name = |at: usize| format!("g{number}n{at}");
            let mut body = vec![format!("label=\"{}\"", for_dot(&heading(graph)))];
            for ((at, node), place) in graph.nodes.iter().enumerate().zip(graph.chain_places()) {
                let label = label(node).map(|line| for_dot(&line)).collect::<Vec<_>>().join("\\n");
                let (name, fill) = (name(at), fill(node));
                let border = place.map(|_| format!(", {bold}")).unwrap_or_default();
                body.push(format!("{name} [label=\"{label}\", fillcolor=\"{fill}\"{border}]"));
            }
            body.extend(graph.marked_edges().map(|(from, to, in_chain)| {
                let style = if in_chain { format!(" [{bold}]") } else { String::new() };
                format!("{} -> {}{style}", name(from), name(to))
            }));
            if graphs.len() > 1 {
                body = nested(format!("subgraph cluster{number} {{"), body, "}");
            }
            lines.append(&mut body);
        }
        nested("digraph plan {".to_owned(), lines, "}").join("\n") + "\n"
    }

    /// Each edge, and whether the longest chain runs along it.
    fn marked_edges(&self) -> impl Iterator<Item = (usize, usize, bool)> {
        let places = self.chain_places();
        self.edges().into_iter().map(move |(from, to)| {
            (from, to, places[from].is_some_and(|place| places[to] == Some(place + 1)))
        })
    }
}

fn nested(opening: String, body: Vec<String>, closing: &str) -> Vec<String> {
    let body = body.into_iter().map(|line| format!("  {line}"));
    [opening].into_iter().chain(body).chain([closing.to_owned()]).collect()
}

fn heading(graph: &GraphView) -> String {
    let title = brief(&graph.title);
    if title.is_empty() { graph.ref_.clone().unwrap_or_default() } else { title }
}

fn label(node: &GraphNode) -> impl Iterator<Item = String> {
    let progress =
        if node.total > 1 { format!(" {}/{}", node.done, node.total) } else { String::new() };
    let facts = format!("{}: {}{progress}", brief(&node.id), node.state);
    [brief(&node.title), facts].into_iter().filter(|line| !line.is_empty())
}

/// One short line.
fn brief(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(TITLE_LIMIT) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}

fn fill(node: &GraphNode) -> &'static str {
    match node.state {
        NodeState::Landed | NodeState::Completed => "#dafbe1",
        NodeState::Running | NodeState::Active => "#ddf4ff",
        NodeState::Held | NodeState::Finished => "#fff8c5",
        NodeState::Broken | NodeState::Missing => "#ffebe9",
        NodeState::Blocked | NodeState::Empty => "#eaeef2",
        NodeState::Ready => "#ffffff",
    }
}

/// Mermaid reads HTML, Markdown, formulas and its own directives even between quotes.
fn for_mermaid(text: &str) -> String {
    let escape = |c: char| match c.is_ascii_punctuation() && !"-.,/?!'()".contains(c) {
        true => format!("#{};", c as u32),
        false => c.to_string(),
    };
    // Only a colon with no space after it can begin a style or an icon.
    text.split(": ")
        .map(|part| part.chars().map(escape).collect())
        .collect::<Vec<String>>()
        .join(": ")
}

fn for_dot(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
