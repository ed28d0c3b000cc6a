//! Editing JSON with comments and trailing commas, leaving the rest of the text as it is.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value};

/// No host reads the rest of what the parser would let pass.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn parse(text: &str) -> Result<Value, String> {
    let root = CstRootNode::parse(text, &DIALECT).map_err(|error| {
        format!(
            "line {}, column {}: {}",
            error.line_display(),
            error.column_display(),
            error.kind()
        )
    })?;
    Ok(root.to_serde_value().unwrap_or_else(|| Map::new().into()))
}

pub fn merge(text: &str, patch: &Map<String, Value>) -> Option<String> {
    let root = CstRootNode::parse(text, &DIALECT).ok()?;
    merge_into(&root.object_value_or_create()?, patch);
    Some(root.to_string())
}

pub fn remove(text: &str, parents: &[&str], key: &str) -> Option<String> {
    let root = CstRootNode::parse(text, &DIALECT).ok()?;
    object_at(&root, parents)?.get(key)?.remove();
    Some(root.to_string())
}

pub fn replace_items(text: &str, keys: &[&str], old: &[Value], new: &[Value]) -> Option<String> {
    let root = CstRootNode::parse(text, &DIALECT).ok()?;
    let (key, parents) = keys.split_last()?;
    let array = object_at(&root, parents)?.array_value(key)?;
    for item in array.elements() {
        if item.to_serde_value().is_some_and(|value| old.contains(&value)) {
            item.remove();
        }
    }
    for item in new {
        array.append(input(item));
    }
    Some(root.to_string())
}

fn object_at(root: &CstRootNode, keys: &[&str]) -> Option<CstObject> {
    keys.iter().try_fold(root.object_value()?, |object, key| object.object_value(key))
}

fn merge_into(object: &CstObject, patch: &Map<String, Value>) {
    for (key, value) in patch {
        match (object.get(key), value) {
            (None, _) => drop(object.append(key, input(value))),
            (Some(old), Value::Object(inner)) => merge_into(&old.object_value_or_set(), inner),
            (Some(old), _) if old.to_serde_value().as_ref() == Some(value) => {}
            (Some(old), _) => old.set_value(input(value)),
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
