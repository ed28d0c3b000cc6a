//! The history as a Jupyter notebook, with the outputs that Jupyter would have stored.

use serde_json::{Map, Value, json};

use super::{change_of_folder, portable_code, set_aside};
use crate::kernel::history::{Cell, CellEnd, ShownValue, ValueRole};
use crate::protocol::{Image, Interpreter, Language};

pub fn notebook(cells: &[Cell], Interpreter { python, version }: &Interpreter) -> String {
    let metadata = json!({
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python", "version": version},
        "replhold": {"python": python},
    });
    assembled(cells, metadata, change_of_folder)
}

/// For any kernel but our Python.
pub fn notebook_in(cells: &[Cell], Language { kernel, name, version }: &Language) -> String {
    let mut metadata = json!({ "language_info": {"name": name, "version": version} });
    // A connection file need not name one.
    if !kernel.is_empty() {
        metadata["kernelspec"] = json!({"name": kernel, "display_name": kernel, "language": name});
    }
    // Of these, only our JavaScript kernel is ever moved.
    let moving =
        |cell: &Cell| Some(format!("process.chdir({})", json!(cell.cwd.as_ref()?.to_str()?)));
    assembled(cells, metadata, moving)
}

fn assembled(cells: &[Cell], metadata: Value, moving: fn(&Cell) -> Option<String>) -> String {
    let mut all = Vec::new();
    for cell in cells {
        all.extend(moving(cell).map(|code| unexecuted(&code)));
        all.extend(cell.prose.above.iter().cloned());
        all.extend(notebook_cell(cell));
        all.extend(cell.prose.below.iter().cloned());
    }
    for (number, cell) in (1..).zip(&mut all) {
        cell["id"] = format!("cell-{number}").into();
    }
    let notebook = json!({"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": all});
    format!("{notebook:#}\n")
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn unexecuted(code: &str) -> Value {
    json!({"cell_type": "code", "execution_count": null, "metadata": {}, "source": lines(code), "outputs": []})
}

fn notebook_cell(cell: &Cell) -> Option<Value> {
    let (Some(end), None) = (&cell.outcome, cell.why_unrepeatable()) else {
        return Some(
            json!({"cell_type": "raw", "metadata": {}, "source": lines(&set_aside(cell))}),
        );
    };
    let code = Some(portable_code(cell)).filter(|code| !code.trim().is_empty())?;
    let mut tags = cell.prose.tags.clone();
    // It lets a run go on past the cell, as the session did.
    let may_fail = json!("raises-exception");
    if end.error.is_some() && !tags.contains(&may_fail) {
        tags.push(may_fail);
    }
    let metadata = if tags.is_empty() { json!({}) } else { json!({ "tags": tags }) };
    Some(json!({
        "cell_type": "code",
        "execution_count": cell.number,
        "metadata": metadata,
        "source": lines(&code),
        "outputs": outputs(cell.number, end, end.load_images().collect()),
    }))
}

/// Divides what the terminal showed into what was printed and the values between.
fn outputs(number: u64, end: &CellEnd, images: Vec<Image>) -> Vec<Value> {
    let mut images: Vec<Option<Image>> = images.into_iter().map(Some).collect();
    let mut outputs = Vec::new();
    let mut rest = end.output.as_str();
    for shown in &end.shown {
        let image = shown.image.and_then(|index| images.get_mut(index)?.take());
        match split_around(rest, shown) {
            Some((before, after)) => {
                outputs.extend(stream(before));
                rest = after;
            }
            // The stream has it in some form.
            None if shown.html.is_none() && image.is_none() => continue,
            None => {}
        }
        outputs.push(value(number, end, shown, image));
    }
    outputs.extend(stream(rest));
    let display = |image: Image| json!({"output_type": "display_data", "metadata": {}, "data": {image.mime: image.data}});
    outputs.extend(images.into_iter().flatten().map(display));
    outputs
}

/// What comes before and after the text of `shown`, which ends a line.
fn split_around<'a>(output: &'a str, shown: &ShownValue) -> Option<(&'a str, &'a str)> {
    let text = format!("{}\n", shown.text);
    let starts_line = |at: &usize| *at == 0 || output[..*at].ends_with('\n');
    let at = match shown.role {
        ValueRole::Display => output.match_indices(&text).map(|(at, _)| at).find(starts_line),
        ValueRole::Result | ValueRole::Traceback => output.rfind(&text),
    }?;
    Some((&output[..at], &output[at + text.len()..]))
}

fn stream(text: &str) -> Option<Value> {
    (!text.is_empty())
        .then(|| json!({"output_type": "stream", "name": "stdout", "text": lines(text)}))
}

fn value(number: u64, end: &CellEnd, shown: &ShownValue, image: Option<Image>) -> Value {
    let mut data = Map::new();
    data.insert("text/plain".to_owned(), json!(lines(&shown.text)));
    data.extend(shown.html.as_deref().map(|html| ("text/html".to_owned(), json!(lines(html)))));
    data.extend(image.map(|image| (image.mime, image.data.into())));
    match shown.role {
        ValueRole::Display => json!({"output_type": "display_data", "metadata": {}, "data": data}),
        ValueRole::Result => {
            json!({"output_type": "execute_result", "execution_count": number, "metadata": {}, "data": data})
        }
        ValueRole::Traceback => {
            let name = end.error.as_deref().unwrap_or_default();
            let message = shown.text.rsplit_once(&format!("{name}: ")).map_or("", |(_, it)| it);
            let traceback: Vec<&str> = shown.text.lines().collect();
            json!({"output_type": "error", "ename": name, "evalue": message, "traceback": traceback})
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::after_prints("10\n1\n", ValueRole::Result, &["stream", "execute_result"])]
    #[case::not_within_a_line("21\n1\nend\n", ValueRole::Display, &["stream", "display_data", "stream"])]
    #[case::alone("1\n", ValueRole::Result, &["execute_result"])]
    #[case::not_to_be_found("2\n", ValueRole::Result, &["stream"])]
    fn a_value_is_taken_out_of_the_stream(
        #[case] output: &str,
        #[case] role: ValueRole,
        #[case] expected: &[&str],
    ) {
        let shown = vec![ShownValue { role, text: "1".to_owned(), html: None, image: None }];
        let end = CellEnd { output: output.to_owned(), shown, ..CellEnd::default() };
        let kinds: Vec<Value> =
            outputs(1, &end, Vec::new()).iter().map(|it| it["output_type"].clone()).collect();
        assert_eq!(kinds, expected);
    }
}
