//! Stdio, with each reply's receipt confirmed only once the reply has been written.

use std::sync::Arc;

use dashmap::DashMap;
use rmcp::RoleServer;
use rmcp::model::{ClientNotification, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;

use crate::client::Receipt;
use crate::limits;

/// The receipts of replies that are on their way out.
pub type Receipts = Arc<DashMap<RequestId, Receipt>>;

struct Confirming<T> {
    inner: T,
    receipts: Receipts,
}

pub fn stdio(receipts: Receipts) -> impl Transport<RoleServer> + 'static {
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let inner =
        AsyncRwTransport::new_server(input, output).with_max_line_length(2 * limits::FRAME_BYTES);
    Confirming { inner, receipts }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Confirming<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let receipt = match &message {
            JsonRpcMessage::Response(response) => self.receipts.remove(&response.id),
            _ => None,
        };
        let sending = self.inner.send(message);
        async move {
            sending.await?;
            receipt.into_iter().for_each(|(_, receipt)| receipt.confirm());
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = self.inner.receive().await?;
        // The reply to a cancelled call is dropped before it gets to `send`.
        if let JsonRpcMessage::Notification(notice) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &notice.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.receipts.remove(id);
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
