//! Checking a call's arguments against the catalog, forgiving the ways models and hosts spell them.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::catalog::{Kind, Parameter, Tool};
use crate::error::{Error, Result};
use crate::protocol::{Budget, Name};
use crate::{limits, refuse};

/// Arguments that have the types their tool declares.
pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn check(tool: &Tool, given: Map<String, Value>) -> Result<Self> {
        let mut checked = Map::new();
        for (name, value) in given {
            let Some(parameter) = tool.parameters.iter().find(|parameter| parameter.name == name)
            else {
                let known: Vec<_> =
                    tool.parameters.iter().map(|parameter| parameter.name).collect();
                let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
                refuse!("{} has no argument {}. It takes {known}.", tool.name, brief(&name.into()));
            };
            if !value.is_null() && (parameter.required || value != "") {
                checked.insert(name, coerce(parameter, value)?);
            }
        }
        match tool.parameters.iter().find(|p| p.required && !checked.contains_key(p.name)) {
            Some(missing) => refuse!("{} needs the argument {}.", tool.name, missing.name),
            None => Ok(Self(checked)),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.0.get(name)?.as_bool()
    }

    pub fn count(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        self.0.get(name)?.as_i64()
    }

    pub fn name(&self, argument: &str) -> Result<Option<Name>> {
        self.text(argument).map(|text| Name::parse(argument, text)).transpose()
    }

    pub fn keys(&self) -> Vec<String> {
        self.parsed("keys")
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        self.parsed("env")
    }

    pub fn budget(&self) -> Budget {
        let default = Budget::default();
        Budget {
            timeout_ms: self.count("timeout_ms").unwrap_or(default.timeout_ms),
            max_chars: self.count("max_chars").map_or(default.max_chars, |count| count as usize),
        }
    }

    fn parsed<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> T {
        self.0.get(name).and_then(|value| T::deserialize(value).ok()).unwrap_or_default()
    }
}

fn coerce(Parameter { name, kind, .. }: &Parameter, value: Value) -> Result<Value> {
    let wrong =
        |wanted: &str| Error::Refused(format!("{name} must be {wanted}, not {}.", brief(&value)));
    // Some hosts pass every argument as a string of JSON.
    let unquoted = || match &value {
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| value.clone()),
        other => other.clone(),
    };
    let integer = || {
        let whole = |number: f64| (number.fract() == 0.0).then_some(number as i64);
        unquoted().as_i64().or_else(|| whole(unquoted().as_f64()?))
    };
    match kind {
        Kind::Text { max_bytes } => match scalar(&value).ok_or_else(|| wrong("a string"))? {
            text if text.len() > *max_bytes => refuse!(
                "{name} is {} bytes, over the limit of {max_bytes}. Put long text in a file and name the file.",
                text.len()
            ),
            text => Ok(text.into()),
        },
        Kind::Flag => {
            let flag =
                scalar(&value).and_then(|text| text.to_ascii_lowercase().parse::<bool>().ok());
            flag.map(Value::from).ok_or_else(|| wrong("true or false"))
        }
        Kind::Integer => integer().map(Value::from).ok_or_else(|| wrong("a whole number")),
        Kind::Count(range) => {
            let count = integer().and_then(|number| u64::try_from(number).ok());
            let wanted = || match *range.end() >= i64::MAX as u64 {
                true => format!("a whole number of at least {}", range.start()),
                false => format!("a whole number from {} to {}", range.start(), range.end()),
            };
            count
                .filter(|count| range.contains(count))
                .map(Value::from)
                .ok_or_else(|| wrong(&wanted()))
        }
        Kind::Choice(choices) => {
            let choice = choices.iter().find(|choice| {
                value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(choice))
            });
            choice
                .map(|&choice| choice.into())
                .ok_or_else(|| wrong(&format!("one of {}", choices.join(", "))))
        }
        Kind::Keys => {
            let keys: Option<Vec<String>> = match unquoted() {
                Value::Array(keys) => keys.iter().map(scalar).collect(),
                _ => value.as_str().map(|keys| {
                    keys.split([',', ' '])
                        .filter(|key| !key.is_empty())
                        .map(str::to_owned)
                        .collect()
                }),
            };
            let keys = keys.filter(|keys| keys.len() <= limits::KEYS);
            keys.map(Value::from)
                .ok_or_else(|| wrong(&format!("a list of up to {} key names", limits::KEYS)))
        }
        Kind::Variables => {
            let Value::Object(variables) = unquoted() else {
                refuse!("{name} must be an object of names and values.");
            };
            variables.into_iter().map(|(key, value)| variable(name, key, &value)).collect()
        }
    }
}

/// Values may be secrets, so errors name only the variable.
fn variable(argument: &str, name: String, value: &Value) -> Result<(String, Value)> {
    if name.is_empty() || name.contains(['=', '\0']) {
        refuse!("{argument} has a variable whose name is empty or holds = or NUL. Rename it.");
    }
    match scalar(value).filter(|text| !text.contains('\0') && text.len() <= limits::COMMAND_BYTES) {
        Some(text) => Ok((name, text.into())),
        None => refuse!(
            "{argument}.{name} must be a string of up to {} bytes without NUL.",
            limits::COMMAND_BYTES
        ),
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn brief(value: &Value) -> String {
    super::reply::shorten(&value.to_string(), 60)
}
