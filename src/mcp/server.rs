//! Offers the tools to a host. Nothing is keyed on the connection, which may be stateless.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
    CustomResult, ErrorCode, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value};

use super::calls::{CallLog, Measurement};
use super::greeting::{describe, greeting};
use super::hangup::Hangup;
use super::service::{Quirks, QuirksOf, Service};
use super::transport::{Receipts, StdioTransport};
use super::unseen::Unseen;
use crate::client::{Client, SessionClaim, Ticket};
use crate::error::{Error, Result};
use crate::protocol::Status;
use crate::refuse;
use crate::sys::clock;
use crate::tools::{self, Call, Caller, CallerKind, Catalog, Menu, Outcome, library};
use crate::wording::Audience;

/// Some hosts show it, and some restart their own timeout at each notification.
const PROGRESS_EVERY: Duration = Duration::from_secs(1);
/// In a call's `_meta`, this asks for the outcome as data. The package of a kernel that an earlier
/// release started does not ask, and goes on parsing text.
const WANTS_DATA: &str = "replhold/data";

type Handled<T> = std::result::Result<T, ErrorData>;

struct Server {
    caller: Caller,
    menu: Menu,
    briefing: String,
    quirks_of: QuirksOf,
    quirks: OnceLock<Quirks>,
    unseen: Unseen,
    catalog: Catalog,
    log: Option<CallLog>,
    receipts: Receipts,
    hangup: Hangup,
}

/// Serves until the host closes stdin.
pub async fn serve(client: Client, Service { menu, briefing, quirks_of }: Service) -> Result<()> {
    let kind = if menu == Menu::Library { CallerKind::Library } else { CallerKind::Model };
    let server = Server {
        briefing,
        quirks_of,
        quirks: OnceLock::new(),
        unseen: Unseen::default(),
        log: CallLog::if_wanted(&client.environment),
        caller: Caller::new(client, kind),
        menu,
        catalog: Catalog::of(menu),
        receipts: Receipts::default(),
        hangup: Hangup::default(),
    };
    let stdio = StdioTransport::new(server.receipts.clone(), server.hangup.clone());
    match server.serve(stdio).await {
        Ok(service) => drop(service.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => refuse!("The host did not open with an MCP handshake: {error}."),
    }
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        greeting(self.menu, &self.briefing)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Handled<ListToolsResult> {
        // Settings that cannot be read are reported by the first call that needs them.
        let settings = self.caller.client.workspace.home.settings().unwrap_or_default();
        let offered = tools::offer(&self.catalog, &settings);
        Ok(ListToolsResult::with_all_items(offered.into_iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Handled<CallToolResponse> {
        let Some(ticket) = context.extensions.remove::<Arc<Ticket>>() else {
            return Err(ErrorData::internal_error("The call came without a ticket.", None));
        };
        let arguments = request.arguments.unwrap_or_default();
        let mut measurement = Measurement::begin();
        let answering = self.answer(&request.name, arguments, &ticket, &context, &mut measurement);
        // Dropping the call hangs up on the holder, which cancels it there and keeps its output.
        let answered = tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(ErrorData::internal_error("cancelled", None)),
            answered = answering => {
                self.hangup.note_reply();
                answered
            }
            () = self.hangup.give_up() => Ok(refusal(&cut_off("The server's input was closed"))),
            never = report_progress(&context) => match never {},
        };
        if let Some(log) = &self.log {
            log.append(&request.name, &measurement, &answered, context.ct.is_cancelled());
        }
        answered.map(CallToolResponse::from)
    }

    /// rmcp takes a request whose parameters it cannot parse for one of a method of our own.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Handled<CustomResult> {
        if request.method == "tools/call" {
            let message = "tools/call needs name, a string, and takes arguments, an object.";
            return Err(ErrorData::invalid_params(message, None));
        }
        Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None))
    }
}

impl Server {
    async fn answer(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        ticket: &Ticket,
        context: &RequestContext<RoleServer>,
        measurement: &mut Measurement,
    ) -> Handled<CallToolResult> {
        if self.menu == Menu::Library && name == library::TOOL {
            ticket.claim(SessionClaim::NoSession);
            return Ok(match Box::pin(library::call(&self.caller, arguments)).await {
                Ok(answer) => CallToolResult::success(vec![ContentBlock::text(answer.to_string())]),
                Err(error) => refusal(&error),
            });
        }
        let tool = self.catalog.find(name);
        let tool = tool.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let call = match tool.parse(arguments) {
            Ok(call) => call,
            Err(error) => return Ok(refusal(&error)),
        };
        measurement.timeout_ms = call.budget().timeout_ms;
        // Boxed, since rmcp moves the future that this is part of several times.
        match Box::pin(self.run(call, ticket, self.quirks(context))).await {
            Ok(outcome) => {
                let status = outcome.state.as_ref().map(|state| state.status);
                measurement.is_still_running = status == Some(Status::Running);
                Ok(self.render(outcome, context))
            }
            Err(error) => Ok(refusal(&error)),
        }
    }

    fn quirks(&self, context: &RequestContext<RoleServer>) -> Quirks {
        let name = || context.client_info().map(|about| about.name).unwrap_or_default();
        *self.quirks.get_or_init(|| (self.quirks_of)(&name()))
    }

    /// Runs a call for no longer than the host will listen.
    async fn run(&self, call: Call, ticket: &Ticket, quirks: Quirks) -> Result<Outcome> {
        let Quirks { allowance, cancels_silently } = quirks;
        let arrival = if cancels_silently { self.unseen.announce(&call) } else { None };
        let superseded = async {
            self.unseen.superseded(arrival.as_ref()?).await;
            Some(())
        };
        let out_of_time = async {
            let spent = clock::now().since(ticket.arrived);
            tokio::time::sleep(allowance.last_moment()?.saturating_sub(spent)).await;
            Some(())
        };
        let mut outcome = tokio::select! {
            biased;
            Some(()) = superseded => return Err(cut_off("A later call came for its session")),
            outcome = tools::run_within(allowance, &self.caller, call, ticket) => outcome?,
            Some(()) = out_of_time => return Err(cut_off("The host's time for a call was up")),
        };
        if let Some(arrival) = &arrival {
            self.unseen.note_reply(arrival, &mut outcome);
        }
        allowance.apply_to_reply(&mut outcome);
        Ok(outcome)
    }

    fn render(&self, outcome: Outcome, context: &RequestContext<RoleServer>) -> CallToolResult {
        let mut result = CallToolResult::success(Vec::new());
        if self.menu == Menu::Library && context.meta.contains_key(WANTS_DATA) {
            result.structured_content = Some(outcome.to_json(Audience::Model));
        } else {
            result.content.push(ContentBlock::text(outcome.to_text(Audience::Model)));
        }
        for image in outcome.images {
            result.content.push(ContentBlock::image(image.data, image.mime));
        }
        self.receipts.insert(context.id.clone(), outcome.receipt);
        result
    }
}

fn cut_off(cause: &str) -> Error {
    Error::Refused(format!(
        "{cause}, so the server stopped waiting for this call, which may have taken effect. \
         Sessions go on, and session_read has their output."
    ))
}

fn refusal(error: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_string())])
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
