//! The pass before serde. It checks arguments against their tool's schema, forgives the ways in
//! which models and hosts spell them, and words what is wrong better than serde would.

use serde_json::{Map, Value};

use super::text::shorten;
use crate::error::{Error, Result};
use crate::refuse;

/// Gives each argument the type that `schema` declares, and drops those that stand for a default.
pub fn coerce(tool: &str, schema: &Value, given: Map<String, Value>) -> Result<Map<String, Value>> {
    let required = schema["required"].as_array().map(Vec::as_slice).unwrap_or_default();
    let mut checked = Map::new();
    for (name, value) in given {
        let Some(property) = schema["properties"].get(&name) else {
            let known = argument_names(schema).join(", ");
            let known = if known.is_empty() { "none" } else { &known };
            refuse!("{tool} has no argument {}. It takes {known}.", brief(&name.into()));
        };
        let is_blank = value == "" && !required.iter().any(|needed| *needed == name);
        if !value.is_null() && !is_blank {
            let value = coerce_value(&name, property, value)?;
            checked.insert(name, value);
        }
    }
    for name in required.iter().filter_map(Value::as_str) {
        if !checked.contains_key(name) {
            refuse!("{tool} needs the argument {name}.");
        }
    }
    Ok(checked)
}

pub fn argument_names(schema: &Value) -> Vec<&str> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, _)| name.as_str()).collect()
}

fn coerce_value(name: &str, schema: &Value, value: Value) -> Result<Value> {
    if let Some(choices) = schema["enum"].as_array() {
        return choice(name, choices, &value);
    }
    match schema["type"].as_str() {
        Some("string") if name == "session_id" => text(name, schema, joined(value)),
        Some("string") => text(name, schema, value),
        Some("boolean") => flag(name, &value),
        Some("integer") => integer(name, schema, &value),
        Some("array") => names(name, schema, &value),
        Some("object") => variables(name, &schema["additionalProperties"], &value),
        // serde is the judge of a type that has no forgiving spelling.
        _ => Ok(value),
    }
}

fn text(name: &str, schema: &Value, value: Value) -> Result<Value> {
    let text = match value {
        Value::String(text) => text,
        other => scalar(&other).ok_or_else(|| wrong(name, "a string", &other))?,
    };
    let max_bytes = limit(schema, "maxLength");
    if text.len() > max_bytes {
        refuse!(
            "{name} is {} bytes, over the limit of {max_bytes}. Put long text in a file and name \
             the file.",
            text.len()
        );
    }
    Ok(text.into())
}

/// A list of ids, as `a,b`.
fn joined(value: Value) -> Value {
    let ids: Option<Vec<String>> =
        unquoted(&value).as_array().and_then(|ids| ids.iter().map(scalar).collect());
    ids.map_or(value, |ids| ids.join(",").into())
}

fn flag(name: &str, value: &Value) -> Result<Value> {
    match scalar(value).map(|text| text.to_ascii_lowercase().parse::<bool>()) {
        Some(Ok(flag)) => Ok(flag.into()),
        _ => Err(wrong(name, "true or false", value)),
    }
}

fn integer(name: &str, schema: &Value, value: &Value) -> Result<Value> {
    let minimum = schema["minimum"].as_i64();
    let maximum = schema["maximum"].as_i64();
    let range = minimum.unwrap_or(i64::MIN)..=maximum.unwrap_or(i64::MAX);
    if let Some(number) = whole_number(&unquoted(value))
        && range.contains(&number)
    {
        return Ok(number.into());
    }
    let wanted = match (minimum, maximum) {
        (Some(least), Some(most)) => format!("a whole number from {least} to {most}"),
        (Some(least), None) => format!("a whole number of at least {least}"),
        (None, Some(most)) => format!("a whole number of at most {most}"),
        (None, None) => "a whole number".to_owned(),
    };
    Err(wrong(name, &wanted, value))
}

fn whole_number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| {
        let number = value.as_f64()?;
        (number.fract() == 0.0).then_some(number as i64)
    })
}

fn choice(name: &str, choices: &[Value], value: &Value) -> Result<Value> {
    let choices: Vec<&str> = choices.iter().filter_map(Value::as_str).collect();
    let given = value.as_str().unwrap_or_default();
    match choices.iter().find(|choice| choice.eq_ignore_ascii_case(given)) {
        Some(&choice) => Ok(choice.into()),
        None => Err(wrong(name, &format!("one of {}", choices.join(", ")), value)),
    }
}

fn names(name: &str, schema: &Value, value: &Value) -> Result<Value> {
    let keys: Option<Vec<String>> = match (unquoted(value), value) {
        (Value::Array(keys), _) => keys.iter().map(scalar).collect(),
        (_, Value::String(words)) => {
            Some(words.split([',', ' ']).filter(|key| !key.is_empty()).map(str::to_owned).collect())
        }
        _ => None,
    };
    let most = limit(schema, "maxItems");
    match keys {
        Some(keys) if keys.len() <= most => Ok(keys.into()),
        _ => Err(wrong(name, &format!("a list of up to {most} names"), value)),
    }
}

