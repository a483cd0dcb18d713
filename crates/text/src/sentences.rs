//! The one sentence splitter, and the one test of whether a text says all that another says.

use foldhash::HashSet;
use unicode_segmentation::UnicodeSegmentation;

use super::note::{Block, BlockKind, typed_blocks, without_marker};
use super::safe::one_line;

const ABBREVIATIONS: [&str; 7] = ["e.g.", "i.e.", "vs.", "z.B.", "cf.", "Eq.", "approx."];
/// The segmenter takes quadratic time over a run of signs after a full stop, so runs are cut.
const MAX_SIGNS_IN_A_ROW: usize = 32;
/// Introduces what an entry of MEMORY.md said of a note.
pub const SUMMARY_LABEL: &str = "**In short:**";
/// Only the labels that every note has say nothing. "**Never:**" is part of what is said.
const EMPTY_LABELS: [&str; 5] = [
    "**Why:**",
    "**Why**:",
    "**How to apply:**",
    "**How to apply**:",
    SUMMARY_LABEL,
];

/// The sentences of one paragraph, each with the space after it. No byte is left out.
///
/// The boundaries are Unicode's (UAX 29), which knows that no sentence starts in lower case. None
/// lies at a line break, in a code span, within a word such as `a?b`, or after "e.g.".
pub fn sentences(paragraph: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let (mut start, mut end) = (0, 0);
    for piece in without_markup(paragraph).split_sentence_bounds() {
        end += piece.len();
        let sentence = &paragraph[start..end];
        let is_within_word = piece.ends_with(|c: char| c.is_ascii_graphic());
        let is_abbreviated = (ABBREVIATIONS.iter()).any(|it| sentence.trim_end().ends_with(it));
        if end == paragraph.len() || !is_within_word && !is_abbreviated {
            sentences.push(sentence);
            start = end;
        }
    }
    sentences
}

/// A stand-in of the same length, in which Unicode's rules find the sentences of Markdown. Code,
/// and a number or a sign that opens a word, read as capitals. Closing emphasis reads as a quote.
fn without_markup(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let (mut is_in_code, mut signs) = (false, 0);
    for c in text.chars() {
        is_in_code ^= c == '`';
        signs = if c.is_alphabetic() { 0 } else { signs + 1 };
        let opens_word = signs > 0 && plain.ends_with(' ') && !c.is_whitespace();
        let cuts_run = signs > 0 && signs % MAX_SIGNS_IN_A_ROW == 0;
        match c {
            _ if is_in_code || opens_word || cuts_run => {
                plain.extend(std::iter::repeat_n('X', c.len_utf8()));
            }
            '\n' => plain.push(' '),
            '*' | '_' => plain.push('"'),
            _ => plain.push(c),
        }
    }
    plain
}

/// The sentences of a block of `text`, each on one line, without a bullet or a label such as
/// "**Why:**". A block of code is one sentence.
pub fn sentences_of(block: &Block, text: &str) -> Vec<String> {
    let written = &text[block.span.clone()];
    if block.kind == BlockKind::Code {
        return vec![one_line(written)];
    }
    let lines: Vec<&str> = without_marker(written).lines().map(without_label).collect();
    let paragraph = one_line(&lines.join(" "));
    let sentences = sentences(&paragraph).into_iter();
    sentences.map(|it| it.trim().to_owned()).collect()
}

fn without_label(line: &str) -> &str {
    let mut labels = EMPTY_LABELS.iter();
    let rest = labels.find_map(|label| line.strip_prefix(label));
    rest.unwrap_or(line)
}

/// The whole sentences of `text` in which `quotation` stands. Only letters and digits are compared,
/// since whoever copies a sentence drops its Markdown.
pub fn around_quotation<'a>(text: &'a str, quotation: &str) -> Option<&'a str> {
    /// Fewer letters than this may stand anywhere, and count only as a whole sentence.
    const MIN_BYTES: usize = 12;
    let letters = |text: &str| {
        text.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let wanted = letters(quotation);
    // The ends of the sentences, among the letters and in the text.
    let (mut all, mut ends) = (String::new(), vec![(0, 0)]);
    for block in typed_blocks(text) {
        let mut end = block.span.start;
        for sentence in sentences(&text[block.span]) {
            end += sentence.len();
            all += &letters(sentence);
            ends.push((all.len(), end));
        }
    }
    let start = all.find(&wanted).filter(|_| !wanted.is_empty())?;
    let first = ends[ends.partition_point(|it| it.0 <= start) - 1];
    let last = ends[ends.partition_point(|it| it.0 < start + wanted.len())];
    let is_telling = wanted.len() >= MIN_BYTES.min(last.0 - first.0);
    is_telling.then(|| without_label(text[first.1..last.1].trim()).trim_start())
}

