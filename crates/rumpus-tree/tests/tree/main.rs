#![allow(clippy::unwrap_used)]

mod config;
mod folder;
mod index;
mod repository;
mod scratch;
mod walk;
