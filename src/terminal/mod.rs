//! What happens on a terminal, as plain computation: nothing here does I/O.

pub mod keys;
pub mod line_discipline;
pub mod plan;
pub mod profile;
pub mod prompts;
pub mod python;
pub mod readiness;
pub mod screen;
mod sql;
pub mod transaction;
