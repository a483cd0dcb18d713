//! Who may come in. Only a token's hash is kept.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Serialize;

use super::Store;
use crate::database::{Sql, Value, insert};
use whydex_sources::remote::random_secret;
use whydex_text::sha256;

/// By this, whydex's own masker and others' scanners know a token.
const PREFIX: &str = "whydex_";
const ID_DIGITS: usize = 10;
const MAX_NAME_BYTES: usize = 64;

/// Whom a credential has shown a call to be from. Nothing else that a call says changes it.
#[derive(Clone, Debug)]
pub struct Caller {
    pub user: String,
    pub device: Option<String>,
    /// `None` if an outside issuer vouches for the user.
    pub token_hash: Option<String>,
}

#[derive(Serialize)]
pub struct Token {
    pub id: String,
    pub user: String,
    pub device: Option<String>,
    pub created: Timestamp,
    pub revoked: bool,
}

impl Store {
    pub fn add_token(&self, user: &str, device: Option<&str>, now: Timestamp) -> Result<String> {
        for name in [user].into_iter().chain(device) {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-@+".contains(c);
            ensure!(
                (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_plain),
                "the name of a user or a device is up to {MAX_NAME_BYTES} letters, digits and . _ - @ +"
            );
        }
        let token = format!("{PREFIX}{}", random_secret()?);
        let row = [
            Value::from(&sha256(&token)),
            (&user.to_ascii_lowercase()).into(),
            Value::Text(device.map(str::to_owned)),
            now.as_second().into(),
            false.into(),
        ];
        self.write(|sql| insert(sql, "tokens", vec![row]))?;
        Ok(token)
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        let select =
            "SELECT hash, owner, device, created, is_revoked FROM tokens ORDER BY owner, created";
        let rows = self.read(|sql| sql.query(select, &[]))?;
        let tokens = rows.iter().map(|row| Token {
            id: row.text(0).chars().take(ID_DIGITS).collect(),
            user: row.text(1).into(),
            device: row.maybe_text(2).map(str::to_owned),
            created: Timestamp::from_second(row.number(3)).unwrap_or_default(),
            revoked: row.number(4) != 0,
        });
        Ok(tokens.collect())
    }

    pub fn revoke_token(&self, id: &str) -> Result<()> {
        let revoke = format!(
            "UPDATE tokens SET is_revoked = 1 WHERE substr(hash, 1, {ID_DIGITS}) = ?1 RETURNING hash"
        );
        let revoked = self.write(|sql| sql.query(&revoke, &[id.into()]))?;
        // What was given may be a token, so it is not quoted.
        ensure!(
            !revoked.is_empty(),
            "no token has that id; `whydex serve token list` gives the ids"
        );
        Ok(())
    }

    /// `None` if no such token is valid.
    pub fn caller_with(&self, token: &str) -> Result<Option<Caller>> {
        self.caller_with_hash(&sha256(token))
    }

    /// For a session that was begun with a token, and ends with it.
    pub fn caller_with_hash(&self, hash: &str) -> Result<Option<Caller>> {
        let select = "SELECT owner, device FROM tokens WHERE hash = ?1 AND is_revoked = 0";
        let mut rows = self.read(|sql| sql.query(select, &[hash.into()]))?;
        Ok(rows.pop().map(|row| Caller {
            user: row.text(0).into(),
            device: row.maybe_text(1).map(str::to_owned),
            token_hash: Some(hash.into()),
        }))
    }
}

pub(super) fn revoked_hashes(sql: Sql<'_>) -> Result<Vec<String>> {
    let rows = sql.query(
        "SELECT hash FROM tokens WHERE is_revoked = 1 ORDER BY hash",
        &[],
    )?;
    Ok(rows.iter().map(|row| row.text(0).to_owned()).collect())
}
