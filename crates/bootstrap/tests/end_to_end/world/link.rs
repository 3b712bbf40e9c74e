//! A TCP proxy on loopback that injects faults into the connections that pass through it.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::PathBuf,
    sync::{Arc, Condvar, Mutex, MutexGuard, Weak},
    thread,
    time::Duration,
};

const DELAY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Condition {
    #[default]
    Clear,
    /// The proxy closes every connection, and data in transit is lost.
    Cut,
    /// The proxy holds all data back, and delivers it when the stall ends.
    Stalled,
    /// The server receives the client's data, but the client receives no replies.
    OneWay,
    Slow,
}

pub enum Server {
    Port(u16),
    Socket(PathBuf),
}

pub struct Link {
    pub port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    condition: Condition,
    accepted: usize,
    /// The first `silenced` connections are stalled permanently.
    silenced: usize,
    open: Vec<Weak<Connection>>,
    /// What each connection's client has sent, if the proxy records that.
    recorded: Option<BTreeMap<usize, Vec<u8>>>,
}

struct Connection {
    number: usize,
    client: TcpStream,
    server: TcpStream,
}

impl Link {
    pub fn to(server: Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::<Shared>::default();
        let port = listener.local_addr().unwrap().port();
        let alive = Arc::downgrade(&shared);
        thread::spawn(move || {
            for (client, shared) in listener
                .incoming()
                .flatten()
                .map_while(|client| Some((client, alive.upgrade()?)))
            {
                shared.join(client, &server).ok();
            }
        });
        Self { port, shared }
    }

    pub fn set(&self, condition: Condition) {
        let mut state = self.shared.state();
        state.condition = condition;
        if condition == Condition::Cut {
            state
                .open
                .drain(..)
                .filter_map(|connection| connection.upgrade())
                .for_each(|connection| connection.close());
        }
        self.shared.changed.notify_all();
    }

    /// Stalls the open connections permanently and lets new connections work, as when a frozen
    /// server is replaced behind a proxy.
    pub fn silence_open_connections(&self) {
        let mut state = self.shared.state();
        state.silenced = state.accepted;
    }

    /// Starts to keep what the clients send.
    pub fn record(&self) {
        self.shared.state().recorded = Some(BTreeMap::new());
    }

    /// Returns what each client has sent.
    pub fn recorded(&self) -> Vec<Vec<u8>> {
        let recorded = self.shared.state().recorded.clone();
        recorded.unwrap().into_values().collect()
    }

    /// Returns how many times clients have tried to connect.
    pub fn attempts(&self) -> usize {
        self.shared.state().accepted
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.set(Condition::Cut);
    }
}

impl Shared {
    fn join(self: Arc<Self>, client: TcpStream, server: &Server) -> io::Result<()> {
        let mut state = self.state();
        state.accepted += 1;
        client.set_nodelay(true)?;
        let server = match server {
            _ if state.condition == Condition::Cut => return Ok(()),
            Server::Port(port) => TcpStream::connect(("127.0.0.1", *port))
                .inspect(|server| drop(server.set_nodelay(true)))?,
            // The Unix socket can be wrapped as a `TcpStream`, because both kinds use the same
            // system calls to read, write and shut down.
            Server::Socket(path) => OwnedFd::from(UnixStream::connect(path)?).into(),
        };
        let connection = Arc::new(Connection {
            number: state.accepted,
            client,
            server,
        });
        state
            .open
            .retain(|connection| connection.strong_count() > 0);
        state.open.push(Arc::downgrade(&connection));
        for is_reply in [false, true] {
            let shared = self.clone();
            let connection = connection.clone();
            thread::spawn(move || shared.carry(&connection, is_reply));
        }
        Ok(())
    }

    fn carry(&self, connection: &Connection, is_reply: bool) {
        let Connection {
            number,
            client,
            server,
        } = connection;
        let (mut from, mut to) = if is_reply {
            (server, client)
        } else {
            (client, server)
        };
        let holds = |state: &mut State| match state.condition {
            Condition::Cut => false,
            Condition::Stalled => true,
            Condition::OneWay if is_reply => true,
            _ => *number <= state.silenced,
        };
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            if !is_reply && let Some(recorded) = &mut self.state().recorded {
                let sent = recorded.entry(*number).or_default();
                sent.extend(&buffer[..length]);
            }
            let condition = self
                .changed
                .wait_while(self.state(), holds)
                .unwrap()
                .condition;
            if condition == Condition::Slow {
                thread::sleep(DELAY);
            }
            if length == 0 || to.write_all(&buffer[..length]).is_err() {
                return connection.close();
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Connection {
    fn close(&self) {
        [&self.client, &self.server]
            .into_iter()
            .for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }
}
