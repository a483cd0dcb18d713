//! A database that several servers may share.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::StatusCode;
use postgres::config::{Host, SslMode};
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, IsolationLevel};
use r2d2::{ManageConnection, Pool};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Database, MAX_CONNECTIONS, Mode, Row, Sql, Transaction, Value};
use crate::Refused;
use whydex_sources::network::cryptography;

const PATIENCE: Duration = Duration::from_secs(5);
/// A peer that has vanished is given up after so long.
const PATIENCE_WITH_SILENCE: Duration = Duration::from_secs(30);
/// Writers take turns, so that the log's entries are committed in the order of their sequence numbers.
/// A server that hangs loses its turn, or it would stop all the others.
const TAKE_TURN: &str = "SET LOCAL idle_in_transaction_session_timeout = '60s';
    SELECT pg_advisory_xact_lock(x'77687978'::int)";
/// Each statement is written for an index, which the planner passes over while a first sync outruns
/// its statistics.
const KEEP_TO_INDEXES: &str =
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off";
/// Loading a dump changes the first two, and recovery to an earlier time the last. A host may keep
/// some of them from an ordinary role.
const WHEREABOUTS: [&str; 4] = [
    "to_regclass('whydex')::oid",
    "(SELECT oid FROM pg_database WHERE datname = current_database())",
    "(pg_control_system()).system_identifier",
    "left(pg_walfile_name(pg_current_wal_lsn()), 8)",
];

pub(super) struct Postgres {
    pool: Pool<Server>,
    select_whereabouts: String,
}

struct Server {
    config: Config,
    /// `None` for a connection in the clear.
    tls: Option<MakeRustlsConnect>,
}

pub(super) fn open(url: &str) -> Result<Postgres> {
    // The URL may hold a password, so no error quotes it.
    let mut config: Config = url.parse().context("cannot use the database's URL")?;
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    (config.connect_timeout(PATIENCE))
        .keepalives_idle(PATIENCE)
        .keepalives_interval(PATIENCE)
        .tcp_user_timeout(PATIENCE_WITH_SILENCE);
    let is_clear = match config.get_ssl_mode() {
        SslMode::Disable => true,
        SslMode::Prefer => {
            config.get_hosts().iter().all(is_this_machine)
                && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
        }
        _ => false,
    };
    config.ssl_mode(if is_clear {
        SslMode::Disable
    } else {
        SslMode::Require
    });
    let tls = (!is_clear).then(verifying_tls).transpose()?;
    let server = Server { config, tls };
    let mut client = server.connect().context("cannot connect to the database")?;
    let is_readable = |it: &&str| client.batch_execute(&format!("SELECT {it}")).is_ok();
    let readable = Vec::from_iter(WHEREABOUTS.into_iter().filter(is_readable)).join(", ");
    let pool = Pool::builder().max_size(MAX_CONNECTIONS).min_idle(Some(1));
    Ok(Postgres {
        pool: pool.connection_timeout(PATIENCE).build(server)?,
        select_whereabouts: format!("SELECT concat_ws(' ', {readable})"),
    })
}

fn is_this_machine(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn verifying_tls() -> Result<MakeRustlsConnect> {
    let config = rustls::ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()?
        .with_platform_verifier()?;
    Ok(MakeRustlsConnect::new(config.with_no_client_auth()))
}

impl ManageConnection for Server {
    type Connection = Client;
    type Error = postgres::Error;

    fn connect(&self) -> Result<Client, postgres::Error> {
        let mut client = match &self.tls {
            Some(tls) => self.config.connect(tls.clone()),
            None => self.config.connect(postgres::NoTls),
        }?;
        client.batch_execute(KEEP_TO_INDEXES).map(|()| client)
    }

    fn is_valid(&self, client: &mut Client) -> Result<(), postgres::Error> {
        client.is_valid(PATIENCE)
    }

    fn has_broken(&self, client: &mut Client) -> bool {
        client.is_closed()
    }
}

impl Database for Postgres {
    fn transaction(&self, mode: Mode, work: &mut dyn FnMut(Sql<'_>) -> Result<()>) -> Result<()> {
        let message = "the server cannot reach its database";
        let mut client = (self.pool.get())
            .with_context(|| Refused::new(StatusCode::SERVICE_UNAVAILABLE, message))?;
        let level = match mode {
            Mode::Read => IsolationLevel::RepeatableRead,
            // A writer must see what was committed while it waited for its turn.
            Mode::Write => IsolationLevel::ReadCommitted,
        };
        let mut transaction = client.build_transaction().isolation_level(level).start()?;
        if mode == Mode::Write {
            transaction.batch_execute(TAKE_TURN)?;
        }
        work(&mut transaction)?;
        Ok(transaction.commit()?)
    }

    fn key_type(&self) -> &'static str {
        "BIGINT"
    }

    fn whereabouts(&self, sql: Sql<'_>) -> Result<String> {
        Ok(sql.query(&self.select_whereabouts, &[])?[0].text(0).into())
    }

    /// That is left to its own vacuuming.
    fn erase_leftovers(&self) -> Result<()> {
        Ok(())
    }
}

impl Transaction for postgres::Transaction<'_> {
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
        let typed = Vec::from_iter(parameters.iter().map(|value| match value {
            Value::Number(number) => (number as &(dyn ToSql + Sync), Type::INT8),
            Value::Text(text) => (text as &(dyn ToSql + Sync), Type::TEXT),
        }));
        let row = |row: &postgres::Row| {
            let value = |(at, column): (usize, &postgres::Column)| match *column.type_() {
                Type::INT8 => row.try_get(at).map(Value::Number),
                _ => row.try_get(at).map(Value::Text),
            };
            let values = row.columns().iter().enumerate().map(value);
            Ok(Row(values.collect::<Result<_, _>>()?))
        };
        let rows = self.query_typed(&sql.replace('?', "$"), &typed)?;
        rows.iter().map(row).collect()
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.batch_execute(sql)?)
    }
}
