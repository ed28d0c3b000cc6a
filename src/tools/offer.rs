//! The tools as a model is shown them. It pays for this text in every request, so nothing is said
//! twice, and nothing is said of a feature that is turned off.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::catalog::{Catalog, Tool};
use crate::store::settings::Settings;

const ON_SUB_AGENTS: &str = " `replhold.agent(prompt, name=, share=[\"var\"]).wait()` gets a \
    sub-agent's answer; `replhold.message(to, text)` writes to \"parent\", a sibling or a child; at \
    messages=N call `replhold.inbox()`.";
const ON_AGENT_DESIGNS: &str =
    " An agent is a function from a task to a prompt, for replhold.agent(design=).";
const ON_REVIEWS: &str =
    " At review=due, call review for a digest of recent cells, and put what is worth keeping.";
const ON_UNDO: &str = "undo takes back the last cell or restore; repeatable. ";

pub struct OfferedTool<'a> {
    pub tool: &'a Tool,
    pub description: String,
    pub schema: Map<String, Value>,
}

pub fn offer<'a>(catalog: &'a Catalog, settings: &Settings) -> Vec<OfferedTool<'a>> {
    let mut explained = HashSet::new();
    let mut offered = Vec::new();
    for tool in catalog.tools() {
        let mut description = tool.description().to_owned();
        for (sentence, _) in features(settings).into_iter().filter(|(_, is_on)| !is_on) {
            description = description.replace(sentence, "");
        }
        let mut schema = tool.published_schema();
        for (name, argument) in schema["properties"].as_object_mut().into_iter().flatten() {
            let is_new = explained.insert((name.clone(), argument["description"].to_string()));
            if !is_new && let Some(argument) = argument.as_object_mut() {
                argument.shift_remove("description");
            }
        }
        offered.push(OfferedTool { tool, description, schema });
    }
    offered
}

/// The sentences about each feature that can be turned off, and whether it is on.
fn features(settings: &Settings) -> [(&'static str, bool); 4] {
    let has_sub_agents = !settings.agent.command.is_empty();
    [
        (ON_SUB_AGENTS, has_sub_agents),
        (ON_AGENT_DESIGNS, has_sub_agents),
        (ON_REVIEWS, settings.playbook.review_every > 0),
        (ON_UNDO, settings.max_undo_mb > 0),
    ]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tools::Menu;

    /// A change to this text should be deliberate.
    #[test]
    fn what_models_are_told_matches_the_snapshot() {
        let snapshot: Vec<Value> = serde_json::from_str(include_str!("catalog.json")).unwrap();
        let mut settings = Settings::default();
        settings.agent.command = vec!["agent".to_owned()];
        let catalog = Catalog::of(Menu::All);
        assert_eq!(catalog.tools().len(), snapshot.len());
        for (offered, expected) in offer(&catalog, &settings).into_iter().zip(snapshot) {
            let told = json!({
                "name": offered.tool.name,
                "description": offered.description,
                "inputSchema": offered.schema,
            });
            // As text, since the order of the arguments is part of it.
            assert_eq!(told.to_string(), expected.to_string());
        }
    }

    #[test]
    fn each_features_sentence_is_still_in_a_description() {
        let catalog = Catalog::of(Menu::All);
        for (sentence, _) in features(&Settings::default()) {
            let has_it = |tool: &Tool| tool.description().contains(sentence);
            assert!(catalog.tools().iter().any(has_it), "{sentence}");
        }
    }
}
