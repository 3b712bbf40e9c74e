//! A connection pool that hands out open database transactions, and puts a deadline on each call.
//!
//! A general-purpose pool retries a failed connection until its timeout, and tests each checkout
//! with an extra query. This pool reports the failure at once, and uses `BEGIN` as the test.

use std::{
    sync::{Arc, Condvar, Mutex, Weak},
    time::Duration,
};

use application::ports::Stored;
use diesel::sql_query;
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
};

use crate::{
    Address,
    backend::{Backend, Begin, FirstQuery},
    connection::{Connection, Pending, Pipelined},
    error::{Error, Result, unavailable},
};

/// `open_transactions` swings between empty and huge, so its statistics are rarely right. These
/// settings leave the planner only nested loops over indexes, which suit every statement of a
/// commit. One generic plan then serves for all values.
const WRITE_SETTINGS: &[(&str, &str)] = &[
    ("enable_seqscan", "off"),
    ("enable_bitmapscan", "off"),
    ("enable_hashjoin", "off"),
    ("enable_mergejoin", "off"),
    ("enable_material", "off"),
    ("plan_cache_mode", "force_generic_plan"),
    ("statement_timeout", "15s"),
];
const READ_SETTINGS: &[(&str, &str)] = &[("statement_timeout", "4s")];
const COMMON_SETTINGS: &[(&str, &str)] = &[
    ("jit", "off"),
    ("idle_in_transaction_session_timeout", "10s"),
];

/// A call to a server that has gone silent blocks its thread until the connection closes, which may
/// be never. Up to this many such calls may stay blocked without using up a slot of the pool.
const MAX_STUCK: usize = 16;

/// If the server accepts no new connection, a call waits this long for one that is in use.
const WAIT_FOR_RETURN: Duration = Duration::from_secs(1);

/// The right to one connection. When a call gets stuck, its permit is swapped for a `stuck` permit.
type Slot = Mutex<OwnedSemaphorePermit>;

#[derive(Clone, Copy)]
pub enum Purpose {
    Write,
    Read,
}

pub struct Pool {
    address: Arc<Address>,
    begin: Begin,
    /// The deadline is longer than the statement timeout, and covers a server that cannot answer.
    deadline: Duration,
    idle: Mutex<Vec<Backend>>,
    returned: Condvar,
    size: usize,
    slots: Arc<Semaphore>,
    stuck: Arc<Semaphore>,
}

/// An open database transaction. Dropping it closes the connection, which rolls it back.
pub struct OpenTransaction {
    backend: Backend,
    pool: Arc<Pool>,
    slot: Arc<Slot>,
}

impl Pool {
    pub fn new(address: Arc<Address>, purpose: Purpose, size: usize) -> Arc<Self> {
        let (sql, settings, deadline) = match purpose {
            Purpose::Write => (
                "BEGIN ISOLATION LEVEL READ COMMITTED",
                WRITE_SETTINGS,
                Duration::from_secs(20),
            ),
            Purpose::Read => (
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
                READ_SETTINGS,
                Duration::from_millis(4500),
            ),
        };
        let schema = address.schema.clone().map(|name| ("search_path", name));
        let settings = settings.iter().chain(COMMON_SETTINGS);
        let settings = settings.map(|&(name, value)| (name, value.to_owned()));
        let begin = Begin {
            sql,
            settings: settings.chain(schema).collect(),
            // Readers keep no prepared statements, because a search's best plan depends on its values.
            may_prepare: matches!(purpose, Purpose::Write).into(),
        };
        Arc::new(Self {
            address,
            begin,
            deadline,
            idle: Mutex::default(),
            returned: Condvar::new(),
            size,
            slots: Semaphore::new(size).into(),
            stuck: Semaphore::new(MAX_STUCK).into(),
        })
    }

