//! Search by meaning: each passage has a vector from a local model, and near vectors mean alike.

mod hub;
mod model;
mod passages;
mod shared;
mod vectors;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};

pub use model::Model;
pub use shared::SharedVectors;
pub use vectors::Vectors;

use super::{Filter, Index, Query};
use crate::error::Result;
use crate::schema::SearchHit;
use crate::sys::parallel_map;
use passages::Passage;

/// SHA-256, so that it is the same on every machine.
pub type Digest = [u8; 32];

/// Told what is being done, how much of it is done, and how much there is.
pub type Progress<'a> = &'a (dyn Fn(&str, u64, u64) + Sync);

/// How many passages are ranked by meaning, and how similar they must be: something is always
/// nearest, also to a query about which nothing was written.
const NEAREST: usize = 200;
const LEAST_SIMILARITY: f32 = 0.2;
/// The customary constant of reciprocal rank fusion, which keeps one first place from deciding.
const DAMPING: f64 = 60.0;
/// How many vectors an interrupted search loses at most.
const BATCH: usize = 128;

pub struct Meaning<'a> {
    pub model: &'a Model,
    pub vectors: &'a dyn Vectors,
    pub progress: Progress<'a>,
}

/// A document that has the query's words, or its meaning.
pub struct Match {
    file: String,
    /// The nearest passage, if the words did not find it.
    passage: Option<String>,
}

impl Meaning<'_> {
    /// The ranking by words merged with the ranking by meaning, best first.
    pub fn rank(&self, index: &Index, query: &str, filter: &Filter) -> Result<Vec<Match>> {
        if query.trim().is_empty() {
            return Ok(Vec::new());
        }
        let by_words = index.rank(&Query::parse(query), filter, usize::MAX)?.best;
        let (passages, in_use) = index.passages(filter)?;
        index.forget_vectors_except(&in_use)?;
        Ok(merge(&by_words, &self.nearest(query, &passages)?))
    }

    /// The nearest passage of each document, nearest first.
    fn nearest<'p>(&self, query: &str, passages: &'p [Passage]) -> Result<Vec<&'p Passage>> {
        let texts: HashMap<Digest, &str> =
            passages.iter().map(|passage| (passage.digest, passage.text.as_str())).collect();
        let digests: Vec<Digest> = texts.keys().copied().collect();
        self.embed(&self.vectors.missing(&self.model.digest, &digests)?, &texts)?;
        let query = self.model.embed(query)?;
        let similarity: HashMap<Digest, f32> = self
            .vectors
            .nearest(&self.model.digest, &query, &digests, NEAREST)?
            .into_iter()
            .collect();
        let mut near: Vec<(f32, &Passage)> = passages
            .iter()
            .filter_map(|passage| Some((*similarity.get(&passage.digest)?, passage)))
            .filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY)
            .collect();
        near.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.file.cmp(&b.1.file)));
        let mut seen = HashSet::new();
        near.retain(|(_, passage)| seen.insert(passage.file.clone()));
        Ok(near.into_iter().map(|(_, passage)| passage).collect())
    }

    fn embed(&self, missing: &[Digest], texts: &HashMap<Digest, &str>) -> Result<()> {
        let (model, progress) = (self.model, self.progress);
        let (begun, total) = (AtomicU64::new(0), missing.len() as u64);
        let what = format!("embedding {total} new passage{}", if total == 1 { "" } else { "s" });
        for batch in missing.chunks(BATCH) {
            let embedded = parallel_map(batch, |digest| {
                progress(&what, begun.fetch_add(1, Ordering::Relaxed), total);
                Ok((*digest, model.embed(texts.get(digest).unwrap_or(&""))?))
            });
            self.vectors.put(&model.digest, &embedded.into_iter().collect::<Result<Vec<_>>>()?)?;
        }
        if total > 0 {
            progress(&what, total, total);
        }
        Ok(())
    }
}

/// By places alone, since the two kinds of score cannot be compared. Among equals, words win.
fn merge(by_words: &[String], by_meaning: &[&Passage]) -> Vec<Match> {
    let worth = |place: usize| 1.0 / (DAMPING + 1.0 + place as f64);
    let mut near: HashMap<&str, (usize, &Passage)> = HashMap::new();
    near.extend(by_meaning.iter().enumerate().map(|(at, one)| (one.file.as_str(), (at, *one))));
    let mut scored = Vec::new();
    for (place, file) in by_words.iter().enumerate() {
        let also = near.remove(file.as_str()).map_or(0.0, |(place, _)| worth(place));
        scored.push((worth(place) + also, Match { file: file.clone(), passage: None }));
    }
    scored.extend(near.into_values().map(|(place, Passage { file, text, .. })| {
        (worth(place), Match { file: file.clone(), passage: Some(text.clone()) })
    }));
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, found)| found).collect()
}

impl Match {
    /// `None` if its document has gone meanwhile.
    pub fn hit(&self, index: &Index, query: &Query) -> Result<Option<SearchHit>> {
        let document = index.documents(std::slice::from_ref(&self.file))?.pop();
        Ok(document.map(|document| {
            let mut hit = document.hit(query);
            if let Some(passage) = &self.passage {
                hit.snippet = query.snippet(passage.strip_prefix(&hit.title).unwrap_or(passage));
            }
            hit
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_both_rankings_have_comes_first() {
        let near = ["m", "both", "n"].map(|file| Passage::new(file, "text".to_owned()));
        let merged = merge(&["w", "x", "both"].map(String::from), &near.each_ref());
        let files: Vec<_> = merged.iter().map(|found| found.file.as_str()).collect();
        assert_eq!(files, ["both", "w", "m", "x", "n"]);
    }
}
