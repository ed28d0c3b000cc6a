//! What is worth learning from some cells: errors and their fixes, repeated code, skills used.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::kernel::history::Cell;

/// Items under each heading.
const SHOWN: usize = 8;
const LINE_CHARS: usize = 140;
/// How many cells after an error may hold its fix.
const FIX_WITHIN: usize = 5;
/// Shorter code is not worth a skill.
const REPEATED_CHARS: usize = 20;

static LITERAL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""[^"]*"|'[^']*'|\b\d[\d_.]*"#).ok());

pub fn digest(kernels: &[(String, Vec<Cell>)], skills: &[String]) -> String {
    let cells: Vec<&Cell> = kernels.iter().flat_map(|(_, cells)| cells).collect();
    let sections = [
        ("Errors, the latest first", errors(kernels)),
        ("Repeated code", repeats(&cells)),
        ("Skills used", uses(&cells, skills)),
    ];
    let mut lines = Vec::new();
    for (title, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        lines.push(format!("{title}:"));
        lines.extend(items.iter().take(SHOWN).map(|item| format!("- {item}")));
        lines.extend((items.len() > SHOWN).then(|| format!("- and {} more", items.len() - SHOWN)));
    }
    match lines.is_empty() {
        true => "No errors, repeated code or skills since the last review.".to_owned(),
        false => lines.join("\n"),
    }
}

/// Some code on one short line.
fn brief<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines: Vec<_> = lines.map(str::trim).filter(|line| !line.is_empty()).take(20).collect();
    let joined = lines.join(" ⏎ ");
    match joined.char_indices().nth(LINE_CHARS) {
        Some((end, _)) => format!("{}…", &joined[..end]),
        None => joined,
    }
}

fn failure(cell: &Cell) -> Option<String> {
    let Some(outcome) = &cell.outcome else { return Some("the kernel died".to_owned()) };
    let error = outcome.error.as_ref()?;
    let is_message = |line: &&str| line.split(':').next().is_some_and(|it| it.ends_with(error));
    Some(outcome.output.lines().rfind(is_message).map_or(error.clone(), |it| brief(it.lines())))
}

fn errors(kernels: &[(String, Vec<Cell>)]) -> Vec<String> {
    let mut items = Vec::new();
    for (id, cells) in kernels {
        for (index, cell) in cells.iter().enumerate() {
            if let Some(failure) = failure(cell) {
                let (number, fix) = (cell.number, fix(cell, &cells[index + 1..]));
                items.push(format!("{id} cell {number}: {failure}\n  {fix}"));
            }
        }
    }
    items.reverse();
    items
}

/// The lines of `cell` that `other` lacks.
fn only_in(cell: &Cell, other: &Cell) -> String {
    let theirs: BTreeSet<_> = other.code.lines().collect();
    brief(cell.code.lines().filter(|line| !theirs.contains(line)))
}

/// The share of their words that two cells have in common.
fn likeness(one: &Cell, other: &Cell) -> f64 {
    let [one, other] = [one, other].map(|cell| {
        let words = cell.code.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.filter(|word| !word.is_empty()).collect::<BTreeSet<_>>()
    });
    2.0 * one.intersection(&other).count() as f64 / (one.len() + other.len()).max(1) as f64
}

fn fix(failed: &Cell, later: &[Cell]) -> String {
    let worked: Vec<_> = later.iter().take(FIX_WITHIN).filter(|it| failure(it).is_none()).collect();
    let whole = brief(failed.code.lines());
    let best = worked.iter().enumerate().rev().map(|(at, cell)| (likeness(failed, cell), at));
    match best.max_by(|one, other| one.0.total_cmp(&other.0)).filter(|(like, _)| *like >= 0.5) {
        Some((_, at)) => {
            let retry = worked[at];
            let (was, now) = (only_in(failed, retry), only_in(retry, failed));
            let between = brief(worked[..at].iter().flat_map(|cell| cell.code.lines()));
            let was = if was.is_empty() { &whole } else { &was };
            let how = match () {
                () if !now.is_empty() => format!(": {now}"),
                () if retry.code.trim() != failed.code.trim() => ", without that".to_owned(),
                () if !between.is_empty() => format!(", unchanged after: {between}"),
                () => ", unchanged".to_owned(),
            };
            format!("failed: {was}\n  worked in cell {}{how}", retry.number)
        }
        None => match worked.first() {
            Some(next) => format!("failed: {whole}\n  next to work: {}", brief(next.code.lines())),
            None => format!("failed: {whole}"),
        },
    }
}

/// Code with its numbers and strings blanked, since those would be a skill's arguments.
fn shape(code: &str) -> String {
    let code = code.trim();
    LITERAL.as_ref().map_or(code.into(), |literal| literal.replace_all(code, "_")).into_owned()
}

/// Whole cells that ran twice, and lines that three other cells share.
fn repeats(cells: &[&Cell]) -> Vec<String> {
    fn repeats<'a>(codes: impl Iterator<Item = &'a str>, least: usize) -> Vec<(usize, &'a str)> {
        let mut counts = BTreeMap::new();
        for code in codes.filter(|code| code.trim().len() >= REPEATED_CHARS) {
            counts.entry(shape(code)).or_insert((0, code)).0 += 1;
        }
        counts.into_values().filter(|(count, _)| *count >= least).collect()
    }
    // A retry is an error's story, not a habit.
    let cells: Vec<_> = cells.iter().filter(|cell| failure(cell).is_none()).collect();
    let mut found = repeats(cells.iter().map(|cell| cell.code.as_str()), 2);
    let whole: BTreeSet<_> = found.iter().map(|(_, code)| shape(code)).collect();
    let rest = cells.iter().filter(|cell| !whole.contains(&shape(&cell.code)));
    let lines = rest.flat_map(|cell| {
        cell.code.lines().map(|line| (shape(line), line)).collect::<BTreeMap<_, _>>().into_values()
    });
    found.extend(repeats(lines.filter(|line| !line.contains("import ")), 3));
    found.sort_by_key(|(count, code)| std::cmp::Reverse(count * code.len()));
    found.iter().map(|(count, code)| format!("in {count} cells: {}", brief(code.lines()))).collect()
}

fn uses(cells: &[&Cell], skills: &[String]) -> Vec<String> {
    let item = |skill: &String| {
        let names_it = |rest: &str| {
            rest.split(|c: char| !c.is_alphanumeric() && c != '_').next() == Some(skill)
        };
        let using = cells.iter().filter(|cell| cell.code.split("skills.").skip(1).any(names_it));
        let (count, failed) = (using.clone().count(), using.filter_map(|it| failure(it)).count());
        let failed = if failed > 0 { format!(", {failed} failed") } else { String::new() };
        let cells = if count == 1 { "cell" } else { "cells" };
        (count > 0).then(|| (count, format!("{skill}: {count} {cells}{failed}")))
    };
    let mut items: Vec<_> = skills.iter().filter_map(item).collect();
    items.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
    items.into_iter().map(|(_, item)| item).collect()
}
