//! Cutting documents into pieces that a model can read whole.

use std::collections::HashSet;

use sha2::{Digest as _, Sha256};

use super::Digest;
use crate::error::Result;
use crate::index::database::document;
use crate::index::document::Document;
use crate::index::{Filter, Index};

/// Bytes. With a title, this fits 256 tokens in most scripts.
const LONGEST: usize = 600;

pub struct Passage {
    pub file: String,
    /// The document's title, and a piece of its prose.
    pub text: String,
    pub digest: Digest,
}

impl Passage {
    pub fn new(file: &str, text: String) -> Self {
        Self { file: file.to_owned(), digest: Sha256::digest(&text).into(), text }
    }
}

impl Index<'_> {
    /// The passages that pass the filter, and the digests of all.
    pub(super) fn passages(&self, filter: &Filter) -> Result<(Vec<Passage>, HashSet<Digest>)> {
        // Without the details, which are most of a transcript.
        let select = "SELECT id, source, file, kind, name, story, title, prose, '' FROM documents";
        self.transact(|connection| {
            let (mut wanted, mut all) = (Vec::new(), HashSet::new());
            for document in connection.prepare(select)?.query_map([], document)? {
                let document = document?;
                let passages = passages_of(&document);
                all.extend(passages.iter().map(|passage| passage.digest));
                if filter.admits(document.kind, document.story.as_deref()) {
                    wanted.extend(passages);
                }
            }
            Ok((wanted, all))
        })
    }
}

fn passages_of(Document { file, title, prose, .. }: &Document) -> Vec<Passage> {
    let mut pieces = pieces(prose);
    if pieces.is_empty() && !title.trim().is_empty() {
        pieces.push("");
    }
    let passage = |piece| Passage::new(file, format!("{title}\n{piece}").trim().to_owned());
    pieces.into_iter().map(passage).collect()
}

/// Cut from the start, so that a text which grows at its end keeps its earlier pieces.
fn pieces(text: &str) -> Vec<&str> {
    let (mut rest, mut pieces) = (text.trim(), Vec::new());
    while !rest.is_empty() {
        let most = &rest[..rest.floor_char_boundary(LONGEST)];
        let after =
            |mark: &&str| Some(most.rfind(mark)? + mark.len()).filter(|at| *at > LONGEST / 4);
        let cut = ["\n\n", "\n\r\n", ". ", "。", "\n", " "].iter().find_map(after);
        let end = cut.filter(|_| most.len() < rest.len()).unwrap_or(most.len());
        pieces.push(rest[..end].trim_end());
        rest = rest[end..].trim_start();
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn pieces_are_short_lose_nothing_and_outlast_an_addition(
            text in "(\\PC{0,90}( |\\. |\n\n)?){0,30}",
        ) {
            let cut = pieces(&text);
            assert!(cut.iter().all(|piece| (1..=LONGEST).contains(&piece.len())));
            let solid = |text: &str| text.split_whitespace().collect::<String>();
            assert_eq!(solid(&cut.concat()), solid(&text));
            let longer = format!("{text}\n\nMore.");
            assert!(pieces(&longer).starts_with(&cut[..cut.len().saturating_sub(1)]));
        }
    }
}
