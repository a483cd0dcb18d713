//! What users share with their colleagues, who are all the other users of the server.

use anyhow::Result;

use super::Store;
use super::appending::marks_of;
use super::checks::{check_name, check_project};
use super::facts::Fact;
use super::tokens::Caller;
use crate::Refused;
use crate::database::{Sql, Value, insert};
use whydex_sources::remote::{Account, Share, ShareRequest};

/// Every user's shares are in each reply to every other.
const MAX_BYTES_FOR_A_USER: usize = 1 << 20;

impl Store {
    pub fn account(&self, caller: &Caller) -> Result<Account> {
        self.read(|sql| account(sql, caller))
    }

    pub fn change_shares(&self, caller: &Caller, request: ShareRequest) -> Result<Account> {
        request.begin.iter().try_for_each(check_project)?;
        request.end.iter().try_for_each(|it| check_name(it))?;
        self.write(|sql| {
            let (owner, marks) = (&caller.user, marks_of(sql, &caller.user)?);
            for share in all_shares(sql)?.into_iter().filter(|it| it.owner == *owner) {
                let (owner, key) = (share.owner, share.project.key);
                let is_narrowed = share.has_conversations
                    && !request.has_conversations
                    && request.begin.iter().any(|it| it.key == key);
                if is_narrowed || request.end.contains(&key) {
                    Fact::ShareEnded { owner, key }.enact(sql)?;
                }
            }
            for project in request.begin {
                if marks.iter().any(|mark| mark.covers(&project)) {
                    return Err(Refused::malformed(
                        "one of your machines has that project as private or excluded",
                    ));
                }
                end_share(sql, owner, &project.key)?;
                let key = Value::from(&project.key);
                let share = Share {
                    owner: owner.clone(),
                    project,
                    has_conversations: request.has_conversations,
                };
                insert(
                    sql,
                    "shares",
                    vec![[owner.into(), key, Value::json(&share)]],
                )?;
            }
            let account = account(sql, caller)?;
            let own = Vec::from_iter(account.shares.iter().filter(|it| it.owner == *owner));
            if serde_json::to_vec(&own)?.len() > MAX_BYTES_FOR_A_USER {
                return Err(Refused::too_large(
                    "that is more projects than one user may share",
                ));
            }
            Ok(account)
        })
    }
}

pub(super) fn account(sql: Sql<'_>, caller: &Caller) -> Result<Account> {
    Ok(Account {
        user: caller.user.clone(),
        device: caller.device.clone(),
        shares: all_shares(sql)?,
    })
}

pub(super) fn all_shares(sql: Sql<'_>) -> Result<Vec<Share>> {
    let rows = sql.query("SELECT share FROM shares ORDER BY owner, project", &[])?;
    rows.iter().map(|row| row.json(0)).collect()
}

pub(super) fn end_share(sql: Sql<'_>, owner: &str, key: &str) -> Result<()> {
    let delete = "DELETE FROM shares WHERE owner = ?1 AND project = ?2";
    sql.query(delete, &[owner.into(), key.into()]).map(drop)
}
