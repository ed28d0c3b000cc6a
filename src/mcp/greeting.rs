//! What a server says of itself and of its tools.

use rmcp::model::{
    Implementation, MetaObject, ServerCapabilities, ServerConfig, Tool as ListedTool,
    ToolAnnotations,
};
use serde_json::Map;

use crate::tools::{Menu, OfferedTool, Reach};

/// Claude Code shows its model only the name of a tool that lacks this.
const ALWAYS_LOAD: &str = "anthropic/alwaysLoad";

/// `briefing` may be empty. It goes last, since hosts cut long instructions.
pub fn greeting(menu: Menu, briefing: &str) -> ServerConfig {
    let mut instructions = menu.instructions();
    if !briefing.is_empty() {
        instructions += &format!("\n\n{briefing}");
    }
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new("replhold", env!("CARGO_PKG_VERSION")))
        .with_instructions(instructions)
}

pub fn describe(OfferedTool { tool, description, schema }: OfferedTool) -> ListedTool {
    // Whatever is not said counts as the worst: that it destroys, and reaches other machines.
    let hints = match tool.reach {
        Reach::Reads => ToolAnnotations::new().read_only(true).open_world(false),
        Reach::ActsOnSessions => ToolAnnotations::new().destructive(true).open_world(false),
        Reach::RunsCode => ToolAnnotations::new().destructive(true),
    };
    let listed = ListedTool::new(tool.name, description, schema).with_title(tool.title);
    let mut listed = listed.annotate(hints);
    if tool.is_main {
        listed.meta = Some(MetaObject(Map::from_iter([(ALWAYS_LOAD.to_owned(), true.into())])));
    }
    listed
}
