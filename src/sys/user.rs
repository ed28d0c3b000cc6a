//! The user's account, for hosts that start the server with an empty environment.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct Account {
    pub name: PathBuf,
    pub home: PathBuf,
    pub shell: PathBuf,
}

pub fn account() -> Option<Account> {
    let mut strings = vec![0; 16 << 10];
    let mut found = std::ptr::null_mut();
    // SAFETY: `entry` points into `strings`, and is read only after the call has filled it.
    unsafe {
        let mut entry: libc::passwd = std::mem::zeroed();
        let uid = libc::geteuid();
        libc::getpwuid_r(uid, &mut entry, strings.as_mut_ptr(), strings.len(), &mut found);
        let text = |field| PathBuf::from(OsStr::from_bytes(CStr::from_ptr(field).to_bytes()));
        (!found.is_null()).then(|| Account {
            name: text(entry.pw_name),
            home: text(entry.pw_dir),
            shell: text(entry.pw_shell),
        })
    }
}

pub fn home() -> Option<PathBuf> {
    let set = std::env::var_os("HOME").filter(|home| !home.is_empty());
    set.map(PathBuf::from).or_else(|| Some(account()?.home))
}
