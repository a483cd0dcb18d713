//! The browsers that are signed in. Only a ticket's hash is kept, and it is worth no more than the
//! token that it was traded for.

use anyhow::Result;
use jiff::Timestamp;

use super::facts::Fact;
use super::{Caller, Store};
use crate::database::{Value, insert};
use whydex_sources::remote::random_secret;
use whydex_text::sha256;

const LIFE_IN_SECONDS: i64 = 14 * 24 * 60 * 60;
const MAX_PER_TOKEN: usize = 20;

impl Store {
    /// Gives a new ticket for a token that has been found valid.
    pub(crate) fn sign_in(&self, token: &str, now: Timestamp) -> Result<String> {
        let (ticket, token, now) = (random_secret()?, sha256(token), now.as_second());
        let end_the_old = format!(
            "DELETE FROM sign_ins WHERE expires <= ?2 OR token = ?1 AND hash NOT IN
             (SELECT hash FROM sign_ins WHERE token = ?1 ORDER BY expires DESC LIMIT {})",
            MAX_PER_TOKEN - 1
        );
        let row = [
            Value::from(&sha256(&ticket)),
            (&token).into(),
            (now + LIFE_IN_SECONDS).into(),
        ];
        self.write(|sql| {
            sql.query(&end_the_old, &[(&token).into(), now.into()])?;
            insert(sql, "sign_ins", vec![row])
        })?;
        Ok(ticket)
    }

    pub(crate) fn signed_in_with(&self, ticket: &str, now: Timestamp) -> Result<Option<Caller>> {
        let select = "SELECT token FROM sign_ins WHERE hash = ?1 AND expires > ?2";
        let parameters = [(&sha256(ticket)).into(), now.as_second().into()];
        let row = self.read(|sql| sql.query(select, &parameters))?.pop();
        row.map_or(Ok(None), |row| self.caller_with_hash(row.text(0)))
    }

    pub(crate) fn sign_out(&self, ticket: &str) -> Result<()> {
        let hash = sha256(ticket);
        self.write(|sql| Fact::SignedOut { hash }.enact(sql))
    }
}
