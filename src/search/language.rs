//! Which documents are in English, told from the index alone.

use anyhow::Result;

use crate::index::{Snapshot, Zone};
use crate::text::{lexicon, stem};

/// The commonest words make up a tenth of English prose, and some hundredths of terse notes.
const MIN_SHARE: f32 = 0.02;

/// For each document, whether its body is in English.
pub fn english_documents(index: &Snapshot) -> Result<Vec<bool>> {
    let mut shares = vec![0.0; index.doc_limit()];
    for word in lexicon::list("commonest-english") {
        index.postings(Zone::Body, &stem(word), |doc, row, count| {
            shares[doc as usize] += count as f32 / row.lengths[Zone::Body as usize].max(1) as f32;
        })?;
    }
    Ok(shares.into_iter().map(|share| share >= MIN_SHARE).collect())
}
