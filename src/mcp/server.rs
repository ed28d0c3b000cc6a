//! Offers the tools to a host. Nothing is keyed on the connection, which may be stateless.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::calls::Pending;
use super::transport::{self, Receipts};
use crate::client::Client;
use crate::error::Result;
use crate::refuse;
use crate::tools::{self, Menu, Reply};

/// Hosts restart their own timeout at each progress notification.
const PROGRESS_EVERY: Duration = Duration::from_secs(1);

struct Server {
    client: Client,
    menu: Menu,
    receipts: Receipts,
}

/// Serves until the host closes stdin.
pub async fn serve(client: Client, menu: Menu) -> Result<()> {
    let receipts = Receipts::default();
    let stdio = transport::stdio(receipts.clone());
    match (Server { client, menu, receipts }).serve(stdio).await {
        Ok(service) => drop(service.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => refuse!("The host did not open with an MCP handshake: {error}."),
    }
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("replhold", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.menu.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let describe = |tool: &tools::Tool| {
            let described = Tool::new(tool.name, tool.description, tool.schema());
            if tool.read_only {
                described.annotate(ToolAnnotations::new().read_only(true))
            } else {
                described
            }
        };
        Ok(ListToolsResult::with_all_items(self.menu.tools().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let logged = Pending::begin(&request.name, &arguments);
        let call = tools::call(&self.client, self.menu, &request.name, arguments);
        // Dropping the call hangs up on the holder, which cancels it there.
        let reply = tokio::select! {
            biased;
            () = context.ct.cancelled() => None,
            reply = call => Some(reply),
            never = report_progress(&context) => match never {},
        };
        logged.into_iter().for_each(|call| call.end(reply.as_ref()));
        let Some(Reply { text, images, is_error, receipt }) = reply else {
            return Err(ErrorData::internal_error("cancelled", None));
        };
        self.receipts.insert(context.id, receipt);
        let images = images.into_iter().map(|image| ContentBlock::image(image.data, image.mime));
        let content = [ContentBlock::text(text)].into_iter().chain(images).collect();
        Ok(if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
            .into())
    }
}

async fn report_progress(context: &RequestContext<RoleServer>) -> std::convert::Infallible {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let mut waited = Duration::ZERO;
    loop {
        tokio::time::sleep(PROGRESS_EVERY).await;
        waited += PROGRESS_EVERY;
        let progress = ProgressNotificationParam::new(token.clone(), waited.as_secs_f64())
            .with_message(format!("still running after {} s", waited.as_secs()));
        let _ = context.peer.notify_progress(progress).await;
    }
}
