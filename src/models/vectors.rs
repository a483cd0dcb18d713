//! Notes' vectors, by the identity of their text, in a file that is only appended to.
//!
//! Each record has its own checksum, so a kill or a flipped byte costs one vector.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use bytemuck::{Pod, Zeroable};
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::platform;

pub(super) const DIMENSIONS: usize = 384;
const RECORD_BYTES: usize = size_of::<Record>();

/// A unit vector in one byte a dimension.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Vector {
    values: [i8; DIMENSIONS],
    scale: f32,
    /// From 0 to 1: how much of the text the model could read.
    pub fluency: f32,
}

impl Vector {
    pub(super) fn new(values: &[f32; DIMENSIONS], fluency: f32) -> Self {
        let largest = values
            .iter()
            .fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let values = values.map(|value| (value / largest * 127.0).round() as i8);
        let length = values
            .iter()
            .map(|&value| f32::from(value).powi(2))
            .sum::<f32>()
            .sqrt();
        Self {
            values,
            scale: length.max(1.0).recip(),
            fluency,
        }
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        let dot: i32 = self
            .values
            .iter()
            .zip(&other.values)
            .map(|(&a, &b)| i32::from(a) * i32::from(b))
            .sum();
        dot as f32 * self.scale * other.scale
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    checksum: u64,
    identity: u64,
    vector: Vector,
}

impl Record {
    fn new(identity: u64, vector: Vector) -> Self {
        let record = Self {
            checksum: 0,
            identity,
            vector,
        };
        Self {
            checksum: xxh3_64(&bytemuck::bytes_of(&record)[8..]),
            ..record
        }
    }
}

pub struct Vectors {
    path: PathBuf,
    by_identity: HashMap<u64, Box<Vector>>,
    /// How much of the file has been read, and the last record of that, by which a rewrite shows.
    read_to: u64,
    last_record: Vec<u8>,
}

impl Vectors {
    pub(super) fn new(path: PathBuf) -> Self {
        Self {
            path,
            by_identity: HashMap::default(),
            read_to: 0,
            last_record: Vec::new(),
        }
    }

    pub fn get(&self, identity: u64) -> Option<&Vector> {
        self.by_identity.get(&identity).map(AsRef::as_ref)
    }

    /// Takes in what has been appended since the last call, by any process.
    pub(super) fn catch_up(&mut self) -> io::Result<()> {
        let (file, _) = platform::open_regular(&self.path)?;
        let mut file = io::BufReader::with_capacity(1 << 16, file);
        let mut bytes = vec![0; RECORD_BYTES];
        if self.read_to > 0 {
            file.seek(SeekFrom::Start(self.read_to - RECORD_BYTES as u64))?;
            if file.read_exact(&mut bytes).is_err() || bytes != self.last_record {
                self.read_to = file.seek(SeekFrom::Start(0))?;
            }
        }
        while file.read_exact(&mut bytes).is_ok() {
            let record: Record = bytemuck::pod_read_unaligned(&bytes);
            if record.checksum == xxh3_64(&bytes[8..]) {
                self.by_identity
                    .insert(record.identity, record.vector.into());
            }
            self.read_to += RECORD_BYTES as u64;
            self.last_record.clone_from(&bytes);
        }
        Ok(())
    }

    /// The vector is kept in memory even if it cannot be saved.
    pub(super) fn add(&mut self, identity: u64, vector: Vector) -> io::Result<()> {
        self.by_identity.insert(identity, vector.into());
        let mut file = platform::private_file().append(true).open(&self.path)?;
        // Pads a torn record, so that the ones after it are found.
        let torn = file.metadata()?.len() as usize % RECORD_BYTES;
        let padding = vec![0; (RECORD_BYTES - torn) % RECORD_BYTES];
        file.write_all(&[&padding, bytemuck::bytes_of(&Record::new(identity, vector))].concat())
    }

    /// Drops the vectors of texts that are gone, once they are most of the file.
    pub(super) fn compact(&mut self, live: &HashSet<u64>) -> io::Result<()> {
        let records =
            fs::metadata(&self.path).map_or(0, |metadata| metadata.len() as usize / RECORD_BYTES);
        if records <= 2 * live.len() + 1000 {
            return Ok(());
        }
        self.by_identity
            .retain(|identity, _| live.contains(identity));
        let records: Vec<Record> = self
            .by_identity
            .iter()
            .map(|(&identity, vector)| Record::new(identity, **vector))
            .collect();
        let mut file = tempfile::NamedTempFile::new_in(
            self.path.parent().ok_or(io::ErrorKind::InvalidInput)?,
        )?;
        file.write_all(bytemuck::cast_slice(&records))?;
        file.persist(&self.path)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(dimension: usize) -> Vector {
        Vector::new(
            &std::array::from_fn(|at| f32::from(at == dimension % DIMENSIONS)),
            1.0,
        )
    }

    #[test]
    fn a_torn_or_altered_record_costs_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("vectors");
        let mut writer = Vectors::new(path.clone());
        (0..3).for_each(|n| writer.add(n, axis(n as usize)).unwrap());
        let mut bytes = fs::read(&path).unwrap();
        bytes[100] ^= 1;
        fs::write(&path, &bytes[..bytes.len() - 9]).unwrap();
        writer.add(3, axis(3)).unwrap();

        let mut reader = Vectors::new(path);
        reader.catch_up().unwrap();
        assert_eq!(
            [0, 1, 2, 3].map(|n| reader.get(n).is_some()),
            [false, true, false, true]
        );
        assert!((reader.get(3).unwrap().cosine(&axis(3)) - 1.0).abs() < 1e-6);
    }

    #[test]
    fn a_reader_follows_a_compaction() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("vectors");
        let (mut writer, mut reader) = (Vectors::new(path.clone()), Vectors::new(path.clone()));
        (0..1100).for_each(|n| writer.add(n, axis(n as usize)).unwrap());
        reader.catch_up().unwrap();
        writer.compact(&[7].into_iter().collect()).unwrap();
        writer.add(5000, axis(1)).unwrap();
        reader.catch_up().unwrap();
        assert!(reader.get(5000).is_some());
        assert_eq!(
            fs::metadata(&path).unwrap().len() as usize,
            2 * RECORD_BYTES
        );
    }
}
