//! What happens on a terminal, as plain computation: nothing here does I/O or names a program.

pub mod keys;
pub mod line_discipline;
pub mod marks;
mod prompt_text;
pub mod prompts;
pub mod questions;
pub mod readiness;
pub mod screen;
pub mod typing;
