//! Export and import, as JSON Lines. A line is a turn, the tombstone of a forgotten one, the key of
//! one from while the archive was off, or the mark of a private repository.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::database::Archive;
use super::error::ArchiveError;
use super::migration::upgrade;
use super::record::{Record, tombstones_of};
use super::writing::{Arrival, StoreCounts};
use crate::agents::PartKind;
use crate::{Identity, Restriction, Workplace};

const VERSION: u32 = 2;
/// Many times the largest turn, however it is escaped.
const MAX_LINE_BYTES: u64 = 8 << 20;
const BATCH_BYTES: usize = 8 << 20;

#[derive(Serialize)]
struct VersionedLine {
    version: u32,
    #[serde(flatten)]
    contents: ExportLine,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum ExportLine {
    Forgotten(String),
    Skipped(String),
    Private(Identity),
    #[serde(untagged)]
    Turn(Box<Record>),
}

/// Why a turn is not exported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    Private,
    Excluded,
    OtherAccount,
    Filtered,
}

#[derive(Default)]
pub struct Exported {
    pub turns: usize,
    pub left_out: BTreeMap<LeftOut, usize>,
    /// How many could not be read, and why the last could not.
    pub damaged: usize,
    pub damage: Option<ArchiveError>,
}

impl Archive {
    /// In order of key, so that equal archives give equal bytes. It goes on past a damaged turn.
    /// `choose` gives the workplace that a turn is exported with.
    pub fn export(
        &self,
        mut choose: impl FnMut(&Record) -> Result<Result<Workplace, LeftOut>>,
        private: impl IntoIterator<Item = Identity>,
        is_backup: bool,
        output: &mut impl Write,
    ) -> Result<Exported> {
        let mut exported = Exported::default();
        for key in self.keys()? {
            let mut record = match self.record(&key) {
                Ok(Some(record)) => record,
                Ok(None) => continue,
                Err(damage @ ArchiveError::Damaged { .. }) => {
                    exported.damaged += 1;
                    exported.damage = Some(damage);
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
            if self.is_outdated {
                upgrade(&mut record);
            }
            match choose(&record)? {
                Ok(workplace) => {
                    record.workplace = workplace;
                    write_line(ExportLine::Turn(record.into()), output)?;
                    exported.turns += 1;
                }
                Err(reason) => *exported.left_out.entry(reason).or_default() += 1,
            }
        }
        for identity in private {
            write_line(ExportLine::Private(identity), output)?;
        }
        for tombstone in self.tombstones()? {
            write_line(ExportLine::Forgotten(tombstone), output)?;
        }
        if is_backup && !self.is_outdated {
            for key in self.skipped_keys()? {
                write_line(ExportLine::Skipped(key), output)?;
            }
        }
        output.flush()?;
        Ok(exported)
    }
}

fn write_line(contents: ExportLine, output: &mut impl Write) -> io::Result<()> {
    let line = VersionedLine {
        version: VERSION,
        contents,
    };
    serde_json::to_writer(&mut *output, &line)?;
    output.write_all(b"\n")
}

/// An export that has been read through once, and found to be sound.
pub struct Import {
    file: File,
    /// Who imports it, and so gets its turns.
    account: String,
    /// Whether a release that knew fewer secrets wrote it.
    is_outdated: bool,
    pub turns: usize,
    pub workplaces: Vec<Workplace>,
    pub tombstones: Vec<String>,
    pub private: BTreeSet<Identity>,
    skipped: Vec<String>,
}

impl Import {
    pub fn check(file: File, account: String) -> Result<Self> {
        let mut import = Self {
            file,
            account,
            is_outdated: false,
            turns: 0,
            workplaces: Vec::new(),
            tombstones: Vec::new(),
            private: BTreeSet::new(),
            skipped: Vec::new(),
        };
        let mut workplaces = BTreeSet::new();
        let oldest = for_each_line(&import.file, &import.account, |entry| {
            match entry {
                ExportLine::Turn(record) => {
                    import.turns += 1;
                    workplaces.insert(record.workplace);
                }
                ExportLine::Forgotten(tombstone) => import.tombstones.push(tombstone),
                ExportLine::Skipped(key) => import.skipped.push(key),
                ExportLine::Private(identity) => drop(import.private.insert(identity)),
            }
            Ok(())
        })?;
        import.is_outdated = oldest < VERSION;
        import.workplaces.extend(workplaces);
        Ok(import)
    }

    /// The turns of `archive` that were forgotten where the export was made.
    pub fn keys_to_forget(&self, archive: &Archive) -> Result<Vec<String>> {
        if self.tombstones.is_empty() {
            return Ok(Vec::new());
        }
        let tombstones: HashSet<&String> = self.tombstones.iter().collect();
        let mut keys = archive.keys()?;
        keys.retain(|key| tombstones_of(key).any(|it| tombstones.contains(&it)));
        Ok(keys)
    }

    /// Stores the turns, but for those of the `excluded` workplaces. Those that were hidden where a
    /// backup was made are restored, and stay hidden.
    pub fn store_in(&self, archive: &Archive, excluded: &HashSet<u64>) -> Result<StoreCounts> {
        let (mut stored, mut batch, mut bytes) = (StoreCounts::default(), Vec::new(), 0);
        let is_wanted = |workplace: &Workplace| {
            !excluded.contains(&workplace.id())
                || workplace
                    .marks
                    .values()
                    .any(|it| *it == Restriction::Excluded)
        };
        for_each_line(&self.file, &self.account, |entry| {
            if let ExportLine::Turn(mut record) = entry
                && is_wanted(&record.workplace)
            {
                bytes += record.turn.bytes();
                record.turn.enforce_limits();
                batch.push(*record);
            }
            if bytes >= BATCH_BYTES {
                stored += archive.store(&std::mem::take(&mut batch), Arrival::Imported)?;
                bytes = 0;
            }
            Ok(())
        })?;
        stored += archive.store(&batch, Arrival::Imported)?;
        archive.skip(&self.skipped)?;
        // A reply is masked by the turn before it, which may have come later in the file.
        if self.is_outdated {
            archive.set_masker(0)?;
        }
        Ok(stored)
    }
}

/// Gives each turn to `account`, and returns the lowest version of any line.
fn for_each_line(
    mut file: &File,
    account: &str,
    mut visit: impl FnMut(ExportLine) -> Result<()>,
) -> Result<u32> {
    file.rewind()?;
    let mut input = BufReader::with_capacity(1 << 16, file);
    let start = input.fill_buf()?;
    if encoding_rs::Encoding::for_bom(start).is_some_and(|(it, _)| it != encoding_rs::UTF_8) {
        bail!("it is UTF-16; save it as UTF-8");
    }
    let (mut line, mut oldest) = (Vec::new(), VERSION);
    for number in 1.. {
        line.clear();
        if (&mut input)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?
            == 0
        {
            break;
        }
        ensure!(
            (line.len() as u64) < MAX_LINE_BYTES,
            "line {number} is longer than the limit of {} MB",
            MAX_LINE_BYTES >> 20
        );
        let text = whydex_text::decode(&line);
        if !text.trim().is_empty() {
            let (version, mut entry) =
                parse_line(&text).with_context(|| format!("line {number}"))?;
            if let ExportLine::Turn(record) = &mut entry {
                record.workplace.accounts = Some(BTreeSet::from([account.to_owned()]));
                record.workplace.is_imported = true;
            }
            oldest = oldest.min(version);
            visit(entry)?;
        }
    }
    Ok(oldest)
}

fn parse_line(line: &str) -> Result<(u32, ExportLine)> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
        forgotten: Option<String>,
        skipped: Option<String>,
        private: Option<Identity>,
    }
    const FOREIGN: &str = "it is not from `whydex archive export`, or is cut short";
    let header: Header = serde_json::from_str(line).context(FOREIGN)?;
    ensure!(
        header.version <= VERSION,
        "it was exported by a newer whydex"
    );
    let other = (header.forgotten.map(ExportLine::Forgotten))
        .or(header.skipped.map(ExportLine::Skipped))
        .or(header.private.map(ExportLine::Private));
    if let Some(entry) = other {
        return Ok((header.version, entry));
    }
    let mut record: Record = serde_json::from_str(line).context(FOREIGN)?;
    let first = record.turn.parts.first();
    let has_prompt =
        first.is_some_and(|it| it.kind == PartKind::Prompt && !it.text.trim().is_empty());
    ensure!(
        has_prompt && !record.turn.key.is_empty(),
        "the turn lacks its id or its prompt"
    );
    if header.version < VERSION {
        upgrade(&mut record);
    }
    Ok((header.version, ExportLine::Turn(record.into())))
}
