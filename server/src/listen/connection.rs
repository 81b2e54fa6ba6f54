//! A client's connection, whatever it came by, and what that says of the client.

use std::io::{self, IoSlice};
use std::net;
use std::os::unix;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};
use tokio::time::timeout;
use tokio_util::sync::WaitForCancellationFutureOwned;
use tonic::transport::server::Connected;

use super::descriptors;
use crate::access::{ConnectionState, Peer, certificate};
use crate::node::Node;

const HANDSHAKE: Duration = Duration::from_secs(10);

pub(super) enum Accepted {
    Tcp(net::TcpStream),
    Unix(unix::net::UnixStream),
}

/// Each connection holds its thread's, which counts them.
pub(super) type LoadToken = Arc<()>;

/// On its way to the thread that will serve it.
pub(super) struct Arrival {
    pub socket: Accepted,
    pub load: LoadToken,
    pub state: Arc<ConnectionState>,
}

trait Socket: AsyncRead + AsyncWrite + Send {}
impl<T: AsyncRead + AsyncWrite + Send> Socket for T {}

pub(super) struct Connection {
    socket: Pin<Box<dyn Socket>>,
    peer: Peer,
    must_close: Pin<Box<WaitForCancellationFutureOwned>>,
    _load: LoadToken,
}

impl Arrival {
    /// `None` for one that came only to pass a descriptor.
    pub async fn establish(self, node: &Node) -> io::Result<Option<Connection>> {
        let Self { socket, load, state } = self;
        let address = match &socket {
            Accepted::Tcp(socket) => socket.peer_addr()?.to_string().into(),
            Accepted::Unix(_) => Arc::default(),
        };
        let unknown = Peer { address, certificate_names: Arc::default(), unix_user: None, state };
        let (socket, peer): (Pin<Box<dyn Socket>>, _) = match (socket, node.access.acceptor()) {
            (Accepted::Unix(socket), _) => {
                let socket = UnixStream::from_std(socket)?;
                if timeout(HANDSHAKE, descriptors::is_offered(&socket)).await?? {
                    return descriptors::take(socket, &node.contexts.receipts).await.map(|()| None);
                }
                let other = socket.peer_cred()?;
                let (user, process) = (other.uid(), other.pid().unwrap_or(0));
                let address = format!("unix:uid={user},pid={process}").into();
                (Box::pin(socket), Peer { address, unix_user: Some(user), ..unknown })
            }
            (Accepted::Tcp(socket), None) => (Box::pin(TcpStream::from_std(socket)?), unknown),
            (Accepted::Tcp(socket), Some(acceptor)) => {
                let socket =
                    timeout(HANDSHAKE, acceptor.accept(TcpStream::from_std(socket)?)).await??;
                let own = socket.get_ref().1.peer_certificates().and_then(<[_]>::first);
                let certificate_names = own.map(certificate::names).unwrap_or_default().into();
                (Box::pin(socket), Peer { certificate_names, ..unknown })
            }
        };
        let must_close = Box::pin(peer.state.must_close.clone().cancelled_owned());
        Ok(Some(Connection { socket, peer, must_close, _load: load }))
    }
}

impl Connection {
    /// The socket, unless the connection is to be closed. A task that waits on it is woken for that.
    fn socket(&mut self, task: &mut Context<'_>) -> io::Result<Pin<&mut dyn Socket>> {
        match self.must_close.as_mut().poll(task) {
            Poll::Ready(()) => Err(io::ErrorKind::ConnectionAborted.into()),
            Poll::Pending => Ok(self.socket.as_mut()),
        }
    }
}

impl Connected for Connection {
    type ConnectInfo = Peer;

    fn connect_info(&self) -> Peer {
        self.peer.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        use io::ErrorKind::{HostUnreachable, NetworkUnreachable, TimedOut};

        let read = ready!(self.socket(task)?.poll_read(task, buffer));
        // These come from this host's own network stack. Any other outcome is the peer's doing.
        let is_local = |error: &io::Error| {
            matches!(error.kind(), TimedOut | HostUnreachable | NetworkUnreachable)
        };
        if !read.as_ref().is_err_and(is_local) {
            self.peer.state.heard();
        }
        Poll::Ready(read)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.socket(task)?.poll_write(task, data)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.socket(task)?.poll_write_vectored(task, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_shutdown(task)
    }
}
