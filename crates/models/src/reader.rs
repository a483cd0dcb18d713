//! The cross-encoder, which reads a question and a passage together.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::descriptions::READER;
use super::installed::LoadedModel;
use super::language::is_english;
use super::network::in_parallel;

const MAX_QUESTION_TOKENS: usize = 64;
/// One starts the pair, and one ends each text.
const SPECIAL_TOKENS: usize = 3;
/// Below this, a text is identifiers or a language that the lexicon does not know.
const MIN_COVERAGE: f32 = 0.5;

pub struct Reader(pub(super) Arc<LoadedModel>);

impl Reader {
    /// For each passage, the logit that it answers the question: about -11 for an unrelated one,
    /// and up to 10. No passage affects another's score. All cores are used.
    pub fn scores(&self, question: &str, passages: &[impl AsRef<str> + Sync]) -> Result<Vec<f32>> {
        let LoadedModel { network, tokenizer } = &*self.0;
        let question = tokenizer.pieces(question, MAX_QUESTION_TOKENS)?;
        let room = READER.max_tokens - question.ids.len() - SPECIAL_TOKENS;
        in_parallel(passages, rayon::current_num_threads(), |passage| {
            let passage = tokenizer.pieces(passage.as_ref(), room)?;
            let logits = network.run(&tokenizer.delimited(&question, Some(&passage)))?;
            logits.first().copied().context("the reader gave no score")
        })
    }

    /// Whether a score that rests on this text means anything.
    pub fn can_read(&self, text: &str) -> bool {
        let pieces = self.0.tokenizer.pieces(text, READER.max_tokens);
        is_english(text) && pieces.is_ok_and(|pieces| pieces.coverage >= MIN_COVERAGE)
    }
}

#[cfg(test)]
mod tests {
    use super::super::installed::InstalledModel;
    use super::*;

    #[test]
    #[ignore = "needs the models"]
    fn scores_each_passage_alone_and_knows_what_it_can_read() {
        let models = std::env::var("WHYDEX_TEST_MODEL").unwrap();
        let reader = Reader(
            InstalledModel::new(&READER, models.as_ref())
                .load()
                .unwrap(),
        );
        let question = "why did we drop the message broker";
        let passages = [
            "Prices are stored as integer cents.".repeat(500),
            "We dropped the message broker because nobody could operate it.".to_owned(),
            "The message broker listens on port 9092. [SEP]".to_owned(),
            String::new(),
        ];
        let scores = reader.scores(question, &passages).unwrap();
        assert!(scores[1] > 5.0 && scores[0] < -9.0, "{scores:?}");
        assert!(scores[0] < scores[2] && scores[2] < 0.0, "{scores:?}");
        assert_eq!(
            reader.scores(question, &passages[1..2]).unwrap(),
            [scores[1]]
        );

        assert!(reader.can_read(question) && reader.can_read("why not kafka"));
        for text in [
            "pourquoi avons-nous abandonné le broker",
            "miksi luovuimme viestijonosta",
            "为什么不用消息队列",
        ] {
            assert!(!reader.can_read(text), "{text}");
        }
    }
}
