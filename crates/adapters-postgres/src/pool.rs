//! Open database transactions on reused connections, and the deadlines around the blocking calls on them.
//!
//! A general pool retries a failed connection until its timeout and tests each checkout with a query. This one reports
//! the failure at once, and its `BEGIN` is the test.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use application::ports::Stored;
use diesel::{PgConnection, connection::SimpleConnection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    Address,
    error::{Result, unavailable},
};

/// The open table swings between empty and huge, so its statistics are never right. Every statement of a writer is
/// meant to be a loop over an index, and the planner is left no other choice.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off;
    SET LOCAL enable_mergejoin = off; SET LOCAL enable_material = off; SET LOCAL jit = off;
    SET LOCAL statement_timeout = '15s'; SET LOCAL idle_in_transaction_session_timeout = '10s';";

const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off;
    SET LOCAL statement_timeout = '4s'; SET LOCAL idle_in_transaction_session_timeout = '10s';";

#[derive(Clone, Copy)]
pub enum Purpose {
    Write,
    Read,
}

pub struct Pool {
    address: Arc<Address>,
    begin: String,
    /// A little over the statement timeout, for a server that is too far gone to enforce it.
    patience: Duration,
    idle: Mutex<Vec<PgConnection>>,
    places: Arc<Semaphore>,
}

/// An open database transaction. Dropping it closes the connection, which rolls it back.
pub struct Open {
    pub connection: PgConnection,
    pool: Arc<Pool>,
    _place: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(address: Arc<Address>, purpose: Purpose, size: usize) -> Arc<Self> {
        let (begin, patience) = match purpose {
            Purpose::Write => (BEGIN_WRITE, Duration::from_secs(20)),
            Purpose::Read => (BEGIN_READ, Duration::from_millis(4500)),
        };
        let begin = format!("{begin}{}", address.enter_schema());
        Arc::new(Self { address, begin, patience, idle: Mutex::default(), places: Semaphore::new(size).into() })
    }

    /// Begins a database transaction and hands it to `work`, on a thread that may block.
    pub async fn begin<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(Open) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        let pool = self.clone();
        self.within_patience(async move {
            let place = pool.places.clone().acquire_owned().await.map_err(unavailable)?;
            blocking(move || work(Open { connection: pool.begin_on_any()?, pool, _place: place })).await
        })
        .await
    }

    /// Runs `work` in a database transaction of its own.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut PgConnection) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        self.begin(|mut open| work(&mut open.connection).and_then(|result| open.commit().map(|()| result))).await
    }

    fn begin_on_any(&self) -> Result<PgConnection> {
        let reused = self.idle.lock().expect("no panic under the lock").pop();
        if let Some(mut connection) = reused
            && connection.batch_execute(&self.begin).is_ok()
        {
            return Ok(connection);
        }
        let mut connection = self.address.connect()?;
        connection.batch_execute(&self.begin)?;
        Ok(connection)
    }

    async fn within_patience<T>(&self, work: impl Future<Output = Result<T>>) -> Stored<T> {
        let too_slow = |_| unavailable(format!("the database did not answer within {:?}", self.patience));
        Ok(tokio::time::timeout(self.patience, work).await.map_err(too_slow)??)
    }
}

impl Open {
    /// Continues this database transaction on a thread that may block.
    pub async fn then<T: Send + 'static>(self, work: impl FnOnce(Self) -> Result<T> + Send + 'static) -> Stored<T> {
        self.pool.clone().within_patience(blocking(move || work(self))).await
    }

    pub fn commit(mut self) -> Result<()> {
        self.connection.batch_execute("COMMIT")?;
        self.pool.idle.lock().expect("no panic under the lock").push(self.connection);
        Ok(())
    }
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(unavailable)?
}
