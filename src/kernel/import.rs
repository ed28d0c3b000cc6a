//! A notebook, or a script divided by `# %%`, as cells to run.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::programs::blocks::ends_in_python_string;
use crate::protocol::{CellSource, Prose};

/// An error is the cause, as a clause that may follow "it".
type Parsed = Result<Vec<CellSource>, String>;

#[derive(Deserialize)]
struct Notebook {
    nbformat: u32,
    #[serde(default)]
    metadata: Value,
    #[serde(default)]
    cells: Vec<Value>,
}

/// For a kernel that runs `language`.
pub fn notebook(text: &str, language: &str) -> Parsed {
    let notebook: Notebook = serde_json::from_str(text)
        .map_err(|error| format!("is not a notebook ({error}). Check that Jupyter opens it"))?;
    if notebook.nbformat != 4 {
        return Err(format!(
            "has notebook format {}, not 4. Convert it with `jupyter nbconvert --to notebook`",
            notebook.nbformat
        ));
    }
    let metadata = &notebook.metadata;
    let own = metadata["kernelspec"]["language"].as_str();
    if let Some(own) = own.or(metadata["language_info"]["name"].as_str())
        && !can_run(&language.to_lowercase(), &own.to_lowercase())
    {
        return Err(format!(
            "is a notebook in {own}, and this kernel runs {language}. Run a cell with kernel set \
             to one for {own}, and import it into that session"
        ));
    }
    Ok(grouped(notebook.cells))
}

fn can_run(kernels: &str, notebooks: &str) -> bool {
    match kernels {
        "python" => notebooks.contains("python"),
        "typescript" => ["typescript", "javascript"].contains(&notebooks),
        _ => kernels == notebooks,
    }
}

pub fn script(text: &str) -> Vec<CellSource> {
    let mut cells = Vec::new();
    let (mut is_markdown, mut source) = (false, String::new());
    for line in text.split_inclusive('\n') {
        let title = line.strip_prefix("# %%").or(line.strip_prefix("#%%"));
        // `# %%time` is a magic that has been commented out.
        let title = title.filter(|title| !title.starts_with(char::is_alphanumeric));
        match title {
            Some(title) if !ends_in_python_string(&source) => {
                cells.push(script_cell(is_markdown, &std::mem::take(&mut source)));
                is_markdown = title.contains("[markdown]") || title.contains("[md]");
            }
            _ => source.push_str(line),
        }
    }
    cells.push(script_cell(is_markdown, &source));
    grouped(cells)
}

fn script_cell(is_markdown: bool, source: &str) -> Value {
    let source = source.trim_matches('\n');
    if !is_markdown {
        return json!({"cell_type": "code", "source": source});
    }
    let uncommented = |line| {
        let text = str::strip_prefix(line, '#').unwrap_or(line);
        text.strip_prefix(' ').unwrap_or(text)
    };
    let lines: Vec<&str> = source.lines().map(uncommented).collect();
    json!({"cell_type": "markdown", "metadata": {}, "source": lines.join("\n")})
}

/// A cell's text, which a notebook may hold whole or as a list of lines.
pub fn source_of(cell: &Value) -> String {
    match &cell["source"] {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        whole => whole.as_str().unwrap_or_default().to_owned(),
    }
}

/// The text of those that are Markdown.
pub fn markdown(cells: &[Value]) -> impl Iterator<Item = String> {
    cells.iter().filter(|cell| cell["cell_type"] == "markdown").map(source_of)
}

/// Each cell of code, with the others that stand around it.
fn grouped(cells: Vec<Value>) -> Vec<CellSource> {
    let mut sources: Vec<CellSource> = Vec::new();
    let mut above = Vec::new();
    for cell in cells.into_iter().filter(Value::is_object) {
        let tags = cell["metadata"]["tags"].as_array();
        let has_tag = |wanted: &str| tags.is_some_and(|tags| tags.iter().any(|tag| tag == wanted));
        let code = source_of(&cell).replace("\r\n", "\n");
        if cell["cell_type"] != "code" || has_tag("skip-execution") {
            above.push(cell);
        } else if !code.trim().is_empty() {
            let prose = Prose {
                above: std::mem::take(&mut above),
                below: Vec::new(),
                tags: tags.cloned().unwrap_or_default(),
            };
            let may_fail = has_tag("raises-exception");
            sources.push(CellSource { code, prose, may_fail, ..CellSource::default() });
        }
    }
    if sources.is_empty() && !above.is_empty() {
        sources.push(CellSource::default());
    }
    if let Some(last) = sources.last_mut() {
        last.prose.below = above;
    }
    sources
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::undivided("a = 1\nb = 2\n", &["a = 1\nb = 2"])]
    #[case::divided("# %%\na\n\n#%% Title\nb\n", &["a", "b"])]
    #[case::a_divider_in_a_string("s = \"\"\"\n# %%\n\"\"\"\n", &["s = \"\"\"\n# %%\n\"\"\""])]
    #[case::a_magic_in_a_comment("a\n# %%time\nb\n", &["a\n# %%time\nb"])]
    #[case::markdown_is_not_code("# %% [markdown]\n# It's\n# %%\na\n", &["a"])]
    #[case::nothing("\n", &[])]
    fn a_script_is_divided(#[case] text: &str, #[case] expected: &[&str]) {
        let codes: Vec<String> = script(text).into_iter().map(|cell| cell.code).collect();
        assert_eq!(codes, expected);
    }

    #[test]
    fn prose_stays_around_its_code() {
        let cells = script("# %% [markdown]\n# # Sales\n#\n# Up.\n# %%\na\n# %% [md]\n# End\n");
        assert_eq!(source_of(&cells[0].prose.above[0]), "# Sales\n\nUp.");
        assert_eq!(source_of(&cells[0].prose.below[0]), "End");
    }

    #[rstest]
    #[case::not_json("<<<<<<< HEAD", "is not a notebook")]
    #[case::old(r#"{"nbformat": 3, "worksheets": []}"#, "format 3")]
    #[case::in_r(r#"{"nbformat": 4, "metadata": {"kernelspec": {"language": "R"}}}"#, "in R")]
    fn a_notebook_is_refused_with_the_cause(#[case] text: &str, #[case] cause: &str) {
        assert!(notebook(text, "Python").unwrap_err().contains(cause));
    }
}
