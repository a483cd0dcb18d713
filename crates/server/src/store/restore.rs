//! Keeps the ledger in step with the database, and by that notices a restore and makes up for it.

use anyhow::Result;
use foldhash::HashSet;

use super::Store;
use super::facts::{Fact, Recorded};
use super::ledger::{Locked, State};
use super::log::{add_revision, has_revision, last_revision, settle};
use crate::database::{Mode, Sql};

/// How the database and the ledger stand to each other.
struct Signs {
    /// The database is not the file or the table that it was. An upgrade or a failover does that too.
    has_moved: bool,
    /// The database lacks a revision that it once had.
    has_gone_back: bool,
    /// Those that the ledger has yet to copy.
    new_facts: Vec<Recorded>,
}

impl Store {
    pub(super) fn keep_ledger(&self) -> Result<()> {
        let mut ledger = self.ledger.lock()?;
        let (signs, mut revision) = self.transaction(Mode::Read, |sql| {
            Ok((self.signs(sql, &ledger)?, last_revision(sql)?))
        })?;
        let mut facts = signs.new_facts;
        if signs.has_moved || signs.has_gone_back || ledger.state == State::Doubtful {
            (facts, revision) = self.transaction(Mode::Write, |sql| {
                Ok((self.recover(sql, &mut ledger)?, last_revision(sql)?))
            })?;
        }
        ledger.add(&facts, revision)
    }

    fn signs(&self, sql: Sql<'_>, ledger: &Locked<'_>) -> Result<Signs> {
        let (here, revision) = (self.database.whereabouts(sql)?, ledger.revision());
        let known = "SELECT id FROM whereabouts WHERE id = ?1";
        Ok(Signs {
            has_moved: sql.query(known, &[(&here).into()])?.is_empty(),
            has_gone_back: !has_revision(sql, revision)?,
            new_facts: Recorded::after(sql, revision.sequence)?,
        })
    }

    /// Returns the facts that the ledger must then add.
    fn recover(&self, sql: Sql<'_>, ledger: &mut Locked<'_>) -> Result<Vec<Recorded>> {
        // Another server may have done this in the meantime.
        let signs = self.signs(sql, ledger)?;
        let own = ledger.facts()?;
        let mut own_ids = HashSet::from_iter(own.iter().map(|it| it.id));
        if signs.has_gone_back {
            let count = replay(sql, &own, ledger.revision().sequence)?;
            log::warn!(
                "the database was restored from a backup; {count} changes since then were made again from the ledger"
            );
        }
        // A ledger that is older than the backup cannot tell what came after the backup.
        let is_stale = signs.has_moved && !signs.has_gone_back && !signs.new_facts.is_empty();
        if is_stale || ledger.state == State::Doubtful {
            Fact::TrustLost.enact(sql)?;
            log::warn!(
                "the database or the ledger was restored or moved, and what was revoked since is not known: \
                 every share has ended, and each token is held until another device has synced, \
                 or `whydex serve token confirm` is run"
            );
        }
        let here = self.database.whereabouts(sql)?;
        sql.query("UPDATE whereabouts SET id = ?1", &[(&here).into()])?;
        if ledger.state != State::Whole {
            own_ids.clear();
        }
        let mut facts = Recorded::after(sql, 0)?;
        facts.retain(|it| !own_ids.contains(&it.id));
        Ok(facts)
    }
}

/// Applies the `facts` that the database lacks, and counts them.
fn replay(sql: Sql<'_>, facts: &[Recorded], last_given_out: i64) -> Result<usize> {
    // No number is used twice, since an index may still know it as that of a record which is lost.
    let sequence = last_revision(sql)?.sequence.max(last_given_out) + 1;
    add_revision(sql, sequence)?;
    let rows = sql.query("SELECT id FROM facts", &[])?;
    let known = HashSet::from_iter(rows.iter().map(|row| row.number(0)));
    let lost = Vec::from_iter(facts.iter().filter(|it| !known.contains(&it.id)));
    for recorded in &lost {
        recorded.fact.apply(sql)?;
        recorded.insert(sql)?;
    }
    for row in sql.query("SELECT name FROM owners", &[])? {
        settle(sql, row.text(0))?;
    }
    Ok(lost.len())
}
