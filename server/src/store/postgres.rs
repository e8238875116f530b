//! The store that several servers can share.

use super::{Compacted, Error, Expect, Range, Result, RowHandler, Store, Table, Write};
use futures_util::TryStreamExt;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::postgres::{PgConnectOptions, PgConnection, PgPool, PgPoolOptions, PgRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, FromRow, SqlSafeStr};
use std::time::Duration;

/// The last one's number is [`super::FORMAT`].
const MIGRATIONS: [(i64, &str, &str); 2] = [
    (1, "tables", include_str!("../../migrations/0001_tables.sql")),
    (
        2,
        "sessions, terms, follows",
        include_str!("../../migrations/0002_sessions_terms_follows.sql"),
    ),
];

/// A database that is tuned to lose its last commits must not lose ours.
const REQUIRE_DURABLE_COMMITS: &str = "SELECT set_config('synchronous_commit', 'on', false) \
                                       WHERE current_setting('synchronous_commit') = 'off'";

pub struct PostgresStore(PgPool);

impl PostgresStore {
    pub async fn open(url: &str) -> Result<Self> {
        if !url.starts_with("postgres") {
            let hint = "write its URL like postgres://user:password@host/database";
            return Err(Error::Unavailable(hint.into()));
        }
        let options = url.parse::<PgConnectOptions>()?.disable_statement_logging();
        // Not through the pool, which would hide the cause of a failure behind its timeout.
        let mut connection = options.connect().await?;
        migrate(&mut connection).await?;
        connection.close().await?;
        let pool = PgPoolOptions::new().acquire_timeout(Duration::from_secs(10));
        let pool = pool.after_connect(|connection, _| {
            Box::pin(async move {
                sqlx::query(REQUIRE_DURABLE_COMMITS).execute(connection).await.map(drop)
            })
        });
        // Or each connection would keep buffers as large as the largest value that it has carried.
        let pool = pool.after_release(|connection, _| {
            connection.shrink_buffers();
            Box::pin(async { Ok(true) })
        });
        Ok(Self(pool.connect_lazy_with(options)))
    }

    /// Each key in the range, with what `column` makes of its value.
    async fn select<T>(&self, column: &str, table: Table, range: Range) -> Result<Vec<(String, T)>>
    where
        (String, T): for<'row> FromRow<'row, PgRow> + Send + Unpin,
    {
        let order = if range.descending { "DESC" } else { "ASC" };
        let template = format!(
            "SELECT key, {column} FROM {{}} WHERE key > $1 AND key < $2 ORDER BY key {order} LIMIT $3"
        );
        let limit = i64::try_from(range.limit).unwrap_or(i64::MAX);
        let query = sqlx::query_as(sql(&template, table)).bind(range.after).bind(range.before);
        Ok(query.bind(limit).fetch_all(&self.0).await?)
    }

    async fn bytes_on_disk(&self, table: Table) -> Result<u64> {
        let query = sqlx::query_scalar(sql("SELECT pg_total_relation_size('{}')", table));
        Ok(query.fetch_one(&self.0).await.map(i64::unsigned_abs)?)
    }
}

async fn migrate(connection: &mut PgConnection) -> Result<()> {
    let migrations = MIGRATIONS.map(|(version, name, sql)| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    let mut migrator = Migrator::with_migrations(migrations.into());
    migrator.dangerous_set_table_name("patchbench_migrations");
    migrator.run_direct(None, connection, false).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => Error::Newer(version.unsigned_abs()),
        other => Error::Unavailable(other.to_string()),
    })
}

/// Only the table's name, which is ours, is ever pasted into a statement.
fn sql(template: &str, table: Table) -> AssertSqlSafe<String> {
    AssertSqlSafe(template.replace("{}", &format!("patchbench_{}", table.name())))
}

/// Whether the expectation held.
async fn apply(connection: &mut PgConnection, write: &Write) -> Result<bool> {
    let template = match (&write.value, &write.expect) {
        (Some(_), Expect::Anything) => {
            "INSERT INTO {} VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2"
        }
        (Some(_), Expect::Absent) => "INSERT INTO {} VALUES ($1, $2) ON CONFLICT DO NOTHING",
        (Some(_), Expect::Value(_)) => "UPDATE {} SET value = $2 WHERE key = $1 AND value = $3",
        (None, Expect::Value(_)) => "DELETE FROM {} WHERE key = $1 AND value = $2",
        (None, _) => "DELETE FROM {} WHERE key = $1",
    };
    let mut query = sqlx::query(sql(template, write.table)).bind(&write.key);
    if let Some(value) = &write.value {
        query = query.bind(value);
    }
    if let Expect::Value(expected) = &write.expect {
        query = query.bind(expected);
    }
    let touched = query.execute(connection).await?.rows_affected() > 0;
    Ok(match (&write.value, &write.expect) {
        (_, Expect::Anything) => true,
        (None, Expect::Absent) => !touched,
        _ => touched,
    })
}

