//! One model's vectors, by key, in a file that is mapped to be read and only appended to.
//!
//! Each record has its own checksum, so a kill or a flipped byte costs one vector. The checksum is
//! seeded with the model's name and revision, so no vector can pass for another model's.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use foldhash::{HashMap, HashSet};
use memmap2::Mmap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::descriptions::EmbeddingModel;
use super::mapped::map;
use super::vector::Vector;
use whydex_sources::platform::{self, Durability};

const RECORD_BYTES: usize = size_of::<StoredVector>();
/// A smaller file is not worth rewriting.
const TOLERATED_DEAD_RECORDS: usize = 1000;

/// What a vector belongs to. Each holds a hash of the text, so a moved note keeps its vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// A whole note, by its identity.
    Note(u64),
    /// The rule that a note states, without its reasons, by the note's identity.
    Rule(u64),
    /// A turn, by its identity. Turns have a file of their own, where [`Vectors::note`] finds them.
    Turn(u64),
}

/// The vectors that had been saved at one moment.
#[derive(Clone)]
pub struct Vectors {
    model: &'static EmbeddingModel,
    file: Option<Arc<Mmap>>,
    /// From a key's hash to the number of its record.
    positions: HashMap<u64, u32>,
    /// That of the last record. A file that has another one there has been rewritten.
    last_checksum: Option<u64>,
}

pub(super) struct VectorFile {
    path: PathBuf,
    seed: u64,
    latest: Mutex<Arc<Vectors>>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StoredVector {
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

    fn empty(model: &'static EmbeddingModel) -> Arc<Self> {
        Arc::new(Self {
            model,
            file: None,
            positions: HashMap::default(),
            last_checksum: None,
        })
    }

    fn records(&self) -> &[StoredVector] {
        self.file.as_deref().map_or(&[], records_in)
    }
}

impl VectorFile {
    pub fn new(folder: &Path, model: &'static EmbeddingModel) -> Self {
        let name = format!("{}-{}", model.name, &model.model.revision[..8]);
        Self {
            path: folder.join(format!("vectors-v2-{name}")),
            seed: xxh3_64(name.as_bytes()),
            latest: Vectors::empty(model).into(),
        }
    }

    /// Every vector saved so far, by any process. With no file to read there are none.
    pub fn current(&self) -> Arc<Vectors> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        match map(&self.path) {
            Ok(file) => self.catch_up(&mut latest, file),
            Err(_) => *latest = Vectors::empty(latest.model),
        }
        latest.clone()
    }

    /// Reads only the records that were appended since `vectors`, unless the file was rewritten.
    fn catch_up(&self, vectors: &mut Arc<Vectors>, file: Mmap) {
        let records = records_in(&file);
        let last_read = records.get(..vectors.records().len()).and_then(<[_]>::last);
        if last_read.map(|record| record.checksum) != vectors.last_checksum {
            *vectors = Vectors::empty(vectors.model);
        }
        let already_read = vectors.records().len();
        if records.len() == already_read {
            return;
        }
        let vectors = Arc::make_mut(vectors);
        vectors.positions.reserve(records.len() - already_read);
        for (position, record) in records.iter().enumerate().skip(already_read) {
            if record.checksum == record.expected_checksum(self.seed) {
                vectors.positions.insert(record.key, position as u32);
            }
        }
        vectors.last_checksum = records.last().map(|record| record.checksum);
        vectors.file = Some(file.into());
    }

    pub fn append(&self, key: Key, vector: Vector) -> io::Result<()> {
        let mut file = platform::private_file().append(true).open(&self.path)?;
        // A torn record is padded, so that the ones after it are found.
        let torn = file.metadata()?.len() as usize % RECORD_BYTES;
        let padding = vec![0; (RECORD_BYTES - torn) % RECORD_BYTES];
        let record = StoredVector::new(key.stored(), vector, self.seed);
        file.write_all(&[&padding, bytemuck::bytes_of(&record)].concat())
    }

    /// Every vector with its key as it is stored. The file is no longer mapped afterwards.
    pub fn take_copy(&self) -> Vec<(u64, Vector)> {
        let vectors = self.current();
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Vectors::empty(vectors.model);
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
            .map(|&(key, vector)| StoredVector::new(key, vector, self.seed));
        self.replace(&records.collect::<Vec<_>>())
    }

    /// Drops the vectors of all other keys, once they are most of the file.
    pub fn compact(&self, live: &HashSet<Key>) -> io::Result<()> {
        let vectors = self.current();
        if vectors.records().len() <= 2 * live.len() + TOLERATED_DEAD_RECORDS {
            return Ok(());
        }
        let kept = |&key: &Key| {
            Some(StoredVector::new(
                key.stored(),
                *vectors.get(key)?,
                self.seed,
            ))
        };
        self.replace(&live.iter().filter_map(kept).collect::<Vec<_>>())
    }

    fn replace(&self, records: &[StoredVector]) -> io::Result<()> {
        platform::write_over_mapped(&self.path, bytemuck::cast_slice(records), Durability::Cache)
    }
}

impl StoredVector {
    fn new(key: u64, vector: Vector, seed: u64) -> Self {
        let mut record = Self {
            checksum: 0,
            key,
            vector,
        };
        record.checksum = record.expected_checksum(seed);
        record
    }

    fn expected_checksum(&self, seed: u64) -> u64 {
        xxh3_64_with_seed(&bytemuck::bytes_of(self)[size_of::<u64>()..], seed)
    }
}

/// A map begins at a page, which is aligned for any record.
fn records_in(file: &Mmap) -> &[StoredVector] {
    match file.len() / RECORD_BYTES {
        0 => &[],
        records => bytemuck::cast_slice(&file[..records * RECORD_BYTES]),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::super::descriptions::{ENGLISH, MULTILINGUAL};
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
