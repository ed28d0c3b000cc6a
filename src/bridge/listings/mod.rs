//! `vars`, for which Jupyter's protocol has no request. Each language needs code of its own, which
//! prints the answer, or nothing for an unknown name, and leaves no name behind.

/// `None` for a language that has none. `variable` is the one to describe, or else all are listed.
pub fn code(language: &str, variable: Option<&str>) -> Option<String> {
    // Python and R both read a JSON string as a literal.
    let literal = |text: &str| serde_json::Value::from(text).to_string();
    let name = literal(variable.unwrap_or_default());
    match language.to_lowercase().as_str() {
        "python" => Some(format!(
            "(lambda own, space: (exec({}, own), own['describe'](space, {name}))[0])({{}}, globals())",
            literal(include_str!("listing.py"))
        )),
        "r" => Some(format!(
            "base::eval(base::quote({}), base::baseenv())({name})",
            include_str!("listing.R")
        )),
        _ => None,
    }
}
