//! A database transaction that is kept open across calls, as it is while it holds a lock.

use application::ports::{StoreError, Stored};

use crate::{
    connection::{Connection, Pending},
    error::Result,
    pool::OpenTransaction,
};

/// Each call takes the database transaction, and puts it back only on success. So nothing can be
/// committed after an error.
pub struct Held(Option<OpenTransaction>);

impl Held {
    pub fn new(open: OpenTransaction) -> Self {
        Self(Some(open))
    }

    pub fn take(&mut self) -> Stored<OpenTransaction> {
        self.0
            .take()
            .ok_or_else(|| StoreError::Unavailable("an earlier statement failed".to_owned()))
    }

    pub async fn run<T: Send + 'static>(
        &mut self,
        query: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        let (result, open) = self
            .take()?
            .then(|mut open| {
                let result = query(open.connection())?;
                open.connection().wait()?;
                Ok((result, open))
            })
            .await?;
        self.0 = Some(open);
        Ok(result)
    }

    /// Sends no query if there are no keys.
    pub async fn read_by_keys<K: Send + 'static, T: Default + Send + 'static>(
        &mut self,
        keys: Vec<K>,
        query: impl FnOnce(&mut Connection, &[K]) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        if keys.is_empty() {
            Ok(T::default())
        } else {
            self.run(move |connection| query(connection, &keys)).await
        }
    }

    /// Like [`Self::read_by_keys`], for a query that does not wait for its answer.
    pub async fn ask_and_wait<K: Send + 'static, T: Default + Send + 'static>(
        &mut self,
        keys: Vec<K>,
        query: impl FnOnce(&mut Connection, &[K]) -> Result<Pending<T>> + Send + 'static,
    ) -> Stored<T> {
        self.read_by_keys(keys, |connection, keys| {
            query(connection, keys)?.wait(connection)
        })
        .await
    }
}

impl Drop for Held {
    /// A session that ends without a commit, as when an action is refused, keeps its connection.
    fn drop(&mut self) {
        if let Some(open) = self.0.take() {
            open.roll_back_later();
        }
    }
}
