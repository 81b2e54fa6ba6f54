//! A network between a client and a test server that is slow, far, or away.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

#[derive(Clone)]
pub struct Network {
    pub url: String,
    state: Arc<State>,
}

struct State {
    one_way: Duration,
    /// Of all connections together.
    bytes_per_second: f64,
    busy_until: Mutex<Instant>,
    is_away: AtomicBool,
    client_sockets: Mutex<Vec<TcpStream>>,
    /// The server's sockets from before it went away, which hear nothing more.
    stranded: Mutex<Vec<TcpStream>>,
}

impl Network {
    pub fn plain(server_url: &str) -> Self {
        Self::with_round_trip(server_url, Duration::ZERO)
    }

    pub fn with_round_trip(server_url: &str, round_trip: Duration) -> Self {
        Self::start(server_url, round_trip / 2, f64::INFINITY)
    }

    pub fn with_rate(server_url: &str, bytes_per_second: f64) -> Self {
        Self::start(server_url, Duration::ZERO, bytes_per_second)
    }

    fn start(server_url: &str, one_way: Duration, bytes_per_second: f64) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(State {
            one_way,
            bytes_per_second,
            busy_until: Mutex::new(Instant::now()),
            is_away: AtomicBool::new(false),
            client_sockets: Mutex::default(),
            stranded: Mutex::default(),
        });
        let url = format!("http://{}", listener.local_addr().unwrap());
        let network = Self { url, state: state.clone() };
        let address = server_url.trim_start_matches("http://").to_owned();
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let mut client_sockets = state.client_sockets.lock().unwrap();
                if state.is_away.load(Ordering::SeqCst) {
                    continue;
                }
                let Ok(server) = TcpStream::connect(&address) else { continue };
                relay(&client, &server, &state);
                relay(&server, &client, &state);
                client_sockets.push(client);
            }
        });
        network
    }

    /// Breaks every connection. Returns how many there were.
    pub fn cut(&self) -> usize {
        let sockets = std::mem::take(&mut *self.state.client_sockets.lock().unwrap());
        for socket in &sockets {
            let _ = socket.shutdown(Shutdown::Both);
        }
        sockets.len()
    }

    /// As when a laptop leaves its network: the client's connections fail, and the server hears nothing.
    pub fn go_away(&self) {
        self.state.is_away.store(true, Ordering::SeqCst);
        self.cut();
    }

    /// How many sockets have been left open on the server's side.
    pub fn stranded(&self) -> usize {
        self.state.stranded.lock().unwrap().len()
    }

    /// Closes what the server still has of the connections from before it went away.
    pub fn drop_stranded(&self) {
        for socket in self.state.stranded.lock().unwrap().drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    pub fn come_back(&self) {
        self.state.is_away.store(false, Ordering::SeqCst);
    }
}

impl State {
    /// Sleeps until the link has had time for this many more bytes.
    fn take_turn(&self, bytes: usize) {
        let mut busy_until = self.busy_until.lock().unwrap();
        let taken = Duration::from_secs_f64(bytes as f64 / self.bytes_per_second);
        let end = Instant::now().max(*busy_until) + taken;
        *busy_until = end;
        drop(busy_until);
        thread::sleep(end.saturating_duration_since(Instant::now()));
    }
}

fn relay(from: &TcpStream, to: &TcpStream, state: &Arc<State>) {
    let mut from = from.try_clone().unwrap();
    let mut to = to.try_clone().unwrap();
    let one_way = state.one_way;
    let state = state.clone();
    let (travelling, arriving) = mpsc::sync_channel(8);
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 15];
        while let Ok(read @ 1..) = from.read(&mut buffer)
            && travelling.send((Instant::now() + one_way, buffer[..read].to_vec())).is_ok()
        {
        }
    });
    thread::spawn(move || {
        for (due, data) in arriving {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            state.take_turn(data.len());
            if to.write_all(&data).is_err() {
                break;
            }
        }
        if state.is_away.load(Ordering::SeqCst) {
            state.stranded.lock().unwrap().push(to);
        } else {
            let _ = to.shutdown(Shutdown::Both);
        }
    });
}
