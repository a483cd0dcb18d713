//! What users share with their colleagues, who are all the other users of the server.

use anyhow::Result;

use super::Store;
use super::appending::marks_of;
use super::checks::check_project;
use super::tokens::Caller;
use crate::Refused;
use crate::database::{Sql, Value, insert};
use whydex_sources::remote::{Account, Share, ShareRequest};

impl Store {
    pub fn account(&self, caller: &Caller) -> Result<Account> {
        self.read(|sql| account(sql, caller))
    }

    pub fn change_shares(&self, caller: &Caller, request: ShareRequest) -> Result<Account> {
        request.begin.iter().try_for_each(check_project)?;
        self.write(|sql| {
            let (owner, marks) = (&caller.user, marks_of(sql, &caller.user)?);
            for key in &request.end {
                end_share(sql, owner, key)?;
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
            account(sql, caller)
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
