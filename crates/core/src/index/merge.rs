//! Chooses the one merge that follows a commit, which keeps the segments few and the index small.

use tantivy::SegmentMeta;
use tantivy::index::SegmentId;

/// A segment of this many documents is left alone, so no merge takes longer as the index grows.
const SETTLED_DOCS: u32 = 8_000;
const MAX_UNSETTLED_SEGMENTS: usize = 8;

/// The smallest segments if there are too many, or else one that is a third deleted, or none.
pub(super) fn next_merge(mut segments: Vec<SegmentMeta>) -> Vec<SegmentId> {
    segments.sort_by_key(SegmentMeta::num_docs);
    let unsettled = segments.partition_point(|segment| segment.num_docs() < SETTLED_DOCS);
    if unsettled > MAX_UNSETTLED_SEGMENTS {
        return smallest_of_like_size(&segments[..unsettled]);
    }
    let wasteful = segments
        .iter()
        .rfind(|segment| segment.num_deleted_docs() * 3 > segment.max_doc());
    wasteful.map(SegmentMeta::id).into_iter().collect()
}

/// At least two, and then each that is at most twice as large as those before it together.
fn smallest_of_like_size(smallest_first: &[SegmentMeta]) -> Vec<SegmentId> {
    let mut chosen = Vec::new();
    let mut docs = 0;
    for segment in smallest_first {
        if chosen.len() >= 2 && (segment.num_docs() > 2 * docs || docs >= SETTLED_DOCS) {
            break;
        }
        chosen.push(segment.id());
        docs += segment.num_docs();
    }
    chosen
}