/// A run has dozens of terms, which would otherwise take a round trip each.
fn go_together(one: &Write, next: &Write) -> bool {
    let kind = |write: &Write| (write.table, write.value.is_some());
    kind(one) == kind(next)
        && one.key != next.key
        && [one, next].iter().all(|write| write.expect == Expect::Anything)
}

async fn apply_together(connection: &mut PgConnection, writes: &[Write]) -> Result<()> {
    let keys: Vec<_> = writes.iter().map(|write| &*write.key).collect();
    let values: Vec<_> = writes.iter().filter_map(|write| write.value.as_deref()).collect();
    let query = |template| sqlx::query(sql(template, writes[0].table)).bind(&keys);
    let query = if values.is_empty() {
        query("DELETE FROM {} WHERE key = ANY($1)")
    } else {
        query("INSERT INTO {} SELECT * FROM unnest($1, $2) ON CONFLICT (key) DO UPDATE SET value = excluded.value").bind(&values)
    };
    Ok(query.execute(connection).await.map(drop)?)
}

#[async_trait::async_trait]
impl Store for PostgresStore {
    async fn get(&self, table: Table, key: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar(sql("SELECT value FROM {} WHERE key = $1", table));
        Ok(query.bind(key).fetch_optional(&self.0).await?)
    }

    async fn scan(&self, table: Table, range: Range) -> Result<Vec<(String, String)>> {
        self.select("value", table, range).await
    }

    async fn sizes(&self, table: Table, range: Range) -> Result<Vec<(String, usize)>> {
        let rows = self.select::<i32>("octet_length(value)", table, range).await?;
        Ok(rows.into_iter().map(|(key, bytes)| (key, bytes as usize)).collect())
    }

    async fn commit_or_return(&self, mut writes: Vec<Write>) -> Result<Option<Vec<Write>>> {
        // Rows are locked in one order everywhere, so that no two commits deadlock.
        writes.sort_by(|a, b| (a.table, &a.key).cmp(&(b.table, &b.key)));
        let pool = self.0.clone();
        // In a task of its own: a caller that hangs up must not leave a transaction half begun.
        let commit = tokio::spawn(async move {
            let mut transaction = pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
            for batch in writes.chunk_by(go_together) {
                let held = match batch {
                    [write] => apply(&mut transaction, write).await?,
                    _ => apply_together(&mut transaction, batch).await.map(|()| true)?,
                };
                if !held {
                    transaction.rollback().await?;
                    return Ok(Some(writes));
                }
            }
            transaction.commit().await?;
            Ok(None)
        });
        commit.await.map_err(|panic| Error::Unavailable(panic.to_string()))?
    }

    async fn dump(&self, visit: &mut RowHandler<'_>) -> Result<()> {
        let mut snapshot = self.0.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await?;
        for table in Table::exported() {
            let query = sql("SELECT key, value FROM {} ORDER BY key", table);
            let mut rows = sqlx::query_as::<_, (String, String)>(query).fetch(&mut *snapshot);
            while let Some((key, value)) = rows.try_next().await? {
                visit(table, &key, &value)?;
            }
        }
        Ok(snapshot.commit().await?)
    }

    async fn compact(&self) -> Result<Compacted> {
        let mut bytes = Compacted { before: 0, after: 0 };
        for &table in Table::DURABLE {
            bytes.before += self.bytes_on_disk(table).await?;
            sqlx::query(sql("VACUUM (FULL, ANALYZE) {}", table)).execute(&self.0).await?;
            bytes.after += self.bytes_on_disk(table).await?;
        }
        Ok(bytes)
    }

    /// Autovacuum lets new rows reuse the space, and locks nobody out for it.
    async fn is_wasteful(&self) -> Result<bool> {
        Ok(false)
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        const DISK_FULL: &str = "53100";
        match error.as_database_error().and_then(|error| error.code()) {
            Some(code) if code == DISK_FULL => Self::Full,
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
