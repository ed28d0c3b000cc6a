//! The one error type. Every message is read by a model that must recover in one step, so it
//! names the cause and what to do next.

use std::io::{self, ErrorKind};

use crate::wording::{Audience, Wording};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The call could not be done, and the text says why.
    #[error("{0}")]
    Refused(String),
    /// The same, where the advice names a tool or a command.
    #[error("{}", .0.to(Audience::Model))]
    Advised(Wording),
    #[error("Could not {action}: {source}.{}", advice(source))]
    Io { action: String, source: io::Error },
}

impl Error {
    pub fn wording(&self) -> Wording {
        match self {
            Self::Advised(wording) => wording.clone(),
            Self::Refused(_) | Self::Io { .. } => self.to_string().into(),
        }
    }
}

pub fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENFILE | libc::EMFILE))
}

fn advice(error: &io::Error) -> &'static str {
    if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) {
        " The disk is full: free some space, then try again."
    } else if is_out_of_descriptors(error) || error.kind() == ErrorKind::WouldBlock {
        " The system is out of descriptors or processes: close some sessions, then try again."
    } else {
        ""
    }
}

/// Returns early with [`Error::Refused`].
#[macro_export]
macro_rules! refuse {
    ($($format:tt)*) => {
        return Err($crate::error::Error::Refused(format!($($format)*)))
    };
}

/// Returns early with [`Error::Advised`]: `advise!(|to| "Start one with {}.", to.exec())`.
#[macro_export]
macro_rules! advise {
    (|$audience:ident| $($format:tt)*) => {
        return Err($crate::error::Error::Advised($crate::wording::Wording::new(
            |$audience| format!($($format)*),
        )))
    };
}

/// Says what was being done when the operating system refused.
pub trait Doing<T> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T> {
        self.map_err(|source| Error::Io { action: action.to_string(), source: source.into() })
    }
}
