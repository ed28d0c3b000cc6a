//! Lists the kernel's Python package for `src/kernel/mod.rs` to embed.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const PACKAGE: &str = "src/kernel/python";

fn sources(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            sources(&path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "py") {
            found.push(path);
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={PACKAGE}");
    let mut found = Vec::new();
    sources(Path::new(PACKAGE), &mut found)?;
    found.sort();
    let mut list = String::from("&[");
    for path in found {
        let name = path.strip_prefix(PACKAGE)?;
        let source = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})"#);
        writeln!(list, "({name:?}, include_str!({source})),")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("package.rs"), list + "]")?)
}
