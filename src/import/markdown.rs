//! Cuts Markdown into parts without changing a byte of them. Code blocks are never cut.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

pub struct Section<'a> {
    pub title: &'a str,
    pub body: &'a str,
    /// The heading and the body.
    pub whole: &'a str,
}

/// The text before the first heading of `level` or higher, and the sections that these begin.
pub fn sections(text: &str, level: usize) -> (&str, Vec<Section<'_>>) {
    let mut headings = Vec::new();
    let mut depth = 0_usize;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                // An underlined heading is more often a paragraph above a rule.
                if depth == 0
                    && matches!(tag, Tag::Heading { level: found, .. } if found as usize <= level)
                    && text[range.clone()].starts_with('#')
                {
                    headings.push(range);
                }
                depth += 1;
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    cut(text, &headings, |heading| heading.trim().trim_start_matches('#').trim())
}

/// The text before the first line that begins with one of the labels in bold, such as
/// `**Avoid:**`, and the sections that those begin.
pub fn labelled<'a>(text: &'a str, labels: &[&str]) -> (&'a str, Vec<Section<'a>>) {
    fn name(label: &str) -> &str {
        label.trim_matches(['*', '_', ':', ' '])
    }
    let mut found = Vec::new();
    for (event, mut range) in Parser::new(text).into_offset_iter() {
        let starts_line = text[..range.start].is_empty() || text[..range.start].ends_with('\n');
        if matches!(event, Event::Start(Tag::Strong))
            && starts_line
            && labels.iter().any(|label| label.eq_ignore_ascii_case(name(&text[range.clone()])))
        {
            range.end += usize::from(text[range.end..].starts_with(':'));
            found.push(range);
        }
    }
    cut(text, &found, name)
}

fn cut<'a>(
    text: &'a str,
    marks: &[Range<usize>],
    title: impl Fn(&'a str) -> &'a str,
) -> (&'a str, Vec<Section<'a>>) {
    let start_of = |position: usize| marks.get(position).map_or(text.len(), |mark| mark.start);
    let sections = marks.iter().enumerate().map(|(position, mark)| Section {
        title: title(&text[mark.clone()]),
        body: text[mark.end..start_of(position + 1)].trim(),
        whole: text[mark.start..start_of(position + 1)].trim(),
    });
    (text[..start_of(0)].trim(), sections.collect())
}

/// The parts that are not empty, as paragraphs.
pub fn paragraphs<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
