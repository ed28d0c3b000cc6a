//! Editing TOML, leaving the rest of the text as it is.

use serde_json::{Map, Value};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

pub fn parse(text: &str) -> Result<Value, String> {
    ::toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start.min(text.len()));
        let line = memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count() + 1;
        format!("line {line}: {}", error.message().trim_end())
    })
}

pub fn merge(text: &str, patch: &Map<String, Value>) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    merge_into(document.as_table_mut(), patch)?;
    Some(document.to_string())
}

pub fn remove(text: &str, parents: &[&str], key: &str) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let parent =
        parents.iter().try_fold(document.as_item_mut(), |table, key| table.get_mut(key))?;
    let removed = parent.as_table_like_mut()?.remove(key)?;
    // The comments above a table go with it, though they may be about the one before.
    let above = removed.as_table().and_then(|table| table.decor().prefix()?.as_str());
    if let Some(comments) = above.filter(|above| above.contains('#')) {
        let trailing = document.trailing().as_str().unwrap_or_default();
        document.set_trailing(format!("{comments}{trailing}"));
    }
    Some(document.to_string())
}

fn merge_into(table: &mut dyn TableLike, patch: &Map<String, Value>) -> Option<()> {
    for (key, value) in patch {
        let mut new: toml_edit::Value = match value {
            Value::Object(inner) => {
                if !table.contains_key(key) {
                    let mut empty = Table::new();
                    empty.set_implicit(true);
                    table.insert(key, Item::Table(empty));
                }
                merge_into(table.get_mut(key)?.as_table_like_mut()?, inner)?;
                continue;
            }
            other => inline(other)?,
        };
        match table.get_mut(key).and_then(Item::as_value_mut) {
            // Written again, it would lose its layout and the comments inside it.
            Some(old) if parse(&format!("it = {old}")).is_ok_and(|old| old["it"] == *value) => {}
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => drop(table.insert(key, new.into())),
        }
    }
    Some(())
}

fn inline(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Array(items) => items.iter().map(inline).collect::<Option<Array>>()?.into(),
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| Some((key.clone(), inline(value)?));
            members.iter().map(member).collect::<Option<InlineTable>>()?.into()
        }
        text => text.as_str()?.into(),
    })
}