    /// Begins a database transaction and hands it to `work`, on a thread that may block.
    pub async fn begin<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(OpenTransaction) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        self.begin_with(|_| Ok(Pending::ready(())), |open, ()| work(open))
            .await
    }

    /// Like [`Self::begin`], and also hands `work` the answer to a first query.
    pub async fn begin_with<First: 'static, T: Send + 'static>(
        self: &Arc<Self>,
        first: FirstQuery<First>,
        work: impl FnOnce(OpenTransaction, First) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        let begin = async {
            let permit = self.slots.clone().acquire_owned().await;
            let slot = Arc::new(Slot::new(permit.map_err(unavailable)?));
            let held = Arc::downgrade(&slot);
            let pool = self.clone();
            self.clone()
                .call(held, move || {
                    let (mut backend, first) = pool.begin_on_any(first)?;
                    let first = first.wait(&mut backend.connection)?;
                    work(
                        OpenTransaction {
                            backend,
                            pool,
                            slot,
                        },
                        first,
                    )
                })
                .await
        };
        Ok(tokio::time::timeout(self.deadline, begin)
            .await
            .map_err(|_| self.too_slow())??)
    }

    /// Runs `work` in a database transaction of its own.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        self.begin(|mut open| {
            work(open.connection()).and_then(|result| open.commit().map(|()| result))
        })
        .await
    }

    fn begin_on_any<T>(&self, first: FirstQuery<T>) -> Result<(Backend, Pending<T>)> {
        let reuse = |backend: Backend| backend.reuse(&self.begin, first);
        let idle = self.idle.lock().expect("no panic under the lock").pop();
        if let Some(reused) = idle.and_then(reuse) {
            return Ok(reused);
        }
        match Backend::open(&self.address, &self.begin) {
            Ok(mut backend) => first(&mut backend.connection).map(|first| (backend, first)),
            Err(error) => self.await_returned().and_then(reuse).ok_or(error),
        }
    }

    fn await_returned(&self) -> Option<Backend> {
        let is_any_other_in_use = self.slots.available_permits() + 1 < self.size;
        let idle = self.idle.lock().expect("no panic under the lock");
        let must_wait = |idle: &mut Vec<_>| idle.is_empty() && is_any_other_in_use;
        let waited = self
            .returned
            .wait_timeout_while(idle, WAIT_FOR_RETURN, must_wait);
        waited.expect("no panic under the lock").0.pop()
    }

    /// Runs `work` on a blocking thread. A separate task enforces the deadline, so that a stuck
    /// call frees its slot even if the caller has stopped waiting.
    async fn call<T: Send + 'static>(
        self: Arc<Self>,
        slot: Weak<Slot>,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let thread = tokio::time::timeout(self.deadline, tokio::task::spawn_blocking(work));
        let watched = async move {
            let ended = thread.await.inspect_err(|_| self.give_up(&slot));
            ended.map_err(|_| self.too_slow())?.map_err(unavailable)?
        };
        tokio::spawn(watched).await.map_err(unavailable)?
    }

    /// Frees a stuck call's slot for a new connection, which may reach a new primary. The idle
    /// connections are closed, because they lead to the same silent server.
    fn give_up(&self, slot: &Weak<Slot>) {
        self.idle.lock().expect("no panic under the lock").clear();
        if let (Some(slot), Ok(outside)) = (slot.upgrade(), self.stuck.clone().try_acquire_owned())
        {
            *slot.lock().expect("no panic under the lock") = outside;
        }
    }

    fn too_slow(&self) -> Error {
        unavailable(format!(
            "the database did not answer within {:?}",
            self.deadline
        ))
    }
}

impl OpenTransaction {
    pub fn connection(&mut self) -> &mut Connection {
        &mut self.backend.connection
    }

    /// Continues this database transaction on a thread that may block.
    pub async fn then<T: Send + 'static>(
        self,
        work: impl FnOnce(Self) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        Ok(self
            .pool
            .clone()
            .call(Arc::downgrade(&self.slot), move || work(self))
            .await?)
    }

    pub fn commit(self) -> Result<()> {
        self.commit_and_take(Pending::ready(()))
    }

    /// Sends the `COMMIT` before it waits for the earlier statements, so that they all share one
    /// round trip. If one of them fails, the server rolls back instead.
    pub fn commit_and_take<T: 'static>(self, answer: Pending<T>) -> Result<T> {
        self.end("COMMIT", answer)
    }

    /// Rolls back in the background, and returns the connection to the pool. Do not call this after
    /// an error: the connection may lead to a server that is no longer the primary.
    pub fn roll_back_later(self) {
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(self.then(|open| open.end("ROLLBACK", Pending::ready(()))));
        }
    }

    fn end<T: 'static>(mut self, sql: &str, answer: Pending<T>) -> Result<T> {
        // After an error, the server answers `COMMIT` with a rollback, and reports no error.
        if self.connection().has_failed() {
            return Err(unavailable("an earlier statement failed"));
        }
        sql_query(sql).send(self.connection())?;
        let answer = answer.wait(self.connection())?;
        self.connection().wait()?;
        self.pool
            .idle
            .lock()
            .expect("no panic under the lock")
            .push(self.backend);
        self.pool.returned.notify_one();
        Ok(answer)
    }
}
