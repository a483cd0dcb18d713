//! Indexes the documents of an extract, in memory and for one request.

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::documents::{add_document, file_name_if_new};
use super::schema::Row;
use super::segments::SegmentBuilder;
use super::snapshot::Snapshot;
use super::turns::{TurnFeed, segment_of};
use crate::catalog::Masked;
use whydex_sources::archive::Archive;
use whydex_sources::remote::{HeldNote, Statistics};

/// Also gives the notes by their addresses. One whose identity `is_known` is left out.
pub fn index_held_notes(
    notes: Vec<HeldNote>,
    statistics: Option<Statistics>,
    is_known: &dyn Fn(u64) -> bool,
) -> Result<(Snapshot, HashMap<String, Masked>)> {
    let mut held = HashMap::default();
    let snapshot = Snapshot::of_extract(statistics, |index| {
        let mut builder = SegmentBuilder::new(index)?;
        for note in notes {
            let (address, source) = (note.address, note.source);
            let mut row = Row::of_file(&address, xxh3_64(address.as_bytes()), note.place, source);
            row.content = note.text.content;
            let file = Masked::of_text(note.text, Path::new(&address));
            for section in (*file).clone().into_searchable(source) {
                if !is_known(section.identity()) {
                    let file_name = file_name_if_new(&address, source, &section);
                    add_document(&mut builder, row, &section, file_name, &address)?;
                }
            }
            held.insert(address, file);
        }
        Ok(builder.finish()?)
    })?;
    Ok((snapshot, held))
}

pub fn index_held_turns(archive: &Archive, statistics: Option<Statistics>) -> Result<Snapshot> {
    let turns = archive.turns_after(0, u32::MAX)?;
    let documents = TurnFeed::new(archive, true, &|_, _| {})?.documents_of(turns)?;
    Snapshot::of_extract(statistics, |index| Ok(segment_of(&documents, index)?))
}
