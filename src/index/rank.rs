//! The documents that hold a query's words, best first.

use rusqlite::{Connection, params};

use super::query::Term;
use super::words::words;
use super::{Index, Query};
use crate::error::{Result, closest};
use crate::schema::SearchKind;

/// A word in a title counts this many times.
const HEADING_WEIGHT: f64 = 5.0;

pub struct Filter<'a> {
    /// None means all.
    pub kinds: &'a [SearchKind],
    pub story: Option<&'a str>,
}

impl Filter<'_> {
    pub(super) fn admits(&self, kind: SearchKind, story: Option<&str>) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&kind))
            && self.story.is_none_or(|wanted| story == Some(wanted))
    }
}

#[derive(Default)]
pub struct Ranking {
    /// The files of the best documents: as many as were wanted, or more.
    pub best: Vec<String>,
    pub total: usize,
}

impl Index<'_> {
    /// By BM25, and among equals by file, so that the order owes nothing to the index's past.
    pub fn rank(&self, query: &Query, filter: &Filter, wanted: usize) -> Result<Ranking> {
        if query.terms.is_empty() {
            return Ok(Ranking::default());
        }
        self.transact(|connection| {
            let mut scores = scores(connection, query, filter)?;
            scores.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let mut select = connection.prepare("SELECT file FROM documents WHERE id = ?")?;
            let mut best: Vec<String> = Vec::new();
            for equals in scores.chunk_by(|a, b| a.0 == b.0) {
                let start = best.len();
                if start >= wanted {
                    break;
                }
                for (_, id) in equals {
                    best.push(select.query_row([id], |row| row.get(0))?);
                }
                best[start..].sort_unstable();
            }
            Ok(Ranking { best, total: scores.len() })
        })
    }

    /// The query with each word that occurs nowhere replaced by a close one that does.
    pub fn respell(&self, query: &str) -> Result<Option<String>> {
        self.transact(|connection| {
            let (mut respelled, mut copied) = (String::new(), 0);
            for word in words(query).filter(|word| word.folded.chars().count() > 3) {
                if has_word_from(connection, &word.folded, &word.folded)? {
                    continue;
                }
                // Few typos are in the first letter, and this spares reading most of the index.
                let initial = &word.folded[..word.folded.ceil_char_boundary(1)];
                let known: Vec<String> = connection
                    .prepare_cached("SELECT term FROM vocabulary WHERE term >= ? AND term <= ?")?
                    .query_map([initial, &last_with(initial)], |row| row.get(0))?
                    .collect::<Result<_, _>>()?;
                if let Some(meant) = closest(&word.folded, known.iter().map(String::as_str)) {
                    respelled.extend([&query[copied..word.place.start], meant]);
                    copied = word.place.end;
                }
            }
            Ok((copied > 0).then(|| respelled + &query[copied..]))
        })
    }
}

/// Each match's score, lower being better, and its id.
fn scores(
    connection: &Connection,
    query: &Query,
    filter: &Filter,
) -> rusqlite::Result<Vec<(f64, i64)>> {
    let terms = query.terms.iter().map(|term| expression(connection, term));
    let all = terms.collect::<Result<Vec<_>, _>>()?.join(" AND ");
    let is_filtered = !filter.kinds.is_empty() || filter.story.is_some();
    let mut select = connection.prepare(match is_filtered {
        false => "SELECT bm25(words, ?, 1), rowid FROM words WHERE words MATCH ?",
        true => {
            "SELECT bm25(words, ?, 1), id, kind, story
             FROM words CROSS JOIN documents ON id = words.rowid WHERE words MATCH ?"
        }
    })?;
    let (mut rows, mut scores) = (select.query(params![HEADING_WEIGHT, all])?, Vec::new());
    while let Some(row) = rows.next()? {
        if is_filtered {
            let kind = row.get::<_, String>(2)?.parse().map_err(super::database::unreadable)?;
            if !filter.admits(kind, row.get::<_, Option<String>>(3)?.as_deref()) {
                continue;
            }
        }
        scores.push((row.get(0)?, row.get(1)?));
    }
    Ok(scores)
}

/// A term in FTS5's syntax, in which a word cannot end its quotes. A whole word matches on both
/// sides of the `OR`, and so counts for more than a longer one.
fn expression(connection: &Connection, term: &Term) -> rusqlite::Result<String> {
    let phrase = format!("\"{}\"", term.words.join(" "));
    let last = term.words.last().map_or("", String::as_str);
    let has_longer = term.is_open && has_word_from(connection, &format!("{last}!"), last)?;
    Ok(if has_longer { format!("({phrase} OR {phrase}*)") } else { phrase })
}

/// Whether some word that begins with `prefix` does not sort before `from`.
fn has_word_from(connection: &Connection, from: &str, prefix: &str) -> rusqlite::Result<bool> {
    connection
        .prepare_cached("SELECT 1 FROM vocabulary WHERE term >= ? AND term <= ?")?
        .exists([from, &last_with(prefix)])
}

fn last_with(prefix: &str) -> String {
    format!("{prefix}{}", char::MAX)
}
