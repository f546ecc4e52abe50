//! One tree object. It stays in git's own form, since a change touches few of its entries.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::tree::{Entry, FOLDER_MODE, LINK_MODE};

/// What is to stand under each name.
pub type Edits<'a> = BTreeMap<&'a [u8], Option<Entry>>;

#[derive(Default)]
pub struct Listing {
    bytes: Vec<u8>,
    /// In git's order.
    lines: Vec<Line>,
}

/// An entry is a mode, a space, a name, a zero, and the bytes of an id.
struct Line {
    whole: Range<usize>,
    name: Range<usize>,
    mode: &'static str,
}

/// git sorts a folder as if its name ended with a slash.
fn order((a, a_is_folder): (&[u8], bool), (b, b_is_folder): (&[u8], bool)) -> Ordering {
    let (a, b) = (a.iter().chain(a_is_folder.then_some(&b'/')), b.iter());
    a.cmp(b.chain(b_is_folder.then_some(&b'/')))
}

impl Listing {
    pub(super) fn parse(bytes: Vec<u8>, id_bytes: usize) -> Option<Self> {
        let (mut lines, mut start) = (Vec::new(), 0);
        while start < bytes.len() {
            let space = start + bytes[start..].iter().position(|byte| *byte == b' ')?;
            let zero = space + bytes[space..].iter().position(|byte| *byte == 0)?;
            let mode = u32::from_str_radix(str::from_utf8(&bytes[start..space]).ok()?, 8).ok()?;
            let end = Some(zero + 1 + id_bytes).filter(|end| *end <= bytes.len())?;
            lines.push(Line { whole: start..end, name: space + 1..zero, mode: canonical(mode) });
            start = end;
        }
        let mut listing = Self { bytes, lines: Vec::new() };
        lines.sort_by(|a, b| order(listing.key(a), listing.key(b)));
        listing.lines = lines;
        Some(listing)
    }

    fn key(&self, line: &Line) -> (&[u8], bool) {
        (&self.bytes[line.name.clone()], line.mode == FOLDER_MODE)
    }

    fn entry(&self, line: &Line) -> Entry {
        let id = &self.bytes[line.name.end + 1..line.whole.end];
        Entry { mode: line.mode.to_owned(), id: hex::encode(id) }
    }

    pub fn get(&self, name: &[u8]) -> Option<Entry> {
        let find = |is_folder| {
            self.lines.binary_search_by(|line| order(self.key(line), (name, is_folder))).ok()
        };
        find(false).or_else(|| find(true)).map(|at| self.entry(&self.lines[at]))
    }

    /// The names under which the two differ, with both sides.
    pub(super) fn differences<'a>(
        &'a self,
        new: &'a Self,
    ) -> BTreeMap<&'a [u8], [Option<Entry>; 2]> {
        let (sides, mut at, mut found) = ([self, new], [0, 0], BTreeMap::new());
        loop {
            let side = match (self.lines.get(at[0]), new.lines.get(at[1])) {
                (None, None) => break,
                (Some(a), Some(b)) if self.bytes[a.whole.clone()] == new.bytes[b.whole.clone()] => {
                    at = at.map(|at| at + 1);
                    continue;
                }
                (Some(a), Some(b)) => usize::from(order(self.key(a), new.key(b)).is_gt()),
                (old, _) => usize::from(old.is_none()),
            };
            let (listing, line) = (sides[side], &sides[side].lines[at[side]]);
            let pair: &mut [Option<Entry>; 2] = found.entry(listing.key(line).0).or_default();
            pair[side] = Some(listing.entry(line));
            at[side] += 1;
        }
        found.retain(|_, [old, new]| old != new);
        found
    }

    /// The object with these edits. `None` if an id is none.
    pub(super) fn edited(&self, edits: &Edits) -> Option<Vec<u8>> {
        let mut new = Vec::new();
        for (name, entry) in edits.iter().filter_map(|(name, entry)| Some((*name, entry.as_ref()?)))
        {
            let (mode, id) = (entry.mode.trim_start_matches('0'), hex::decode(&entry.id).ok()?);
            new.push((
                (name, entry.is_folder()),
                [mode.as_bytes(), b" ", name, b"\0", &id].concat(),
            ));
        }
        let old = self.lines.iter().map(|line| (self.key(line), &self.bytes[line.whole.clone()]));
        let mut all = Vec::from_iter(old.filter(|((name, _), _)| !edits.contains_key(name)));
        all.extend(new.iter().map(|(key, line)| (*key, &line[..])));
        all.sort_by(|a, b| order(a.0, b.0));
        Some(Vec::from_iter(all.into_iter().map(|(_, line)| line)).concat())
    }
}

/// Early versions of git stored more of a file's permissions than it heeds.
fn canonical(mode: u32) -> &'static str {
    match mode & 0o170_000 {
        0o040_000 => FOLDER_MODE,
        0o120_000 => "120000",
        0o100_000 if mode & 0o100 == 0 => "100644",
        0o100_000 => "100755",
        _ => LINK_MODE,
    }
}

/// Those that were read or stored lately, by id, and their size.
#[derive(Default)]
pub(super) struct Listings(Mutex<(HashMap<String, Arc<Listing>>, usize)>);

impl Listings {
    const MOST_BYTES: usize = 2 << 20;

    pub fn get(&self, id: &str) -> Option<Arc<Listing>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).0.get(id).cloned()
    }

    pub fn keep(&self, id: &str, listing: Listing) -> Arc<Listing> {
        let (listing, mut kept) =
            (Arc::new(listing), self.0.lock().unwrap_or_else(PoisonError::into_inner));
        if kept.1 > Self::MOST_BYTES {
            *kept = Default::default();
        }
        kept.1 += listing.bytes.len();
        kept.0.insert(id.to_owned(), listing.clone());
        listing
    }
}
