//! Lists the files that the binary embeds, so that adding one takes no Rust.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    embed("src/kernel/python", Some("py"), "package.rs")?;
    embed("src/kernel/javascript", Some("cjs"), "javascript.rs")?;
    embed("src/programs/profiles", Some("toml"), "profiles.rs")?;
    embed("suite", None, "suite.rs")?;
    embed("src/programs/shims", None, "shims.rs")
}

/// Writes a slice of each file's path within `folder` and its text.
fn embed(folder: &str, extension: Option<&str>, output: &str) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut found = Vec::new();
    find_files(Path::new(folder), &mut found)?;
    if let Some(wanted) = extension {
        found.retain(|path| path.extension().is_some_and(|extension| extension == wanted));
    }
    found.sort();
    let mut list = String::from("&[");
    for path in found {
        let name = path.strip_prefix(folder)?;
        let source = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})"#);
        writeln!(list, "({name:?}, include_str!({source})),")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(output), list + "]")?)
}

fn find_files(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.ends_with("__pycache__") || path.ends_with(".DS_Store") {
            continue;
        }
        if path.is_dir() {
            find_files(&path, found)?;
        } else {
            found.push(path);
        }
    }
    Ok(())
}
