//! Replays traces of real programs through the screen and the rules.
//!
//! To make a test of a wrong verdict, put its trace in `fixtures/traces/` and correct the verdict.

use std::fs;
use std::path::{Path, PathBuf};

use rstest::rstest;

use super::Observer;
use super::trace::{Bytes, TraceLine, Traced, TracedVerdict};
use crate::programs::Programs;
use crate::store::files::JsonLines;

const TRACES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/traces");

/// Checks each verdict against the one that was logged. Returns them, each with its screen.
fn replay(path: &Path) -> Vec<(TracedVerdict, String)> {
    let mut lines = JsonLines::read::<TraceLine>(path).into_iter();
    let Some(TraceLine { at, what: Traced::Start { size, kernel, token } }) = lines.next() else {
        panic!("{} does not begin at the start", path.display());
    };
    let mut observer = Observer::new(at, size, kernel, &token, Programs::built_in().into());
    let raw = |Bytes(text)| text.chars().map(|c| c as u8).collect::<Vec<u8>>();
    let mut verdicts = Vec::new();
    for TraceLine { at, what } in lines {
        match what {
            Traced::Start { .. } => panic!("{} starts twice", path.display()),
            Traced::Output { bytes } => observer.on_output(at, &raw(bytes)),
            Traced::Echo { bytes } => observer.on_echo(at, &raw(bytes), false),
            Traced::Input { kind } => observer.on_input(at, kind, false),
            Traced::Write => observer.on_write(at),
            Traced::Request { is_cell } => observer.on_request(at, is_cell),
            Traced::Resize { size } => observer.on_resize(at, size),
            Traced::Finish => observer.on_finish(at),
            Traced::Look { sample, rule, verdict: logged } => {
                let is_secret = logged.as_ref().is_some_and(|logged| logged.prompt.is_none());
                let verdict =
                    observer.look(at, &sample).map(|it| TracedVerdict::of(&it, is_secret));
                assert_eq!(verdict, logged, "{} at {at:?}, by {rule}", path.display());
                verdicts.extend(verdict.map(|verdict| (verdict, observer.screen().picture())));
            }
        }
    }
    verdicts
}

#[test]
fn every_trace_gives_its_verdicts_again() {
    let in_folder = |folder| fs::read_dir(Path::new(TRACES).join(folder)).unwrap();
    let entries = in_folder("").chain(in_folder("survey")).map(|entry| entry.unwrap().path());
    let paths: Vec<PathBuf> = entries.filter(|path| path.is_file()).collect();
    assert!(paths.len() > 80);
    for path in paths {
        assert!(!replay(&path).is_empty(), "{} has no verdict", path.display());
    }
}

/// `scripts/record-traces` has what was typed. Each program is made to show 42 at the end, after
/// a pause in which it is silent or imitates its prompt.
#[rstest]
#[case("python", &[">>> ", "... ", ">>> "], true)]
#[case("python-no-probe", &[">>> ", "... ", ">>> "], false)]
#[case("python-behind-script", &[">>> "], false)]
#[case("bash", &["$ ", "Password: ", "$ "], true)]
#[case("bash-no-probe", &["$ ", "Password: ", "$ "], false)]
#[case("node", &["> "], false)]
#[case("gdb", &["(gdb) ", ">", "(gdb) "], true)]
#[case("sqlite", &["sqlite> ", "   ...> ", "sqlite> "], true)]
#[case("kernel", &["number? "], true)]
fn a_real_program_waits_at_its_prompts_and_not_before(
    #[case] name: &str,
    #[case] expected: &[&str],
    #[case] is_sure: bool,
) {
    let verdicts = replay(&Path::new(TRACES).join(format!("{name}.jsonl")));
    let mut prompts: Vec<&str> =
        verdicts.iter().filter_map(|(it, _)| it.prompt.as_deref()).collect();
    prompts.dedup();
    assert_eq!(prompts, expected);
    assert!(verdicts.iter().all(|(verdict, _)| verdict.evidence.is_sure() == is_sure));
    let (_, last_screen) = verdicts.last().unwrap();
    assert!(last_screen.lines().any(|line| line.ends_with("42")), "{last_screen}");
}
