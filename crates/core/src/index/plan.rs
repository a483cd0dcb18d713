//! The difference between the files on disk and the documents in the index. No I/O.

use std::io;

use foldhash::HashMap;
use rayon::prelude::*;

use super::schema::{Row, UNREADABLE};
use whydex_sources::{NoteFile, Skipped};

/// File systems keep time as coarsely as this. Two writes within one tick leave the same stamp.
const TICK_SECONDS: i64 = 2;

/// The files that one place holds now.
pub(super) struct Scanned<'a> {
    pub place: u64,
    pub files: &'a [NoteFile],
    /// When the place was last compared with the index, in Unix seconds.
    pub verified_at: i64,
}

#[derive(Clone, Copy)]
pub(super) struct PlacedFile<'a> {
    pub place: u64,
    pub file: &'a NoteFile,
}

pub(super) struct UnreadableFile {
    pub place: u64,
    pub skipped: Skipped,
}

#[derive(Default)]
pub(super) struct IndexPlan<'a> {
    pub add: Vec<PlacedFile<'a>>,
    /// The stamps of the documents to delete.
    pub remove: Vec<u64>,
    /// Files that could not be read before, and still cannot.
    pub unreadable: Vec<UnreadableFile>,
    /// How many files were read because they were too recent for their stamp to tell.
    pub compared: usize,
}

/// A file whose stamp is in the index, but does not prove that its text is.
struct Doubtful<'a> {
    placed: PlacedFile<'a>,
    indexed_content: u64,
}

impl Scanned<'_> {
    fn is_too_recent(&self, file: &NoteFile) -> bool {
        file.changed_at >= self.verified_at - TICK_SECONDS
    }
}

/// Tells the everyday case from the sums of the stamps, with no table of them. `rows` are in the
/// order of the index.
pub(super) fn nothing_has_changed<'r>(
    scan: &[Scanned<'_>],
    rows: impl Iterator<Item = &'r Row>,
) -> bool {
    let mut on_disk = 0_u64;
    for scanned in scan {
        for file in scanned.files {
            if scanned.is_too_recent(file) {
                return false;
            }
            on_disk = on_disk.wrapping_add(file.stamp);
        }
    }
    let mut indexed = 0_u64;
    let mut previous_stamp = None;
    for row in rows {
        if row.content == UNREADABLE {
            return false;
        }
        // A file's sections follow each other, under one stamp.
        if previous_stamp != Some(row.stamp) {
            indexed = indexed.wrapping_add(row.stamp);
        }
        previous_stamp = Some(row.stamp);
    }
    on_disk == indexed
}

impl<'a> IndexPlan<'a> {
    /// `rows` are all that the scan answers for: any whose file it did not find is removed.
    /// `read_content` gives the hash of a file's bytes as they are now.
    pub fn new<'r>(
        scan: &[Scanned<'a>],
        rows: impl Iterator<Item = &'r Row>,
        read_content: impl Fn(&NoteFile) -> io::Result<u64> + Sync,
    ) -> Self {
        let mut content_by_stamp = HashMap::<u64, u64>::default();
        content_by_stamp.reserve(scan.iter().map(|scanned| scanned.files.len()).sum());
        content_by_stamp.extend(rows.map(|row| (row.stamp, row.content)));
        let mut plan = Self::default();
        let mut doubtful = Vec::new();
        for scanned in scan {
            for file in scanned.files {
                let placed = PlacedFile {
                    place: scanned.place,
                    file,
                };
                match content_by_stamp.remove(&file.stamp) {
                    None => plan.add.push(placed),
                    Some(content) if content == UNREADABLE || scanned.is_too_recent(file) => {
                        doubtful.push(Doubtful {
                            placed,
                            indexed_content: content,
                        });
                    }
                    Some(_) => {}
                }
            }
        }
        plan.remove.extend(content_by_stamp.into_keys());
        let contents: Vec<_> = doubtful
            .par_iter()
            .with_min_len(32)
            .map(|doubt| read_content(doubt.placed.file))
            .collect();
        for (doubt, content) in doubtful.into_iter().zip(contents) {
            plan.settle(&doubt, content);
        }
        plan
    }

