//! Tests of what is written: against tantivy's own writer, and against the format's digest.

mod stock;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tantivy::directory::RamDirectory;
use tantivy_fst::automaton::AlwaysMatch;

use super::documents::Input;
use super::schema::{self, FORMAT, Row, Zone};
use super::snapshot::Snapshot;
use super::store::Store;
use super::writer;
use stock::Indexer;
use whydex_sources::NoteFile;
use whydex_text::note::Source;

/// Each format, with the digest of what it holds for `tests/fixtures/format/`.
const DIGESTS: [(u64, &str); 1] = [(4, "eab14009e96347a7")];

/// Files in a scratch folder, as a walk would list them.
struct Notes {
    folder: tempfile::TempDir,
    files: Vec<NoteFile>,
}

/// All that a search can learn about one document.
#[derive(Debug, PartialEq)]
struct Document {
    row: Row,
    /// By zone, each term with its count.
    terms: [BTreeMap<String, u32>; 2],
}

impl Notes {
    fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            files: Vec::new(),
        }
    }

    fn add(&mut self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        let file = fs::File::options().write(true).open(&path).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        let metadata = file.metadata().unwrap();
        self.files.push(NoteFile {
            path: path.to_str().unwrap().into(),
            stamp: xxhash_rust::xxh3::xxh3_64(name.as_bytes()),
            changed_at: 0,
            size: metadata.len(),
            inode: whydex_sources::platform::inode(&file, &metadata).unwrap(),
        });
    }

    /// Notes in many scripts and shapes, also as other editors save them.
    fn samples() -> Self {
        let mut notes = Self::new();
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/format");
        for entry in fs::read_dir(folder).unwrap() {
            let entry = entry.unwrap();
            let name = entry.file_name().into_string().unwrap();
            notes.add(&name, fs::read(entry.path()).unwrap());
        }
        let text = "---\r\nname: Saved elsewhere\r\n---\r\nLine ends differ.\r\n";
        let marked = format!("\u{feff}{text}");
        notes.add("crlf.md", &marked);
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        notes.add("utf16.md", utf16);
        notes.add("latin1.md", b"caf\xe9 au lait");
        notes.add("binary.md", [0; 64]);
        notes.add("empty.md", "");
        notes
    }

    fn inputs(&self) -> Vec<Input<'_>> {
        let source_of = |path: &str| match path.rsplit(std::path::is_separator).next() {
            Some("MEMORY.md") => Source::MemoryIndex,
            Some("instructions.md") => Source::Instructions,
            Some("subagent.md") => Source::Agent,
            _ => Source::Memory,
        };
        self.files
            .iter()
            .map(|file| Input {
                place: file.stamp % 3,
                source: source_of(&file.path),
                file,
            })
            .collect()
    }

    fn indexed_by(&self, indexer: Indexer) -> tantivy::Index {
        let index = Store::Memory(RamDirectory::create()).create().unwrap();
        indexer.add(&index, &self.inputs()).unwrap();
        index
    }
}

/// The live documents by file name and line, read as a search reads them.
fn documents(index: &tantivy::Index) -> BTreeMap<(String, u32), Document> {
    let snapshot = Snapshot::verified(index).unwrap();
    let mut by_number = BTreeMap::new();
    for (doc, &row) in snapshot.rows() {
        assert!(snapshot.docs_in(row.place).unwrap().contains(&doc));
        let terms = Default::default();
        by_number.insert(doc, Document { row, terms });
    }
    for term in snapshot.terms_matching(&AlwaysMatch).unwrap() {
        for zone in Zone::BOTH {
            let record = |super::Posting { doc, count, .. }| {
                let document: &mut Document = by_number.get_mut(&doc).unwrap();
                // The inverter stops counting where a score has stopped growing.
                document.terms[zone as usize].insert(term.clone(), count.min(255));
            };
            snapshot.postings(zone, &term, record).unwrap();
        }
    }
    let mut by_name = BTreeMap::new();
    for (doc, document) in by_number {
        let path = snapshot.path(doc).unwrap();
        let name = path
            .rsplit(std::path::is_separator)
            .next()
            .unwrap()
            .to_owned();
        let earlier = by_name.insert((name, document.row.line), document);
        assert_eq!(earlier, None);
    }
    by_name
}

