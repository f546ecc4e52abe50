//! The plan, work by hand, and one story with either runner.
