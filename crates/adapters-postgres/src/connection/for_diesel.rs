//! Lets Diesel's queries and migrations run on a [`Connection`].

use std::ffi::CString;

use diesel::{
    ConnectionResult, QueryResult, RunQueryDsl,
    connection::{
        AnsiTransactionManager, CacheSize, ConnectionSealed, Instrumentation, LoadConnection,
        SimpleConnection,
    },
    expression::QueryMetadata,
    migration::{CREATE_MIGRATIONS_TABLE, MigrationConnection},
    pg::{
        FailedToLookupTypeError, Pg, PgMetadataCacheKey, PgMetadataLookup, PgQueryBuilder,
        PgTypeMetadata,
    },
    query_builder::{
        Query, QueryBuilder, QueryFragment, QueryId, bind_collector::RawBytesBindCollector,
    },
    result::Error::SerializationError,
};

use super::{
    pipeline::{Connection, Encoded, Text},
    rows::{Row, Rows},
};

pub(super) fn encode(query: &dyn QueryFragment<Pg>) -> QueryResult<Encoded> {
    let mut sql = PgQueryBuilder::new();
    query.to_sql(&mut sql, &Pg)?;
    let mut parameters = RawBytesBindCollector::<Pg>::new();
    query.collect_binds(&mut parameters, &mut BuiltInTypesOnly, &Pg)?;
    let types: Result<_, _> = parameters.metadata.iter().map(|it| it.oid()).collect();
    Ok(Encoded {
        text: Text {
            sql: CString::new(sql.finish())?,
            types: types.map_err(|error| SerializationError(error.into()))?,
        },
        values: parameters.binds,
        is_worth_preparing: query.is_safe_to_cache_prepared(&Pg)?,
    })
}

/// Looking a type up would take a round trip, so the schema's enums are sent as text and cast.
struct BuiltInTypesOnly;

impl PgMetadataLookup for BuiltInTypesOnly {
    fn lookup_type(&mut self, name: &str, _schema: Option<&str>) -> PgTypeMetadata {
        let key = PgMetadataCacheKey::new(None, name.to_owned().into());
        PgTypeMetadata::from_result(Err(FailedToLookupTypeError::new(key)))
    }
}

impl SimpleConnection for Connection {
    fn batch_execute(&mut self, sql: &str) -> QueryResult<()> {
        self.run_script(sql)
    }
}

impl ConnectionSealed for Connection {}

impl diesel::Connection for Connection {
    type Backend = Pg;
    type TransactionManager = AnsiTransactionManager;

    fn establish(options: &str) -> ConnectionResult<Self> {
        Self::open(options)
    }

    fn execute_returning_count<T>(&mut self, query: &T) -> QueryResult<usize>
    where
        T: QueryFragment<Pg> + QueryId,
    {
        let ticket = self.enqueue(encode(query)?)?;
        Ok(self.answer_to(ticket)?.affected())
    }

    fn transaction_state(&mut self) -> &mut AnsiTransactionManager {
        &mut self.transaction_manager
    }

    fn instrumentation(&mut self) -> &mut dyn Instrumentation {
        &mut self.instrumentation
    }

    fn set_instrumentation(&mut self, instrumentation: impl Instrumentation) {
        self.instrumentation = Some(Box::new(instrumentation));
    }

    fn set_prepared_statement_cache_size(&mut self, size: CacheSize) {
        self.keep_prepared(size == CacheSize::Unbounded);
    }
}

impl LoadConnection for Connection {
    type Cursor<'connection, 'query> = Rows;
    type Row<'connection, 'query> = Row;

    fn load<'connection, 'query, T>(&'connection mut self, query: T) -> QueryResult<Rows>
    where
        T: Query + QueryFragment<Pg> + QueryId + 'query,
        Pg: QueryMetadata<T::SqlType>,
    {
        let ticket = self.enqueue(encode(&query)?)?;
        self.answer_to(ticket).map(Rows::new)
    }
}

impl MigrationConnection for Connection {
    fn setup(&mut self) -> QueryResult<usize> {
        diesel::sql_query(CREATE_MIGRATIONS_TABLE).execute(self)
    }
}
