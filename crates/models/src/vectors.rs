//! One model's vectors, by key, in a file that is mapped to be read and only appended to.
//!
//! Each record has its own checksum, so a kill or a flipped byte costs one vector. The checksum is
//! seeded with the model's name and revision, so no vector can pass for another model's.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use foldhash::{HashMap, HashSet};
use memmap2::Mmap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::descriptions::{ENGLISH, EmbeddingModel};
use super::mapped::map;
use super::vector::Vector;
use whydex_sources::platform::{self, Durability};

const RECORD_BYTES: usize = size_of::<Record>();
/// Where version 0.1 kept its vectors: the English model's, of whole notes, with a seed of zero.
const RELEASED_FILE: &str = "vectors-v1";
/// A smaller file is not worth rewriting.
const TOLERATED_DEAD_RECORDS: usize = 1000;

/// What a vector belongs to. Each holds a hash of the text, so a moved note keeps its vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// A whole note, by its identity.
    Note(u64),
    /// The rule that a note states, without its reasons, by the note's identity.
    Rule(u64),
    /// A turn, by its identity. Turns have a file of their own, in which each is found as a note is.
    Turn(u64),
}

/// The vectors that had been saved at one moment.
#[derive(Clone)]
pub struct Vectors {
    model: &'static EmbeddingModel,
    file: Option<Arc<Mmap>>,
    /// From a key's hash to the number of its record.
    positions: HashMap<u64, u32>,
}

pub(super) struct VectorFile {
    path: PathBuf,
    seed: u64,
    read: Mutex<ReadSoFar>,
}

struct ReadSoFar {
    vectors: Arc<Vectors>,
    records: usize,
    /// The checksum of the last of those records, by which a rewritten file shows.
    last_checksum: Option<u64>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    checksum: u64,
    key: u64,
    vector: Vector,
}

impl Key {
    fn stored(self) -> u64 {
        match self {
            Self::Note(identity) | Self::Turn(identity) => identity,
            Self::Rule(identity) => xxh3_64_with_seed(&identity.to_le_bytes(), 1),
        }
    }
}

impl Vectors {
    pub fn model(&self) -> &'static EmbeddingModel {
        self.model
    }

    pub fn get(&self, key: Key) -> Option<&Vector> {
        let position = *self.positions.get(&key.stored())?;
        Some(&self.records()[position as usize].vector)
    }

    pub fn note(&self, identity: u64) -> Option<&Vector> {
        self.get(Key::Note(identity))
    }

    /// The whole note's vector stands in for a rule that has not been embedded yet.
    pub fn rule(&self, identity: u64) -> Option<&Vector> {
        self.get(Key::Rule(identity))
            .or_else(|| self.note(identity))
    }

    fn records(&self) -> &[Record] {
        self.file.as_deref().map_or(&[], records_in)
    }
}

impl VectorFile {
    pub fn new(folder: &Path, model: &'static EmbeddingModel) -> Self {
        let name = format!("{}-{}", model.name, &model.model.revision[..8]);
        Self {
            path: folder.join(format!("vectors-v2-{name}")),
            seed: xxh3_64(name.as_bytes()),
            read: ReadSoFar::nothing(model).into(),
        }
    }

    /// Every vector saved so far, by any process. With no file to read there are none.
    pub fn current(&self) -> Arc<Vectors> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let model = read.vectors.model;
        let mut seed = self.seed;
        let mut path = self.path.clone();
        if model.name == ENGLISH.name && !path.exists() && self.take_over_released().is_err() {
            // The released file is read in place where it cannot be taken over.
            seed = 0;
            path.set_file_name(RELEASED_FILE);
        }
        match map(&path) {
            Ok(file) => read.catch_up(file, seed),
            Err(_) => *read = ReadSoFar::nothing(model),
        }
        read.vectors.clone()
    }

    pub fn append(&self, key: Key, vector: Vector) -> io::Result<()> {
        if !self.path.exists() {
            // The released vectors are taken over only into a file that is not there yet.
            self.current();
        }
        let mut file = platform::private_file().append(true).open(&self.path)?;
        // A torn record is padded, so that the ones after it are found.
        let torn = file.metadata()?.len() as usize % RECORD_BYTES;
        let padding = vec![0; (RECORD_BYTES - torn) % RECORD_BYTES];
        let record = Record::new(key.stored(), vector, self.seed);
        file.write_all(&[&padding, bytemuck::bytes_of(&record)].concat())
    }

    /// Every vector with its key as it is stored. The file is no longer mapped afterwards.
    pub fn take_copy(&self) -> Vec<(u64, Vector)> {
        let vectors = self.current();
        *self.read.lock().unwrap_or_else(PoisonError::into_inner) =
            ReadSoFar::nothing(vectors.model);
        let copy =
            |(&key, &position): (&u64, &u32)| (key, vectors.records()[position as usize].vector);
        vectors.positions.iter().map(copy).collect()
    }

    pub fn restore(&self, copy: &[(u64, Vector)]) -> io::Result<()> {
        if copy.is_empty() {
            return Ok(());
        }
        let records = copy
            .iter()
            .map(|&(key, vector)| Record::new(key, vector, self.seed));
        self.replace(&records.collect::<Vec<_>>())
    }

    /// Drops the vectors of all other keys, once they are most of the file.
    pub fn compact(&self, live: &HashSet<Key>) -> io::Result<()> {
        let vectors = self.current();
        if vectors.records().len() <= 2 * live.len() + TOLERATED_DEAD_RECORDS {
            return Ok(());
        }
        let kept = |&key: &Key| Some(Record::new(key.stored(), *vectors.get(key)?, self.seed));
        self.replace(&live.iter().filter_map(kept).collect::<Vec<_>>())
    }

    fn take_over_released(&self) -> io::Result<()> {
        let released = self.path.with_file_name(RELEASED_FILE);
        let records: Vec<Record> = records_in(&map(&released)?)
            .iter()
            .filter(|record| record.is_whole(0))
            .map(|record| Record::new(record.key, record.vector, self.seed))
            .collect();
        self.replace(&records)?;
        let _ = fs::remove_file(released);
        Ok(())
    }

    fn replace(&self, records: &[Record]) -> io::Result<()> {
        platform::write_over_mapped(&self.path, bytemuck::cast_slice(records), Durability::Cache)
    }
}

