//! The places that `-j` counts. A story makes room for the next one while it lands, and waits for a
//! place again if it then needs an agent.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::Result;
use crate::state::{State, Turn};
use crate::sys::Cancel;

/// Each story that waits to land has a worktree, and a base that grows old.
const MOST_LANDING: usize = 16;

pub struct Places<'a> {
    count: usize,
    state: &'a State,
    tally: Mutex<Tally>,
    scheduler: SyncSender<()>,
}

#[derive(Default)]
struct Tally {
    held: usize,
    /// By stories that have had one. They go before new stories.
    wanted: usize,
    /// A new story waits for a place.
    has_queue: bool,
}

/// One worker's claim, until it is dropped.
pub struct Place<'a> {
    places: &'a Places<'a>,
    is_held: bool,
    pub is_landing: bool,
    /// Its `SAGA_SLOT`. The lowest numbers are left to the agents.
    pub slot: Arc<AtomicU64>,
    reservation: Option<Turn>,
}

impl<'a> Places<'a> {
    pub fn new(count: usize, state: &'a State, scheduler: SyncSender<()>) -> Self {
        Self { count, state, tally: Mutex::default(), scheduler }
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a new story, beside those that are `running`.
    pub fn take(&self, running: usize) -> Option<Place<'_>> {
        let mut tally = self.tally();
        let has_room = running < self.count.saturating_add(MOST_LANDING);
        (has_room && tally.held + tally.wanted < self.count).then(|| {
            tally.held += 1;
            let slot = Arc::default();
            Place { places: self, is_held: true, is_landing: false, slot, reservation: None }
        })
    }

    pub fn note_queue(&self, has_queue: bool) {
        self.tally().has_queue = has_queue;
    }

    fn wake_scheduler(&self) {
        // It has been woken already if this fails.
        _ = self.scheduler.try_send(());
    }
}

impl Place<'_> {
    /// Takes the lowest free slot that is at least `least`, in place of its own.
    pub fn take_slot(&mut self, least: usize) -> Result<u64> {
        let (slot, reservation) = self.places.state.take_slot(least as u64)?;
        self.slot.store(slot, Ordering::Relaxed);
        self.reservation = Some(reservation);
        Ok(slot)
    }

    /// Whether another story would start in it during a landing.
    pub fn is_awaited(&self) -> bool {
        self.places.count > 1 && !self.is_landing && self.places.tally().has_queue
    }

    pub fn give_up_for_landing(&mut self) -> Result<()> {
        // With one place, each story builds on the last, and no two gates ever run at once.
        if self.places.count > 1 && !std::mem::replace(&mut self.is_landing, true) {
            self.take_slot(self.places.count)?;
            self.give_up();
            self.places.wake_scheduler();
        }
        Ok(())
    }

    /// After a landing that has led to more work.
    pub fn take_again(&mut self, cancel: &Cancel) -> Result<()> {
        self.places.tally().wanted += 1;
        while !cancel.is_set() && !self.try_take() {
            std::thread::sleep(Duration::from_millis(20));
        }
        self.places.tally().wanted -= 1;
        // It was counted twice for a moment.
        self.places.wake_scheduler();
        cancel.check()?;
        self.is_landing = false;
        self.take_slot(0).map(drop)
    }

    fn try_take(&mut self) -> bool {
        let mut tally = self.places.tally();
        self.is_held = tally.held < self.places.count;
        tally.held += usize::from(self.is_held);
        self.is_held
    }

    fn give_up(&mut self) {
        self.places.tally().held -= usize::from(std::mem::take(&mut self.is_held));
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.reservation = None;
        self.give_up();
    }
}
