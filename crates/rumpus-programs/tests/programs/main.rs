#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod caching;
mod inferred;
mod machine;
mod managers;
mod planted;
