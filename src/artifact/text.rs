//! The title in an artifact's body.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

/// The first top-level heading: where it is, without its line ending, and what it says.
fn heading(body: &str) -> Option<(Range<usize>, &str)> {
    let is_title =
        |event: &Event| matches!(event, Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }));
    let mut events = Parser::new(body).into_offset_iter();
    let (_, whole) = events.find(|(event, _)| is_title(event))?;
    let mut inner = events.map(|(_, range)| range).take_while(|range| *range != whole);
    let first = inner.next().unwrap_or(0..0);
    let end = inner.map(|range| range.end).fold(first.end, usize::max);
    let length = body[whole.clone()].trim_end().len();
    Some((whole.start..whole.start + length, &body[first.start..end]))
}

pub fn title(body: &str) -> Option<String> {
    let words = heading(body)?.1.split_whitespace().collect::<Vec<_>>();
    (!words.is_empty()).then(|| words.join(" "))
}

/// A body of this Markdown, below the title unless it begins with one of its own.
pub fn body_with_title(title: &str, markdown: &str) -> String {
    let markdown = markdown.trim_start_matches(['\r', '\n']);
    let ending = if markdown.is_empty() || markdown.ends_with('\n') { "" } else { "\n" };
    match heading(markdown) {
        Some((place, _)) if place.start == 0 => format!("\n{markdown}{ending}"),
        _ if markdown.is_empty() => format!("\n# {title}\n"),
        _ => format!("\n# {title}\n\n{markdown}{ending}"),
    }
}

/// The same Markdown, with a first heading that is not `title` made a section's.
pub fn demote_other_title(markdown: &str, title: &str) -> String {
    match heading(markdown)
        .filter(|(place, own)| *own != title && markdown[..place.start].trim().is_empty())
    {
        Some((place, own)) => format!("## {own}{}", &markdown[place.end..]),
        None => markdown.to_owned(),
    }
}

/// The same body under another title.
pub fn retitle(body: &str, title: &str) -> String {
    match heading(body) {
        Some((_, old)) if old == title => body.to_owned(),
        Some((place, _)) => format!("{}# {title}{}", &body[..place.start], &body[place.end..]),
        None => format!("\n# {title}\n{body}"),
    }
}

/// All of a body but its title.
pub fn without_title(body: &str) -> String {
    let place = heading(body).map_or(0..0, |(place, _)| place);
    [&body[..place.start], &body[place.end..]].concat().trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bodys_own_heading_is_kept_below_the_title() {
        let body = |markdown| body_with_title("T", &demote_other_title(markdown, "T"));
        assert_eq!(body("# Findings\n- one\n"), "\n# T\n\n## Findings\n- one\n");
        assert_eq!(body("# T\ntext\n"), "\n# T\ntext\n");
    }

    #[test]
    fn a_comment_in_a_code_block_is_no_title() {
        let body = "```sh\n# install\n```\n\nThe *real* one\n===\n";
        assert_eq!(title(body).unwrap(), "The *real* one");
        assert_eq!(retitle(body, "New"), "```sh\n# install\n```\n\n# New\n");
    }
}