impl ReadSoFar {
    fn nothing(model: &'static EmbeddingModel) -> Self {
        Self {
            vectors: Arc::new(Vectors {
                model,
                file: None,
                positions: HashMap::default(),
            }),
            records: 0,
            last_checksum: None,
        }
    }

    fn catch_up(&mut self, file: Mmap, seed: u64) {
        let records = records_in(&file);
        let last_read = records.get(..self.records).and_then(<[_]>::last);
        if last_read.map(|record| record.checksum) != self.last_checksum {
            *self = Self::nothing(self.vectors.model);
        }
        if records.len() == self.records {
            return;
        }
        let vectors = Arc::make_mut(&mut self.vectors);
        vectors.positions.reserve(records.len() - self.records);
        for (position, record) in records.iter().enumerate().skip(self.records) {
            if record.is_whole(seed) {
                vectors.positions.insert(record.key, position as u32);
            }
        }
        self.records = records.len();
        self.last_checksum = records.last().map(|record| record.checksum);
        vectors.file = Some(file.into());
    }
}

impl Record {
    fn new(key: u64, vector: Vector, seed: u64) -> Self {
        let mut record = Self {
            checksum: 0,
            key,
            vector,
        };
        record.checksum = record.expected_checksum(seed);
        record
    }

    fn is_whole(&self, seed: u64) -> bool {
        self.checksum == self.expected_checksum(seed)
    }

    fn expected_checksum(&self, seed: u64) -> u64 {
        xxh3_64_with_seed(&bytemuck::bytes_of(self)[size_of::<u64>()..], seed)
    }
}

/// A map begins at a page, which is aligned for any record.
fn records_in(file: &Mmap) -> &[Record] {
    match file.len() / RECORD_BYTES {
        0 => &[],
        records => bytemuck::cast_slice(&file[..records * RECORD_BYTES]),
    }
}

#[cfg(test)]
mod tests {
    use super::super::descriptions::MULTILINGUAL;
    use super::super::vector::DIMENSIONS;
    use super::*;

    fn axis(dimension: u64) -> Vector {
        let mut values = [0.0; DIMENSIONS];
        values[dimension as usize % DIMENSIONS] = 1.0;
        Vector::new(&values, 1.0)
    }

    fn is_axis(vector: Option<&Vector>, dimension: u64) -> bool {
        vector.is_some_and(|vector| (vector.cosine(&axis(dimension)) - 1.0).abs() < 1e-6)
    }

    fn with_notes(folder: &Path, notes: u64) -> VectorFile {
        let file = VectorFile::new(folder, &ENGLISH);
        for note in 0..notes {
            file.append(Key::Note(note), axis(note)).unwrap();
        }
        file
    }

    #[test]
    fn a_torn_or_altered_record_costs_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        let file = with_notes(folder.path(), 3);
        let mut bytes = fs::read(&file.path).unwrap();
        bytes[100] ^= 1;
        fs::write(&file.path, &bytes[..bytes.len() - 9]).unwrap();
        file.append(Key::Note(3), axis(3)).unwrap();

        let vectors = file.current();
        let found = [0, 1, 2, 3].map(|note| is_axis(vectors.note(note), note));
        assert_eq!(found, [false, true, false, true]);
    }

    #[test]
    fn another_process_follows_a_compaction_and_an_earlier_view_stays_whole() {
        let folder = tempfile::tempdir().unwrap();
        let writer = with_notes(folder.path(), 1100);
        let reader = VectorFile::new(folder.path(), &ENGLISH);
        let before = reader.current();
        writer.compact(&HashSet::from_iter([Key::Note(7)])).unwrap();
        writer.append(Key::Note(5000), axis(1)).unwrap();

        let after = reader.current();
        assert!(is_axis(after.note(7), 7) && is_axis(after.note(5000), 1));
        assert_eq!(after.records().len(), 2);
        assert!(is_axis(before.note(1099), 1099));
    }

    #[test]
    fn a_note_and_its_rule_each_have_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let file = with_notes(folder.path(), 2);
        file.append(Key::Rule(1), axis(10)).unwrap();

        let vectors = file.current();
        assert!(is_axis(vectors.note(1), 1) && is_axis(vectors.rule(1), 10));
        assert!(is_axis(vectors.rule(0), 0));
    }

    #[test]
    fn no_vector_passes_for_that_of_another_model() {
        let folder = tempfile::tempdir().unwrap();
        let english = with_notes(folder.path(), 1);
        let multilingual = VectorFile::new(folder.path(), &MULTILINGUAL);
        fs::copy(&english.path, &multilingual.path).unwrap();
        assert!(multilingual.current().note(0).is_none());
    }
}
