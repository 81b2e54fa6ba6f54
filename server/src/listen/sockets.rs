//! The sockets that a server listens on.

use std::net::{self, SocketAddr};
use std::os::unix;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::net::{TcpListener, UnixListener};

use super::connection::Accepted;
use crate::config::Config;

pub struct Sockets {
    pub address: SocketAddr,
    pub metrics: Option<net::TcpListener>,
    tcp: net::TcpListener,
    unix: Option<(unix::net::UnixListener, SocketFile)>,
}

struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

fn cannot_listen(place: impl std::fmt::Display) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("cannot listen on {place}: {error}"))
}

impl Sockets {
    pub fn bind(config: &Config) -> io::Result<Self> {
        let tcp = net::TcpListener::bind(&config.listen).map_err(cannot_listen(&config.listen))?;
        let address = tcp.local_addr()?;
        config.check_exposure(address).map_err(io::Error::other)?;
        // Without tenants, only the file's mode says who may connect.
        let mode = if config.tenants.is_empty() { 0o600 } else { 0o666 };
        let unix = config
            .unix_socket
            .as_ref()
            .map(|path| bind_unix(path, mode).map_err(cannot_listen(path.display())));
        let metrics = config
            .telemetry
            .metrics_listen
            .as_ref()
            .map(|place| net::TcpListener::bind(place).map_err(cannot_listen(place)));
        Ok(Self { address, metrics: metrics.transpose()?, tcp, unix: unix.transpose()? })
    }

    /// Needs a runtime to be current.
    pub(super) fn incoming(self) -> io::Result<BoxStream<'static, io::Result<Accepted>>> {
        self.tcp.set_nonblocking(true)?;
        let tcp = TcpListener::from_std(self.tcp)?;
        let tcp = stream::poll_fn(move |task| tcp.poll_accept(task).map(Some)).map(|accepted| {
            let (socket, _) = accepted?;
            socket.set_nodelay(true).and(socket.into_std()).map(Accepted::Tcp)
        });
        let Some((unix, file)) = self.unix else { return Ok(tcp.boxed()) };
        unix.set_nonblocking(true)?;
        let unix = (UnixListener::from_std(unix)?, file);
        let unix = stream::poll_fn(move |task| {
            let (listener, _file) = &unix;
            listener.poll_accept(task).map(|accepted| {
                Some(accepted.and_then(|(socket, _)| socket.into_std()).map(Accepted::Unix))
            })
        });
        Ok(stream::select(tcp, unix).boxed())
    }
}

fn bind_unix(path: &Path, mode: u32) -> io::Result<(unix::net::UnixListener, SocketFile)> {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket());
    // A server that was killed leaves its socket behind.
    if is_socket
        && unix::net::UnixStream::connect(path)
            .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    {
        fs::remove_file(path)?;
    }
    let bound = (unix::net::UnixListener::bind(path)?, SocketFile(path.into()));
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).map(|()| bound)
}
