//! The machine, driven by a made-up program and made-up callers.

mod properties;
mod scenarios;
mod world;
