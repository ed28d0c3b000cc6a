//! Calls on open files that the standard library lacks, or has only for Unix.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use rustix::io::FdFlags;

/// Keeps it open in the programs that this process starts.
pub fn let_inherit(descriptor: &impl AsFd) -> io::Result<()> {
    Ok(rustix::io::fcntl_setfd(descriptor, FdFlags::empty())?)
}

pub fn redirect_stderr(file: File) -> io::Result<()> {
    Ok(rustix::stdio::dup2_stderr(file)?)
}

/// One `read`. Nothing is left in a buffer, where a wait on the descriptor would not see it.
pub fn read(descriptor: &impl AsFd, buffer: &mut [u8]) -> io::Result<usize> {
    Ok(rustix::io::read(descriptor, buffer)?)
}

/// Gives `file` the owner and group of `other`.
pub fn copy_owner(file: &File, other: &Metadata) -> io::Result<()> {
    std::os::unix::fs::fchown(file, Some(other.uid()), Some(other.gid()))
}