    fn settle(&mut self, doubt: &Doubtful<'a>, content: io::Result<u64>) {
        let PlacedFile { place, file } = doubt.placed;
        let was_unreadable = doubt.indexed_content == UNREADABLE;
        if !was_unreadable {
            self.compared += 1;
        }
        match content {
            Ok(content) if content == doubt.indexed_content => {}
            Err(error) if was_unreadable => self.unreadable.push(UnreadableFile {
                place,
                skipped: Skipped::of_error(&*file.path, &error),
            }),
            Ok(_) | Err(_) => {
                self.remove.push(file.stamp);
                self.add.push(doubt.placed);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.add.is_empty() && self.remove.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use whydex_text::note::Source;

    const VERIFIED_AT: i64 = 1000;
    const LONG_AGO: i64 = VERIFIED_AT - TICK_SECONDS - 1;
    const JUST_BEFORE: i64 = VERIFIED_AT - TICK_SECONDS;
    const CONTENT: u64 = 77;

    fn file(stamp: u64, changed_at: i64) -> NoteFile {
        NoteFile {
            path: format!("/m/{stamp}.md").into(),
            stamp,
            changed_at,
            size: 1,
            inode: stamp,
        }
    }

    fn row(stamp: u64, content: u64) -> Row {
        Row {
            content,
            ..Row::of_file("", stamp, 1, Source::Memory)
        }
    }

    fn scan(files: &[NoteFile]) -> [Scanned<'_>; 1] {
        [Scanned {
            place: 1,
            files,
            verified_at: VERIFIED_AT,
        }]
    }

    fn added(plan: &IndexPlan<'_>) -> Vec<u64> {
        plan.add.iter().map(|placed| placed.file.stamp).collect()
    }

    fn never_read(file: &NoteFile) -> io::Result<u64> {
        panic!("{} was read", file.path)
    }

    fn denied(_: &NoteFile) -> io::Result<u64> {
        Err(io::ErrorKind::PermissionDenied.into())
    }

    #[test]
    fn old_files_with_their_stamps_in_the_index_are_not_read() {
        let files = [file(1, LONG_AGO), file(2, LONG_AGO)];
        let rows = [row(2, CONTENT), row(2, CONTENT), row(1, CONTENT)];
        assert!(nothing_has_changed(&scan(&files), rows.iter()));
        assert!(IndexPlan::new(&scan(&files), rows.iter(), never_read).is_empty());
    }

    #[test]
    fn a_new_stamp_is_added_and_a_vanished_one_is_removed_once() {
        let files = [file(1, LONG_AGO), file(5, LONG_AGO)];
        let rows = [row(1, CONTENT), row(2, CONTENT), row(2, CONTENT)];
        assert!(!nothing_has_changed(&scan(&files), rows.iter()));
        let plan = IndexPlan::new(&scan(&files), rows.iter(), never_read);
        assert_eq!(added(&plan), [5]);
        assert_eq!(plan.remove, [2]);
    }

    #[test]
    fn a_file_that_changed_within_a_tick_of_the_last_scan_is_compared_by_content() {
        let files = [file(1, JUST_BEFORE)];
        let rows = [row(1, CONTENT)];
        assert!(!nothing_has_changed(&scan(&files), rows.iter()));
        let same = IndexPlan::new(&scan(&files), rows.iter(), |_| Ok(CONTENT));
        assert!(same.is_empty());
        assert_eq!(same.compared, 1);
        let edited = IndexPlan::new(&scan(&files), rows.iter(), |_| Ok(CONTENT + 2));
        let lost = IndexPlan::new(&scan(&files), rows.iter(), denied);
        for plan in [edited, lost] {
            assert_eq!(added(&plan), [1]);
            assert_eq!(plan.remove, [1]);
        }
    }

    #[test]
    fn an_unreadable_file_is_tried_again_and_costs_no_commit_until_it_can_be_read() {
        let files = [file(1, LONG_AGO)];
        let rows = [row(1, UNREADABLE)];
        assert!(!nothing_has_changed(&scan(&files), rows.iter()));
        let still = IndexPlan::new(&scan(&files), rows.iter(), denied);
        assert!(still.is_empty());
        assert_eq!(still.unreadable[0].skipped.path, "/m/1.md");
        let mended = IndexPlan::new(&scan(&files), rows.iter(), |_| Ok(CONTENT));
        assert_eq!(added(&mended), [1]);
        assert_eq!(mended.remove, [1]);
    }

    #[test]
    fn each_place_is_judged_by_when_it_was_last_verified() {
        let (first, second) = ([file(1, JUST_BEFORE)], [file(2, JUST_BEFORE)]);
        let [unsure] = scan(&first);
        let sure = Scanned {
            place: 2,
            files: &second,
            verified_at: VERIFIED_AT + 1,
        };
        let rows = [row(1, CONTENT), row(2, CONTENT)];
        let plan = IndexPlan::new(&[unsure, sure], rows.iter(), |_| Ok(CONTENT + 2));
        assert_eq!(added(&plan), [1]);
    }
}
