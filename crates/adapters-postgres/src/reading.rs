//! Runs a read on one snapshot of the database.

use application::ports::Stored;

use crate::{
    Postgres,
    connection::Connection,
    error::Result,
    tables::ledger::{self, LedgerRow},
};

impl Postgres {
    /// Checks the ledger's machine version first, because a newer binary's rows could be misread.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        self.read_with_ledger(|connection, _| query(connection))
            .await
    }

    pub(crate) async fn read_with_ledger<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut Connection, LedgerRow) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        self.readers
            .run(|connection| ledger::read(connection).and_then(|ledger| query(connection, ledger)))
            .await
    }
}