#[track_caller]
fn assert_same_documents(ours: &tantivy::Index, stock: &tantivy::Index) {
    let (ours, stock) = (documents(ours), documents(stock));
    assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(stock.keys()));
    for (key, document) in &ours {
        assert_eq!(document, &stock[key], "{key:?}");
    }
}

/// Words of every length around the limits of the inverter's keys, from so few letters that many
/// differ in one place only.
fn random_text(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 9] = ["a", "a", "a", "b", "s", "B", "7", "я", "語"];
    let mut text = String::from("everywhere ");
    for _ in 0..random.usize(..20) {
        let word: String = (0..random.usize(1..20))
            .map(|_| PIECES[random.usize(..PIECES.len())])
            .collect();
        let repeats = if random.u8(..) == 0 { 300 } else { 1 };
        let ending = ["ing ", " ", "_", "-", ".\n"][random.usize(..5)];
        text.push_str(&format!("{word}{ending}").repeat(repeats));
    }
    text
}

#[test]
fn the_inverter_writes_what_the_stock_writer_does() {
    let mut notes = Notes::samples();
    let mut random = fastrand::Rng::with_seed(1);
    // tantivy packs postings in blocks of 128, so some terms need several blocks.
    for nth in 0..300 {
        notes.add(&format!("random{nth}.md"), random_text(&mut random));
    }
    let ours = notes.indexed_by(Indexer::Inverter);
    assert!(documents(&ours).len() > notes.files.len());
    assert_same_documents(&ours, &notes.indexed_by(Indexer::Stock));

    // Deleting half of them finds each by its stamp, and then merges the segment.
    let removed = notes.files.split_off(150);
    let stamps: Vec<u64> = removed.iter().map(|file| file.stamp).collect();
    writer::apply(&ours, &[], &stamps, &|_, _| {}, &mut Default::default()).unwrap();
    assert_same_documents(&ours, &notes.indexed_by(Indexer::Stock));
}

#[test]
fn a_file_that_changed_and_kept_its_stamp_is_replaced() {
    let mut notes = Notes::new();
    notes.add("a.md", "walrus");
    notes.add("b.md", "zebra");
    let index = notes.indexed_by(Indexer::Inverter);
    fs::write(&*notes.files[0].path, "osprey").unwrap();
    let (add, remove) = (&notes.inputs()[..1], [notes.files[0].stamp]);
    writer::apply(&index, add, &remove, &|_, _| {}, &mut Default::default()).unwrap();
    let documents = documents(&index);
    let bodies = documents
        .values()
        .map(|document| &document.terms[Zone::Body as usize]);
    assert_eq!(
        Vec::from_iter(bodies.flat_map(BTreeMap::keys)),
        ["osprey", "zebra"]
    );
}

#[test]
fn the_format_is_raised_whenever_notes_are_indexed_differently() {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    hasher.update(&serde_json::to_vec(&schema::schema()).unwrap());
    for (key, document) in documents(&Notes::samples().indexed_by(Indexer::Inverter)) {
        // The id is a hash of the scratch folder's path.
        let row = Row {
            id: 0,
            ..document.row
        };
        hasher.update(&serde_json::to_vec(&(key, row.to_columns(), document.terms)).unwrap());
    }
    let digest = format!("{:016x}", hasher.digest());
    assert!(DIGESTS.is_sorted_by(|earlier, later| earlier.0 < later.0));
    assert!(
        DIGESTS.last() == Some(&(FORMAT, &digest)),
        "The schema, the analyser or the reading of notes has changed, and the digest is now \
         \"{digest}\". Raise FORMAT, so that existing indexes are rebuilt, and add it to DIGESTS \
         with that digest. If format {FORMAT} was never released, replace its digest instead."
    );
}
