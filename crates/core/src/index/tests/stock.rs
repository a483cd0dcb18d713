//! The same index, built by tantivy's own writer: the inverter's oracle.

use rayon::prelude::*;
use tantivy::IndexWriter;
use tantivy::indexer::NoMergePolicy;
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use crate::index::documents::{DocumentSink, Input, ReadFile};
use crate::index::error::IndexError;
use crate::index::report::ScanReport;
use crate::index::schema::{PLACE, Row, STAMP, Zone};
use crate::index::segments::thread_count;
use crate::index::writer;
use whydex_text::{Stemmer, tokenize};

const MEMORY_PER_THREAD: usize = 128 << 20;
const TERM_END: char = '\n';

#[derive(Clone, Copy, Debug)]
pub enum Indexer {
    Inverter,
    Stock,
}

impl Indexer {
    pub(super) fn add(
        self,
        index: &tantivy::Index,
        inputs: &[Input<'_>],
    ) -> Result<(), IndexError> {
        match self {
            Self::Inverter => {
                writer::apply(index, inputs, &[], &|_, _| {}, &mut ScanReport::default())?;
                Ok(())
            }
            Self::Stock => add_with_stock_writer(index, inputs),
        }
    }
}

fn add_with_stock_writer(index: &tantivy::Index, inputs: &[Input<'_>]) -> Result<(), IndexError> {
    index.tokenizers().register("default", TermLines::default());
    let threads = thread_count();
    let mut writer = index.writer_with_num_threads(threads, threads * MEMORY_PER_THREAD)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    inputs
        .par_chunks(inputs.len().div_ceil(threads).max(1))
        .try_for_each(|batch| {
            let mut sink = StockSink {
                writer: &writer,
                stemmer: Stemmer::for_many_notes(),
                terms: Default::default(),
            };
            batch
                .iter()
                .try_for_each(|&input| ReadFile::read(input).add_to(&mut sink))
        })?;
    writer.commit()?;
    Ok(writer.wait_merging_threads()?)
}

/// A row holds the lengths of its texts, so they are analysed before tantivy gets the document.
struct StockSink<'a> {
    writer: &'a IndexWriter,
    stemmer: Stemmer,
    /// By [`Zone`], a term a line.
    terms: [String; 2],
}

impl DocumentSink for StockSink<'_> {
    fn add_text(&mut self, zone: Zone, text: &str) -> u32 {
        let terms = &mut self.terms[zone as usize];
        tokenize(text, |token| {
            terms.push_str(self.stemmer.stem(token.text));
            terms.push(TERM_END);
        })
    }

    fn add_mentions(&mut self, _: &str) -> u32 {
        unreachable!("only turns have narration")
    }

    fn end_document(&mut self, row: Row, path: &str) -> Result<(), IndexError> {
        let mut document = row.document(path);
        document.add_u64(STAMP, row.stamp);
        document.add_u64(PLACE, row.place);
        for zone in Zone::BOTH {
            let terms = &mut self.terms[zone as usize];
            document.add_text(zone.field(), terms.as_str());
            terms.clear();
        }
        self.writer.add_document(document)?;
        Ok(())
    }
}

/// Hands tantivy each line as a token.
#[derive(Clone, Default)]
struct TermLines {
    token: Token,
}

struct TermStream<'a> {
    lines: std::str::SplitTerminator<'a, char>,
    token: &'a mut Token,
}

impl Tokenizer for TermLines {
    type TokenStream<'a> = TermStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> TermStream<'a> {
        self.token.position = 0;
        TermStream {
            lines: text.split_terminator(TERM_END),
            token: &mut self.token,
        }
    }
}

impl TokenStream for TermStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(term) = self.lines.next() else {
            return false;
        };
        self.token.text.clear();
        self.token.text.push_str(term);
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
