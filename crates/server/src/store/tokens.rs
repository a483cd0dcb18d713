//! Who may come in. Only a token's hash is kept.

use anyhow::{Context, Result, ensure};
use axum::http::StatusCode;
use jiff::Timestamp;
use serde::Serialize;

use super::Store;
use super::facts::Fact;
use crate::Refused;
use crate::database::{Row, Sql};
use whydex_sources::remote::random_secret;
use whydex_text::sha256;

/// By this, whydex's own masker and others' scanners know a token.
const PREFIX: &str = "whydex_";
const ID_DIGITS: usize = 10;
const MAX_NAME_BYTES: usize = 64;
const COLUMNS: &str = "hash, owner, device, created, is_revoked, is_held";

pub(super) const WHY_HELD: &str = "the server was restored from a backup, and cannot tell whether this token was \
    revoked since; it may read again once another device has synced, or the operator has run `whydex serve token confirm`";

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
    /// It may only hand in text, since a restore may have revived it.
    pub held: bool,
    #[serde(skip)]
    hash: String,
}

impl Token {
    fn of(row: &Row) -> Self {
        Self {
            id: row.text(0).chars().take(ID_DIGITS).collect(),
            user: row.text(1).into(),
            device: row.maybe_text(2).map(str::to_owned),
            created: Timestamp::from_second(row.number(3)).unwrap_or_default(),
            revoked: row.number(4) != 0,
            held: row.number(4) == 0 && row.number(5) != 0,
            hash: row.text(0).into(),
        }
    }

    pub fn id_of(secret: &str) -> String {
        sha256(secret)[..ID_DIGITS].into()
    }

    fn into_caller(self) -> Caller {
        Caller {
            user: self.user,
            device: self.device,
            token_hash: Some(self.hash),
        }
    }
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
        let added = Fact::TokenAdded {
            hash: sha256(&token),
            owner: user.to_ascii_lowercase(),
            device: device.map(str::to_owned),
            created: now.as_second(),
        };
        self.write(|sql| added.enact(sql))?;
        Ok(token)
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.read(all_tokens)
    }

    pub fn token(&self, id: &str) -> Result<Token> {
        let found = self.tokens()?.into_iter().find(|it| it.id == id);
        // What was given may be a token, so it is not quoted.
        found.context("no token has that id; `whydex serve token list` gives the ids")
    }

    pub fn revoke_token(&self, token: &Token) -> Result<()> {
        let hash = token.hash.clone();
        self.write(|sql| Fact::TokenRevoked { hash }.enact(sql))
    }

    pub fn confirm_token(&self, token: &Token) -> Result<()> {
        ensure!(
            !token.revoked,
            "that token is revoked; `whydex serve token add` makes a new one"
        );
        let confirm = "UPDATE tokens SET is_held = 0 WHERE hash = ?1";
        self.write(|sql| sql.query(confirm, &[(&token.hash).into()]).map(drop))
    }

    /// `None` if no such token is valid. One that is held is refused.
    pub fn caller_with(&self, token: &str) -> Result<Option<Caller>> {
        self.caller_with_hash(&sha256(token))
    }

    /// For a session that was begun with a token, and ends with it.
    pub fn caller_with_hash(&self, hash: &str) -> Result<Option<Caller>> {
        match self.read(|sql| valid_token(sql, hash))? {
            Some(token) if token.held => Err(Refused::with(StatusCode::FORBIDDEN, WHY_HELD)),
            token => Ok(token.map(Token::into_caller)),
        }
    }

    /// Only for [`Self::sync`], which gives nothing to a token that is held.
    pub(crate) fn caller_held_or_not(&self, token: &str) -> Result<Option<Caller>> {
        let token = self.read(|sql| valid_token(sql, &sha256(token)))?;
        Ok(token.map(Token::into_caller))
    }

    /// Takes a machine's word for which tokens were `revoked`. A device from before a restore has then
    /// had its say about each of the others, which are held no more.
    pub(super) fn hear_revocations(&self, caller: &Caller, revoked: &[String]) -> Result<()> {
        let own = caller.token_hash.as_deref().unwrap_or_default();
        let select = "SELECT hash, is_witness FROM tokens WHERE is_revoked = 0";
        let valid = self.read(|sql| sql.query(select, &[]))?;
        let is_witness = valid
            .iter()
            .any(|it| it.text(0) == own && it.number(1) != 0);
        let hashes = valid.iter().map(|it| it.text(0).to_owned());
        let revived = Vec::from_iter(hashes.filter(|it| revoked.contains(it)));
        if revived.is_empty() && !is_witness {
            return Ok(());
        }
        self.write(|sql| {
            for hash in revived {
                Fact::TokenRevoked { hash }.enact(sql)?;
            }
            if is_witness {
                sql.query(
                    "UPDATE tokens SET is_held = 0 WHERE hash != ?1",
                    &[own.into()],
                )?;
                sql.query(
                    "UPDATE tokens SET is_witness = 0 WHERE hash = ?1",
                    &[own.into()],
                )?;
            }
            Ok(())
        })
    }
}

fn all_tokens(sql: Sql<'_>) -> Result<Vec<Token>> {
    let select = format!("SELECT {COLUMNS} FROM tokens ORDER BY owner, created, hash");
    Ok(sql.query(&select, &[])?.iter().map(Token::of).collect())
}

fn valid_token(sql: Sql<'_>, hash: &str) -> Result<Option<Token>> {
    let select = format!("SELECT {COLUMNS} FROM tokens WHERE hash = ?1 AND is_revoked = 0");
    Ok(sql.query(&select, &[hash.into()])?.first().map(Token::of))
}

/// Fails if the token has been revoked since the call began, as it may while a long body arrives.
pub(super) fn is_held(sql: Sql<'_>, caller: &Caller) -> Result<bool> {
    let Some(hash) = &caller.token_hash else {
        return Ok(false);
    };
    Ok(valid_token(sql, hash)?
        .ok_or_else(Refused::unauthorized)?
        .held)
}

pub(super) fn revoked_hashes(sql: Sql<'_>) -> Result<Vec<String>> {
    let revoked = all_tokens(sql)?.into_iter().filter(|it| it.revoked);
    Ok(revoked.map(|it| it.hash).collect())
}
