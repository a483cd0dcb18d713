//! Which user an outside issuer's subject is. Only the operator says so, and no claim of a token does.
//!
//! A subject stands for a token whose secret nobody has, and so is listed and revoked as any other is.

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{Caller, Store, Token};
use crate::database::{Sql, insert};
use whydex_text::sha256;

impl Store {
    pub fn add_subject(
        &self,
        user: &str,
        device: &str,
        (issuer, subject): (&str, &str),
        now: Timestamp,
    ) -> Result<Token> {
        ensure!(!subject.is_empty(), "the subject is empty");
        let ensure_free = |sql: Sql<'_>| {
            ensure!(
                valid_token(sql, issuer, subject)?.is_none(),
                "that subject is let in already; revoke its token first"
            );
            Ok(())
        };
        self.read(ensure_free)?;
        let secret = self.add_token(user, Some(device), now)?;
        self.write(|sql| {
            ensure_free(sql)?;
            insert(
                sql,
                "subjects",
                vec![[(&name(issuer, subject)).into(), (&sha256(&secret)).into()]],
            )
        })?;
        self.token(&Token::id_of(&secret))
    }

    /// `None` unless the operator has let the subject in, and has not revoked that.
    pub fn caller_with_subject(&self, issuer: &str, subject: &str) -> Result<Option<Caller>> {
        let hash = self.read(|sql| valid_token(sql, issuer, subject))?;
        hash.map_or(Ok(None), |hash| self.caller_with_hash(&hash))
    }
}

fn name(issuer: &str, subject: &str) -> String {
    sha256(&format!("{issuer}\0{subject}"))
}

fn valid_token(sql: Sql<'_>, issuer: &str, subject: &str) -> Result<Option<String>> {
    let select =
        "SELECT hash FROM subjects JOIN tokens USING (hash) WHERE subject = ?1 AND is_revoked = 0";
    let mut rows = sql.query(select, &[(&name(issuer, subject)).into()])?;
    Ok(rows.pop().map(|row| row.text(0).into()))
}
