//! All that saga does in one way on Linux and in another elsewhere. Both files give the same names.

#[cfg(target_os = "linux")]
mod linux;
// The tests run it on Linux too, since they run nowhere else.
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", allow(dead_code))]
mod portable;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

/// What has happened in a folder that a `Tripwire` watches.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Trip {
    File(std::ffi::OsString),
    Folder(std::ffi::OsString),
    /// It was removed, or its permissions have changed.
    Itself,
    Moved,
}
