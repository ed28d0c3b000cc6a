//! Stdio. A call gets its ticket here, where the order of the lines is still known, and a reply's
//! receipt is confirmed only once the reply has been written.

use std::io;
use std::sync::Arc;

use dashmap::DashMap;
use rmcp::RoleServer;
use rmcp::model::{ClientNotification, ClientRequest, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use tokio::task::JoinHandle;

use super::hangup::Hangup;
use super::lines::HostLines;
use super::parsing::{LINE_BYTES, Parsed, parse};
use super::roots::REPLAYED_ID;
use crate::client::{Receipt, Tickets};
use crate::protocol::Moment;

/// The receipts of replies that are on their way out.
pub type Receipts = Arc<DashMap<RequestId, Receipt>>;

pub struct StdioTransport {
    input: HostLines<StdioReader>,
    /// Used only for writing.
    output: AsyncRwTransport<RoleServer, tokio::io::Empty, StdioWriter>,
    /// The answer to an unusable line, while it is being written.
    rejection: Option<JoinHandle<io::Result<()>>>,
    tickets: Tickets,
    receipts: Receipts,
    hangup: Hangup,
}

impl StdioTransport {
    pub fn new(receipts: Receipts, hangup: Hangup) -> Self {
        let (input, output) = stdio_pipes();
        Self {
            input: HostLines::new(input, LINE_BYTES),
            output: AsyncRwTransport::new_server(tokio::io::empty(), output),
            rejection: None,
            tickets: Tickets::default(),
            receipts,
            hangup,
        }
    }

    fn admit(&self, message: &mut RxJsonRpcMessage<RoleServer>, arrived: Moment) {
        if let JsonRpcMessage::Request(request) = message
            && let ClientRequest::CallToolRequest(call) = &mut request.request
        {
            call.extensions.insert(Arc::new(self.tickets.take(arrived)));
        }
        // The reply to a cancelled call is dropped before it gets to `send`.
        if let JsonRpcMessage::Notification(notice) = message
            && let ClientNotification::CancelledNotification(cancelled) = &notice.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.receipts.remove(id);
        }
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let receipt = match &message {
            JsonRpcMessage::Response(response) => self.receipts.remove(&response.id),
            _ => None,
        };
        let is_replayed = matches!(&message, JsonRpcMessage::Response(response)
            if matches!(&response.id, RequestId::String(id) if **id == *REPLAYED_ID));
        let sending = (!is_replayed).then(|| self.output.send(message));
        async move {
            if let Some(sending) = sending {
                sending.await?;
            }
            if let Some((_, receipt)) = receipt {
                receipt.confirm();
            }
            Ok(())
        }
    }

    /// rmcp cancels this whenever it has something else to do, so all its state is in `self`.
    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        loop {
            if let Some(rejection) = &mut self.rejection {
                let _ = rejection.await;
                self.rejection = None;
            }
            let Some((line, arrived)) = self.input.next().await else {
                self.hangup.note_closed_input();
                return None;
            };
            match parse(line) {
                Parsed::Message(mut message) => {
                    self.admit(&mut message, arrived);
                    return Some(*message);
                }
                Parsed::Unusable(error, id) => {
                    let sending = self.output.send(JsonRpcMessage::error(error, id));
                    self.rejection = Some(tokio::spawn(sending));
                }
                Parsed::Nothing => {}
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}
