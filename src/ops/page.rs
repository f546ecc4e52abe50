//! One page of a long list.

/// The items from `offset` on, and how many follow them if any do. No limit, or 0, means all.
pub fn page<T>(
    items: impl IntoIterator<Item = T>,
    offset: Option<u64>,
    limit: Option<u64>,
) -> (Vec<T>, Option<u64>) {
    let limit = limit.filter(|limit| *limit > 0).map_or(usize::MAX, |limit| limit as usize);
    let mut rest = items.into_iter().skip(offset.unwrap_or(0) as usize).fuse();
    let page = rest.by_ref().take(limit).collect();
    (page, Some(rest.count() as u64).filter(|more| *more > 0))
}