/// Values may be secrets, so errors name only the variable.
fn variables(argument: &str, schema: &Value, value: &Value) -> Result<Value> {
    let Value::Object(given) = unquoted(value) else {
        refuse!("{argument} must be an object of names and values.");
    };
    let max_bytes = limit(schema, "maxLength");
    let mut variables = Map::new();
    for (name, value) in given {
        if name.is_empty() || name.contains(['=', '\0']) {
            refuse!("{argument} has a variable whose name is empty or holds = or NUL. Rename it.");
        }
        let is_usable = |text: &String| !text.contains('\0') && text.len() <= max_bytes;
        let Some(text) = scalar(&value).filter(is_usable) else {
            refuse!("{argument}.{name} must be a string of up to {max_bytes} bytes without NUL.");
        };
        variables.insert(name, text.into());
    }
    Ok(variables.into())
}

fn limit(schema: &Value, keyword: &str) -> usize {
    schema[keyword].as_u64().map_or(usize::MAX, |limit| limit as usize)
}

/// Some hosts pass every argument as a string of JSON.
fn unquoted(value: &Value) -> Value {
    let parsed = value.as_str().and_then(|text| serde_json::from_str(text).ok());
    parsed.unwrap_or_else(|| value.clone())
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

fn wrong(name: &str, wanted: &str, value: &Value) -> Error {
    Error::Refused(format!("{name} must be {wanted}, not {}.", brief(value)))
}

fn brief(value: &Value) -> String {
    shorten(&value.to_string(), 60)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn coerced(given: Value) -> Result<Value> {
        let schema = json!({
            "properties": {
                "input": {"type": "string", "maxLength": 8},
                "cwd": {"type": "string"},
                "screen": {"type": "boolean"},
                "line": {"type": "integer"},
                "count": {"type": "integer", "minimum": 1},
                "rows": {"type": "integer", "minimum": 2, "maximum": 500},
                "action": {"type": "string", "enum": ["pause", "close"]},
                "keys": {"type": "array", "maxItems": 2},
                "env": {"type": "object", "additionalProperties": {"maxLength": 4}},
            },
            "required": ["input"],
        });
        let Value::Object(given) = given else { panic!("{given} is not an object") };
        coerce("tool", &schema, given).map(Value::from)
    }

    fn with(name: &str, value: Value) -> Value {
        let mut arguments = json!({"input": ""});
        arguments[name] = value;
        arguments
    }

    #[rstest]
    #[case::number_for_text("input", json!(42), json!("42"))]
    #[case::flag_for_text("input", json!(true), json!("true"))]
    #[case::text_that_looks_like_json("input", json!("[1]"), json!("[1]"))]
    #[case::required_text_may_be_empty("input", json!(""), json!(""))]
    #[case::flag_in_quotes("screen", json!("True"), json!(true))]
    #[case::number_in_quotes("line", json!("-20"), json!(-20))]
    #[case::whole_float("count", json!(5e3), json!(5000))]
    #[case::whole_float_in_quotes("count", json!("5.0"), json!(5))]
    #[case::end_of_range("rows", json!(500), json!(500))]
    #[case::choice_in_capitals("action", json!("CLOSE"), json!("close"))]
    #[case::keys_as_words("keys", json!("up, enter"), json!(["up", "enter"]))]
    #[case::keys_as_json("keys", json!(r#"["up"]"#), json!(["up"]))]
    #[case::digit_as_key("keys", json!("1"), json!(["1"]))]
    #[case::number_among_keys("keys", json!([1, "up"]), json!(["1", "up"]))]
    #[case::variables_as_json("env", json!(r#"{"A": 1}"#), json!({"A": "1"}))]
    fn is_forgiven(#[case] name: &str, #[case] given: Value, #[case] meant: Value) {
        assert_eq!(coerced(with(name, given)).unwrap()[name], meant);
    }

    #[rstest]
    #[case("cwd", json!(null))]
    #[case("cwd", json!(""))]
    #[case("rows", json!(""))]
    #[case("action", json!(null))]
    fn means_the_default(#[case] name: &str, #[case] given: Value) {
        assert_eq!(coerced(with(name, given)).unwrap(), json!({"input": ""}));
    }

    #[rstest]
    #[case("input", json!(null), "tool needs the argument input.")]
    #[case("in", json!(1), r#"tool has no argument "in". It takes input, cwd, screen"#)]
    #[case("input", json!(["a"]), r#"input must be a string, not ["a"]."#)]
    #[case("input", json!("ééééé"), "input is 10 bytes, over the limit of 8.")]
    #[case("screen", json!(1), "screen must be true or false, not 1.")]
    #[case("line", json!(1.5), "line must be a whole number, not 1.5.")]
    #[case("count", json!(0), "count must be a whole number of at least 1, not 0.")]
    #[case("rows", json!(501), "rows must be a whole number from 2 to 500, not 501.")]
    #[case("action", json!("stop"), r#"action must be one of pause, close, not "stop"."#)]
    #[case("keys", json!("a b c"), "keys must be a list of up to 2 names")]
    #[case("keys", json!([["a"]]), "keys must be a list of up to 2 names")]
    #[case("env", json!("A=1"), "env must be an object of names and values.")]
    #[case("env", json!({"A=": "1"}), "env has a variable whose name is empty or holds =")]
    #[case("env", json!({"A": "secret"}), "env.A must be a string of up to 4 bytes without NUL.")]
    fn is_refused(#[case] name: &str, #[case] given: Value, #[case] beginning: &str) {
        let refusal = coerced(with(name, given)).unwrap_err().to_string();
        assert!(refusal.starts_with(beginning), "{refusal}");
    }
}
