//! Which documents are in English, told from the index alone.

use anyhow::Result;

use crate::index::{Snapshot, Zone};
use whydex_text::{lexicon, stem};

/// The commonest words make up a tenth of English prose, and some hundredths of terse notes.
const MIN_SHARE: f32 = 0.02;

/// For each document, whether its body is in English, or its head if it has no body.
pub fn english_documents(index: &Snapshot) -> Result<Vec<bool>> {
    let mut shares = vec![0.0; index.doc_limit()];
    for word in lexicon::list("commonest-english").iter() {
        for zone in [Zone::Body, Zone::Head] {
            index.postings(zone, &stem(word), |posting| {
                if zone == Zone::Body || index.row(posting.doc).lengths[Zone::Body as usize] == 0 {
                    let length = posting.length.unwrap_or(0).max(1);
                    shares[posting.doc as usize] += posting.count as f32 / length as f32;
                }
            })?;
        }
    }
    Ok(shares.into_iter().map(|share| share >= MIN_SHARE).collect())
}
