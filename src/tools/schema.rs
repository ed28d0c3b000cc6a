//! The JSON schema of a tool's arguments: in full for checking them, and in short for models.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

/// Flat, since some hosts hide a tool whose schema has references or unions.
pub fn generate<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::default().with_transform(RecursiveTransform(simplify));
    settings.inline_subschemas = true;
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn simplify(schema: &mut Schema) {
    // An optional argument is one that is not required. It need not be a union with null too.
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null")
    {
        schema.insert("type".to_owned(), only.clone());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    // A doc comment's lines end where the source's width made them.
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// What a model is shown. Limits would cost tokens in every request, and some hosts hide a tool
/// whose schema has formats. The description of the whole is the tool's, and goes beside it.
pub fn published(schema: &Value) -> Map<String, Value> {
    let mut properties = Map::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        properties.insert(name.clone(), published_property(property));
    }
    let mut short = Map::new();
    short.insert("type".to_owned(), "object".into());
    short.insert("properties".to_owned(), properties.into());
    if let Some(required) = schema.get("required") {
        short.insert("required".to_owned(), required.clone());
    }
    short
}

fn published_property(property: &Value) -> Value {
    let mut short = Map::new();
    for keyword in ["type", "enum", "items", "additionalProperties", "description"] {
        let value = match property.get(keyword) {
            Some(nested @ Value::Object(_)) => published_property(nested),
            Some(plain) => plain.clone(),
            None => continue,
        };
        short.insert(keyword.to_owned(), value);
    }
    short.into()
}
