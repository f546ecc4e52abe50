//! Spreading small, independent pieces of work over the cores.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Enough work to be worth a thread, and little enough to share it out evenly.
const BATCH: usize = 32;
const MOST_THREADS: usize = 8;

/// Finding this out reads several files.
static THREADS: LazyLock<usize> = LazyLock::new(|| {
    thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS))
});

/// The results, in the order of the items.
pub fn parallel_map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() <= BATCH {
        return items.iter().map(work).collect();
    }
    let (batches, next) = (items.chunks(BATCH).collect::<Vec<_>>(), AtomicUsize::new(0));
    let take_batches = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = numbers.map_while(|number| Some((number, *batches.get(number)?)));
        taken.map(|(number, batch)| (number, batch.iter().map(&work).collect())).collect()
    };
    let threads = *THREADS;
    let mut done = thread::scope(|scope| {
        // The share of a thread that cannot be started falls to the others.
        let start = |_| thread::Builder::new().spawn_scoped(scope, take_batches).ok();
        let others: Vec<_> = (1..threads.min(batches.len())).filter_map(start).collect();
        let mut done: Vec<(usize, Vec<R>)> = take_batches();
        done.extend(others.into_iter().flat_map(joined));
        done
    });
    done.sort_unstable_by_key(|(number, _)| *number);
    let mut results = Vec::with_capacity(items.len());
    results.extend(done.into_iter().flat_map(|(_, batch)| batch));
    results
}

/// Does two things at once.
pub fn both<A: Send, B>(aside: impl Fn() -> A + Sync, here: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let other = thread::Builder::new().spawn_scoped(scope, &aside);
        let second = here();
        // If no thread can be started, they are done in turn.
        (other.map_or_else(|_| aside(), joined), second)
    })
}

fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
