//! Export and import, as JSON Lines. A line is a turn, a session, the tombstone of a forgotten turn,
//! the key of one from while the archive was off, the mark of a private repository, or the end.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::database::Archive;
use super::migration::upgrade;
use super::record::Record;
use super::session_facts::stored_session;
use super::writing::{Arrival, Batch, StoreCounts};
use crate::agents::Session;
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
    /// How many lines came before it.
    End(usize),
    #[serde(untagged)]
    Session(Session),
    #[serde(untagged)]
    Turn(Box<Record>),
}

/// Why a turn is not exported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    Private,
    /// It is withheld only since the marks are out of reach.
    MaybePrivate,
    Excluded,
    OtherAccount,
    Filtered,
}

#[derive(Default)]
pub struct Exported {
    pub turns: usize,
    pub left_out: BTreeMap<LeftOut, usize>,
}

impl Archive {
    /// In order of key, so that equal archives give equal bytes. Of a damaged one it gives what is left.
    /// `choose` gives the workplace that a turn is exported with.
    pub fn export(
        &self,
        mut choose: impl FnMut(&Record) -> Result<Result<Workplace, LeftOut>>,
        private: impl IntoIterator<Item = Identity>,
        is_backup: bool,
        output: &mut impl Write,
    ) -> Result<Exported> {
        // Damage is the caller's to report. It is looked for first, so that it hides no turn.
        if let Err(error) = self.verify()
            && self.damage().is_none()
        {
            return Err(error.into());
        }
        let (mut exported, mut lines) = (Exported::default(), 0);
        let mut write = |line| {
            lines += 1;
            write_line(line, output)
        };
        let (mut sessions, mut partly_left_out) = (BTreeSet::new(), HashSet::default());
        for key in self.keys()? {
            let Some(mut record) = self.record(&key)? else {
                continue;
            };
            let its_sessions = record.sightings.iter().map(|it| it.session.clone());
            match choose(&record)? {
                Ok(workplace) => {
                    sessions.extend(its_sessions);
                    record.workplace = workplace;
                    write(ExportLine::Turn(record.into()))?;
                    exported.turns += 1;
                }
                Err(reason) => {
                    partly_left_out.extend(its_sessions);
                    *exported.left_out.entry(reason).or_default() += 1;
                }
            }
        }
        for id in sessions {
            let mut session = self.with(|it| stored_session(it, &id))?;
            // These two may tell of the turns that are left out.
            if partly_left_out.contains(&id) {
                (session.title, session.branch) = (None, None);
            }
            if session.title.is_some() || session.branch.is_some() || session.parent.is_some() {
                write(ExportLine::Session(session))?;
            }
        }
        for identity in private {
            write(ExportLine::Private(identity))?;
        }
        for tombstone in self.tombstones()? {
            write(ExportLine::Forgotten(tombstone))?;
        }
        if is_backup {
            for key in self.skipped_keys()? {
                write(ExportLine::Skipped(key))?;
            }
        }
        write_line(ExportLine::End(lines), output)?;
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
    /// Whether it has no line at all, not even an end.
    pub is_empty: bool,
    pub turns: usize,
    pub workplaces: Vec<Workplace>,
    pub tombstones: Vec<String>,
    pub private: BTreeSet<Identity>,
    skipped: Vec<String>,
    sessions: Vec<Session>,
}

impl Import {
    pub fn check(file: File, account: String) -> Result<Self> {
        let mut import = Self {
            file,
            account,
            is_outdated: false,
            is_empty: true,
            turns: 0,
            workplaces: Vec::new(),
            tombstones: Vec::new(),
            private: BTreeSet::new(),
            skipped: Vec::new(),
            sessions: Vec::new(),
        };
        let mut workplaces = BTreeSet::new();
        let oldest = for_each_line(&import.file, &import.account, |entry| {
            import.is_empty = false;
            match entry {
                ExportLine::Turn(record) => {
                    import.turns += 1;
                    workplaces.insert(record.workplace);
                }
                ExportLine::Forgotten(tombstone) => import.tombstones.push(tombstone),
                ExportLine::Skipped(key) => import.skipped.push(key),
                ExportLine::Private(identity) => drop(import.private.insert(identity)),
                ExportLine::Session(session) => import.sessions.push(session),
                ExportLine::End(_) => {}
            }
            Ok(())
        })?;
        import.is_outdated = oldest < VERSION;
        import.workplaces.extend(workplaces);
        Ok(import)
    }

    /// Stores the turns, but for those of the `excluded` workplaces. Those that were hidden where a
    /// backup was made are restored, and stay hidden.
    pub fn store_in(&self, archive: &Archive, excluded: &HashSet<u64>) -> Result<StoreCounts> {
        let (mut stored, mut batch, mut bytes) = (StoreCounts::default(), Batch::default(), 0);
        let mut partly_excluded = HashSet::default();
        let is_wanted = |workplace: &Workplace| {
            !excluded.contains(&workplace.id())
                || workplace
                    .marks
                    .values()
                    .any(|it| *it == Restriction::Excluded)
        };
        for_each_line(&self.file, &self.account, |entry| {
            match entry {
                ExportLine::Turn(mut record) if is_wanted(&record.workplace) => {
                    bytes += record.turn.bytes();
                    record.turn.enforce_limits();
                    batch.records.push(*record);
                }
                ExportLine::Turn(record) => {
                    partly_excluded.extend(record.sightings.into_iter().map(|it| it.session));
                }
                _ => {}
            }
            if bytes >= BATCH_BYTES {
                stored += archive.store(&std::mem::take(&mut batch), Arrival::Imported)?;
                bytes = 0;
            }
            Ok(())
        })?;
        batch.sessions.clone_from(&self.sessions);
        batch
            .sessions
            .retain(|it| !partly_excluded.contains(&it.id));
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
    // Exports may be joined, so this counts from the last end. Version 1 marked none.
    let mut unended = 0;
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
                record.workplace.import_for(account);
            }
            if let ExportLine::End(lines) = entry {
                ensure!(
                    std::mem::take(&mut unended) == lines,
                    "it is cut short, or has been edited: line {number} ends an export of {lines} lines"
                );
            } else if version == VERSION {
                unended += 1;
            }
            oldest = oldest.min(version);
            visit(entry)?;
        }
    }
    ensure!(
        unended == 0,
        "it is cut short: the line that ends an export is missing"
    );
    Ok(oldest)
}

fn parse_line(line: &str) -> Result<(u32, ExportLine)> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
        forgotten: Option<String>,
        skipped: Option<String>,
        private: Option<Identity>,
        end: Option<usize>,
        session: Option<String>,
    }
    const FOREIGN: &str = "it is not from `whydex archive export`, or is cut short";
    let header: Header = serde_json::from_str(line).context(FOREIGN)?;
    ensure!(
        header.version <= VERSION,
        "it was exported by a newer whydex"
    );
    let other = (header.forgotten.map(ExportLine::Forgotten))
        .or(header.skipped.map(ExportLine::Skipped))
        .or(header.private.map(ExportLine::Private))
        .or(header.end.map(ExportLine::End));
    if let Some(entry) = other {
        return Ok((header.version, entry));
    }
    if header.session.is_some() {
        let session = serde_json::from_str(line).context(FOREIGN)?;
        return Ok((header.version, ExportLine::Session(session)));
    }
    let mut record: Record = serde_json::from_str(line).context(FOREIGN)?;
    ensure!(
        record.turn.is_whole(),
        "the turn lacks its id or its prompt"
    );
    if header.version < VERSION {
        upgrade(&mut record);
    }
    Ok((header.version, ExportLine::Turn(record.into())))
}