/// Equal for texts that differ only in their bullet, wrapping, first capital or final stop.
/// Other capitals count, since `-d` and `-D` are different flags.
pub fn key(text: &str) -> String {
    let words: Vec<&str> = without_marker(text).split_whitespace().collect();
    let text = words.join(" ");
    let mut rest = text.trim_end_matches(['.', '。']).chars();
    let first = rest.next().into_iter().flat_map(char::to_lowercase);
    first.chain(rest).collect()
}

/// The sentences that some texts say, outside their comments.
///
/// This decides what may be deleted, so only a whole sentence in the same words counts as said.
/// "Push to main" is a part of "never push to main".
pub struct SaidSentences(HashSet<String>);

impl SaidSentences {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut said = HashSet::default();
        for text in texts {
            for block in typed_blocks(text) {
                if block.kind != BlockKind::Comment {
                    said.extend(keys_of(&block, text));
                }
            }
        }
        Self(said)
    }

    /// Whether every sentence of `text` is among them.
    pub fn include(&self, text: &str) -> bool {
        let blocks = typed_blocks(text);
        let mut keys = blocks.iter().flat_map(|block| keys_of(block, text));
        keys.all(|key| self.0.contains(&key))
    }
}

fn keys_of(block: &Block, text: &str) -> Vec<String> {
    let sentences = sentences_of(block, text).into_iter();
    sentences.map(|it| key(&without_emphasis(&it))).collect()
}

/// Backticks and bold type say nothing, but the stars in code or in a glob such as src/** do.
pub(super) fn without_emphasis(sentence: &str) -> String {
    let mut plain = String::new();
    for (nth, piece) in sentence.split('`').enumerate() {
        if nth % 2 == 1 || piece.contains("/**") || piece.contains("**/") {
            plain.push_str(piece);
        } else {
            plain.extend(piece.split("**"));
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_ends_where_its_writer_ended_it() {
        for marked in [
            "One. |Two! |Three? |Four",
            "It wraps\nHere.\n|Then more.",
            "Run `a. B` first. |`make` follows. |3 tests fail.",
            "**Keep it.** |Really (we do). |*Why* not.",
            "See main.rs, App.Config, v1.2 and a?b=1, e.g. In CI. and so on",
            "我们放弃了它。|因为没有人维护！|好",
            "Это так. |Да.",
        ] {
            assert_eq!(sentences(&marked.replace('|', "")).join("|"), marked);
        }
        assert!(sentences("").is_empty());
        let endless = format!("See.{}", "*".repeat(300_000));
        assert_eq!(sentences(&endless).concat(), endless);
    }

    #[test]
    fn a_quotation_is_found_without_its_markdown_and_given_in_whole_sentences() {
        let text = "We left `Kafka`.\n\n**Why:** it was *too* heavy. Nobody ran it.\n- Cost.";
        for (quotation, expected) in [
            ("It was too heavy", Some("it was *too* heavy.")),
            (
                "too heavy; nobody ran",
                Some("it was *too* heavy. Nobody ran it."),
            ),
            ("cost", Some("- Cost.")),
            ("Kafka", None),
            ("it was too slow", None),
            ("", None),
        ] {
            assert_eq!(around_quotation(text, quotation), expected, "{quotation}");
        }
    }

    #[test]
    fn only_a_whole_sentence_is_said_whatever_its_type_and_wrapping() {
        let said = SaidSentences::of(["- **Never push.** Lint\n  `src/**`.\n\n<!-- Be brief -->"]);
        for (text, is_said) in [
            ("never push", true),
            ("**Why:** Lint src/**", true),
            ("Lint src/", false),
            ("Push.", false),
            ("Never push. Be brief.", false),
        ] {
            assert_eq!(said.include(text), is_said, "{text}");
        }
    }
}
