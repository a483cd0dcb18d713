//! What servers agree on about their index: who feeds it, and when it must be built again.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Store;
use super::log::last_revision;
use whydex_sources::remote::random_secret;

/// A lease that has not been renewed for so long may be taken.
const TERM: Duration = Duration::from_secs(15);

/// One server's view of the lease. Each renewal writes a new value, and the others time by their own
/// clocks how long one has stood, so no two clocks need agree.
#[derive(Default)]
pub struct Lease {
    own: Option<String>,
    /// Another server's, and when it was first seen.
    seen: Option<(String, Instant)>,
}

impl Lease {
    /// Takes or renews it, unless another server has it.
    pub fn hold(&mut self, store: &Store) -> Result<bool> {
        let rows = store.read(|sql| sql.query("SELECT lease FROM feeding", &[]))?;
        let current = rows.first().map_or("", |row| row.text(0));
        if !current.is_empty() && self.own.as_deref() != Some(current) {
            self.own = None;
            self.seen.take_if(|(seen, _)| seen != current);
            let (_, since) = (self.seen).get_or_insert_with(|| (current.into(), Instant::now()));
            if since.elapsed() < TERM {
                return Ok(false);
            }
        }
        let new = format!("{} {:.16}", std::process::id(), random_secret()?);
        self.own = store.replace_lease(current, &new)?.then_some(new);
        Ok(self.own.is_some())
    }

    pub fn release(&mut self, store: &Store) -> Result<()> {
        if let Some(own) = self.own.take() {
            store.replace_lease(&own, "")?;
        }
        Ok(())
    }
}

impl Store {
    /// Each server learns of it within a second.
    pub fn ask_for_a_rebuild(&self) -> Result<()> {
        self.write(|sql| sql.script("UPDATE feeding SET rebuilds = rebuilds + 1"))
    }

    /// How many have been asked for.
    pub(crate) fn rebuilds(&self) -> Result<i64> {
        let rows = self.read(|sql| sql.query("SELECT rebuilds FROM feeding", &[]))?;
        Ok(rows.first().map_or(0, |row| row.number(0)))
    }

    pub(crate) fn end_of_log(&self) -> Result<i64> {
        Ok(self.read(last_revision)?.sequence)
    }

    fn replace_lease(&self, old: &str, new: &str) -> Result<bool> {
        let update = "UPDATE feeding SET lease = ?2 WHERE lease = ?1 RETURNING lease";
        let rows = self.write(|sql| sql.query(update, &[old.into(), new.into()]))?;
        Ok(!rows.is_empty())
    }
}
