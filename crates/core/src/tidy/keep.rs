//! What is recorded of a group or a finding that the user wants left alone.

use jiff::Timestamp;

use crate::audit::Finding;
use crate::dupes::Group;
use whydex_sources::store::kept::KeptItem;

pub fn keep_group(group: &Group, now: Timestamp) -> KeptItem {
    let members = group.notes.iter();
    KeptItem {
        key: group.key.clone(),
        time: now,
        summary: group.title(),
        paths: members
            .clone()
            .map(|member| member.note.path.clone())
            .collect(),
        members: members.map(|member| member.fingerprint.clone()).collect(),
    }
}

pub fn keep_finding(finding: &Finding, now: Timestamp) -> KeptItem {
    KeptItem {
        key: finding.key.clone(),
        time: now,
        summary: finding.check.name(),
        paths: vec![finding.path.clone()],
        members: Vec::new(),
    }
}
