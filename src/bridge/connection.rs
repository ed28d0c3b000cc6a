//! A kernel's connection file: where it listens, and the key that signs its messages.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::kernel::kernelspecs::read_json;
use crate::refuse;

const SCHEME: &str = "hmac-sha256";

#[derive(Serialize, Deserialize)]
pub struct Connection {
    transport: String,
    ip: String,
    pub shell_port: u16,
    pub iopub_port: u16,
    pub stdin_port: u16,
    pub control_port: u16,
    hb_port: u16,
    pub key: String,
    signature_scheme: String,
    #[serde(default)]
    pub kernel_name: String,
}

impl Connection {
    /// For a kernel that is about to be started: on this machine alone, with a new key.
    pub fn create(path: &Path, kernel_name: &str) -> io::Result<Self> {
        // All are held at once, so that no two are the same.
        let listeners = (0..5).map(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let listeners: Vec<TcpListener> = listeners.collect::<io::Result<_>>()?;
        let port = |index: usize| listeners[index].local_addr().map(|address| address.port());
        let connection = Self {
            transport: "tcp".to_owned(),
            ip: Ipv4Addr::LOCALHOST.to_string(),
            shell_port: port(0)?,
            iopub_port: port(1)?,
            stdin_port: port(2)?,
            control_port: port(3)?,
            hb_port: port(4)?,
            key: random_text()?,
            signature_scheme: SCHEME.to_owned(),
            kernel_name: kernel_name.to_owned(),
        };
        let mut file =
            std::fs::File::options().write(true).create_new(true).mode(0o600).open(path)?;
        file.write_all(&serde_json::to_vec(&connection)?)?;
        Ok(connection)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let remedy = "In a Python notebook, %connect_info names the right one";
        let connection: Self = read_json(path, "a kernel's connection file", remedy)?;
        let Self { transport, signature_scheme, .. } = &connection;
        if transport != "tcp" || signature_scheme != SCHEME {
            refuse!(
                "That kernel uses {transport} and {signature_scheme}. Only one with Jupyter's \
                 defaults, tcp and {SCHEME}, can be joined."
            );
        }
        Ok(connection)
    }

    /// As `HOST:PORT`.
    pub fn address(&self, port: u16) -> String {
        match self.ip.as_str() {
            "*" | "0.0.0.0" => format!("{}:{port}", Ipv4Addr::LOCALHOST),
            ip if ip.contains(':') => format!("[{ip}]:{port}"),
            ip => format!("{ip}:{port}"),
        }
    }
}

/// 128 bits, in hexadecimal.
pub fn random_text() -> io::Result<String> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}
