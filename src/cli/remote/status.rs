//! What `remote status`, `status` and `doctor` say of the remote.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::cli::console::BOLD;
use crate::cli::context::{Context, Exit};
use crate::cli::parts::{Check, PartState};
use whydex_sources::Setup;
use whydex_sources::remote::{LastSync, Remote, Share};
use whydex_text::age;

#[derive(Serialize)]
pub struct RemoteStatus {
    url: String,
    user: String,
    machine: String,
    accounts: Vec<String>,
    #[serde(flatten)]
    last: LastSync,
    shares: BTreeSet<ShareInfo>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct ShareInfo {
    owner: String,
    project: String,
    conversations: bool,
}

impl RemoteStatus {
    pub fn of(setup: &Setup) -> Result<Option<Self>> {
        let info = |it: &Share| ShareInfo {
            owner: it.owner.clone(),
            project: it.project.name.clone(),
            conversations: it.has_conversations,
        };
        Ok(Remote::load(setup)?.map(|remote| Self {
            machine: remote.machine_name(),
            accounts: ([setup.account()].into_iter().chain(remote.agent_accounts)).collect(),
            last: LastSync::load(setup),
            shares: remote.account.shares.iter().map(info).collect(),
            url: remote.url,
            user: remote.account.user,
        }))
    }

    pub fn describe(&self, now: Timestamp) -> String {
        let synced = self
            .last
            .synced
            .map(|it| format!("synced {}", age(it, now)));
        let synced = synced.as_deref().unwrap_or("not synced yet");
        let mut text = format!(
            "{} as {} on {}, {synced}",
            self.url, self.user, self.machine
        );
        if let Some(failure) = &self.last.failure {
            text.push_str(&format!("; the last sync failed: {failure}"));
        }
        text
    }

    fn ended_shares(&self) -> Option<String> {
        let ended = Vec::from_iter(self.last.ended_shares.iter().cloned());
        (!ended.is_empty()).then(|| ended_shares(&ended))
    }
}

pub(super) fn ended_shares(names: &[String]) -> String {
    format!(
        "the server was restored, which has ended the sharing of {}; `whydex remote share` begins it again",
        names.join(", ")
    )
}

pub(super) fn run(cx: &mut Context, json: bool) -> Result<Exit> {
    let Some(status) = RemoteStatus::of(&cx.client.setup)? else {
        let message = "There is no remote. `whydex remote add URL` adds one.";
        return Ok(cx.found(false, message));
    };
    let (now, console) = (cx.client.setup.clock.now(), &mut cx.console);
    status.ended_shares().inspect(|it| console.warn(it));
    if json {
        return console.json_lines([status]).map(|()| Exit::Done);
    }
    let mut rows = vec![
        ("Remote", status.describe(now)),
        ("Accounts", status.accounts.join(", ")),
    ];
    for share in &status.shares {
        let what = match share.conversations {
            true => "notes and conversations",
            false => "notes only",
        };
        rows.push(match share.owner == status.user {
            true => ("Shared", format!("{}, {what}", share.project)),
            false => (
                "Team",
                format!("{} by {}, {what}", share.project, share.owner),
            ),
        });
    }
    for (label, value) in rows {
        let label = console.paint(BOLD, format!("{label:9}"));
        console.wrapped(&label, &console.plain(value));
    }
    Ok(Exit::Done)
}

/// `None` without a remote.
pub fn check(setup: &Setup) -> Result<Option<Check>> {
    Ok(RemoteStatus::of(setup)?.map(|status| {
        let message = format!("{}.", status.describe(setup.clock.now()));
        match (&status.last.failure, status.ended_shares()) {
            (Some(cause), _) if cause.contains("revoked") => {
                Check::new(PartState::Problem, message).mended_by("whydex remote add URL")
            }
            (Some(_), _) => Check::new(PartState::Problem, message).mended_by("whydex sync"),
            (_, Some(ended)) => Check::new(PartState::Problem, format!("{message} Since {ended}."))
                .mended_by("whydex sync"),
            _ => Check::new(PartState::Ok, message),
        }
    }))
}
