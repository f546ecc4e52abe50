//! Where vectors are kept and compared.

use std::collections::HashSet;

use rusqlite::params;

use super::Digest;
use crate::error::Result;
use crate::index::Index;
use crate::index::database::unreadable;

/// A vector belongs to the digests of a model and of a passage's text, so it is never out of date,
/// and a store knows nothing of files. Vectors have length 1.
pub trait Vectors {
    /// Those of the passages that have no vector of this model.
    fn missing(&self, model: &Digest, passages: &[Digest]) -> Result<Vec<Digest>>;

    /// To put a vector again is no error: two searches can both find it missing.
    fn put(&self, model: &Digest, vectors: &[(Digest, Vec<f32>)]) -> Result<()>;

    /// The `most` nearest of these passages with their cosines, nearest first and then by digest.
    fn nearest(
        &self,
        model: &Digest,
        query: &[f32],
        passages: &[Digest],
        most: usize,
    ) -> Result<Vec<(Digest, f32)>>;
}

impl Vectors for Index<'_> {
    fn missing(&self, model: &Digest, passages: &[Digest]) -> Result<Vec<Digest>> {
        self.transact(|connection| {
            let mut select = connection.prepare("SELECT passage FROM vectors WHERE model = ?")?;
            let present: HashSet<Digest> =
                select.query_map([model], |row| row.get(0))?.collect::<Result<_, _>>()?;
            Ok(passages.iter().filter(|passage| !present.contains(*passage)).copied().collect())
        })
    }

    fn put(&self, model: &Digest, vectors: &[(Digest, Vec<f32>)]) -> Result<()> {
        self.transact(|connection| {
            let mut insert = connection.prepare("REPLACE INTO vectors VALUES (?, ?, ?)")?;
            vectors.iter().try_for_each(|(passage, vector)| {
                let bytes: Vec<u8> = vector.iter().flat_map(|part| part.to_le_bytes()).collect();
                insert.execute(params![model, passage, bytes]).map(drop)
            })
        })
    }

    fn nearest(
        &self,
        model: &Digest,
        query: &[f32],
        passages: &[Digest],
        most: usize,
    ) -> Result<Vec<(Digest, f32)>> {
        let mut near = self.transact(|connection| {
            let mut select =
                connection.prepare("SELECT vector FROM vectors WHERE model = ? AND passage = ?")?;
            let mut near = Vec::with_capacity(passages.len());
            for passage in passages {
                if let Some(row) = select.query([model, passage])?.next()? {
                    near.push((*passage, cosine(query, row.get_ref(0)?.as_blob()?)?));
                }
            }
            Ok(near)
        })?;
        near.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        near.truncate(most);
        Ok(near)
    }
}

impl Index<'_> {
    /// Drops the vectors of text that the project no longer has, whichever model made them.
    pub(super) fn forget_vectors_except(&self, in_use: &HashSet<Digest>) -> Result<()> {
        self.transact(|connection| {
            let kept: Vec<(i64, Digest)> = connection
                .prepare("SELECT rowid, passage FROM vectors")?
                .query_map([], |row| row.try_into())?
                .collect::<Result<_, _>>()?;
            let mut delete = connection.prepare("DELETE FROM vectors WHERE rowid = ?")?;
            let mut unused = kept.iter().filter(|(_, passage)| !in_use.contains(passage));
            unused.try_for_each(|(row, _)| delete.execute([row]).map(drop))
        })
    }
}

fn cosine(query: &[f32], stored: &[u8]) -> rusqlite::Result<f32> {
    if stored.len() != size_of_val(query) {
        return Err(unreadable("a vector has the wrong length"));
    }
    let parts = stored.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
    Ok(parts.zip(query).map(|(a, b)| a * b).sum())
}
