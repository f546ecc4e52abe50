//! Records as they were last parsed. A worker reads the same ones again and again.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::Record;
use crate::error::Result;
use crate::schema;

/// A record's bytes, and what they hold.
type Entry = (Vec<u8>, Box<dyn Any + Send + Sync>);

/// By folder and key.
#[derive(Default)]
pub struct Parsed(Mutex<HashMap<(&'static str, String), Arc<Entry>>>);

impl Parsed {
    /// What these bytes hold. They are parsed unless they are the same as the last time.
    pub fn load<T: Record>(&self, key: &str, bytes: Vec<u8>) -> Result<T> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let place = (T::FOLDER, key.to_owned());
        let last = entries().get(&place).cloned().filter(|last| last.0 == bytes);
        if let Some(record) = last.as_ref().and_then(|last| last.1.downcast_ref::<T>()) {
            return Ok(record.clone());
        }
        let record: T = schema::load(&bytes)?.value;
        entries().insert(place, Arc::new((bytes, Box::new(record.clone()))));
        Ok(record)
    }
}
