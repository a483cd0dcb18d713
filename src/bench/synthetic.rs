//! Made-up notes with the shape of real ones. A note depends only on the seed and its number.
//!
//! Sizes are log-normal around 2.4 KB. Words are drawn from a power law with no last rank, so the
//! vocabulary goes on growing with the tree, as a real one does.

use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use fastrand::Rng;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use whydex_sources::INDEX_FILE;
use whydex_text::thesaurus;

const NOTES_PER_PROJECT: usize = 30;
const MEDIAN_BYTES: f64 = 2400.0;
const TYPES: [&str; 6] = [
    "feedback",
    "feedback",
    "project",
    "project",
    "reference",
    "user",
];
const GLUE: [&str; 20] = [
    "the", "a", "to", "of", "and", "in", "is", "for", "it", "that", "on", "with", "not", "when",
    "as", "by", "from", "or", "this", "before",
];
const SYLLABLES: [&str; 32] = [
    "ba", "ce", "di", "fo", "gu", "ha", "je", "ki", "lo", "mu", "na", "pe", "ri", "so", "tu", "va",
    "wen", "xi", "yo", "zu", "bra", "cle", "dri", "flo", "gra", "ple", "sta", "tri", "mor", "nel",
    "sun", "tal",
];

static COMMON_WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut words: Vec<&str> = thesaurus::senses()
        .flat_map(str::split_ascii_whitespace)
        .collect();
    Rng::with_seed(0).shuffle(&mut words);
    words
});

/// Writes a Claude Code folder with so many topic files, and a MEMORY.md for each project.
pub fn write_tree(root: &Path, notes: usize, seed: u64) -> io::Result<()> {
    (0..notes.div_ceil(NOTES_PER_PROJECT))
        .into_par_iter()
        .try_for_each(|project| {
            let slug = format!("-synthetic-{}-{project}", word(4000 + project as u64));
            let folder = root.join("projects").join(slug).join("memory");
            fs::create_dir_all(&folder)?;
            let mut index = String::new();
            for number in (project * NOTES_PER_PROJECT..notes).take(NOTES_PER_PROJECT) {
                let (name, text) = note(seed, number);
                let summary = text.lines().find_map(|it| it.strip_prefix("description: "));
                let summary = summary.unwrap_or_default();
                let _ = writeln!(index, "- [{name}]({name}.md) — {summary}");
                fs::write(folder.join(format!("{name}.md")), &text)?;
            }
            fs::write(folder.join(INDEX_FILE), index)
        })
}

/// Its name and its text.
pub fn note(seed: u64, number: usize) -> (String, String) {
    let mut random = rng_for(seed, number);
    // One note in ten is about what some earlier note is about.
    let about = match random.u8(..10) {
        0 => random.usize(..=number),
        _ => number,
    };
    let subject = subject(&mut rng_for(seed, !about));
    let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
    let bytes = (MEDIAN_BYTES * (0.75 * normal).exp()) as usize;
    let kind = TYPES[random.usize(..TYPES.len())];
    let name = format!("{}-{}-{number}", subject[0], subject[1]);
    let topic = subject[1..].join(" ");

    let mut writer = SentenceWriter::new(random, subject);
    let mut text = format!("---\nname: {name}\ndescription: {topic} ");
    writer.sentence(&mut text);
    let _ = write!(text, "\nmetadata:\n  type: {kind}\n---\n");
    for (label, share) in [
        ("", 0.55),
        ("\n\n**Why:** ", 0.8),
        ("\n\n**How to apply:** ", 1.0),
    ] {
        text.push_str(label);
        writer.sentence(&mut text);
        while (text.len() as f64) < share * bytes as f64 {
            text.push_str(writer.space_or("\n- "));
            writer.sentence(&mut text);
        }
    }
    (name, text + "\n")
}

/// A prompt and its answer, of about 1,500 bytes together. One prompt in five is a short reply.
pub(super) fn exchange(seed: u64, number: usize) -> (String, String) {
    let mut random = rng_for(!seed, number);
    let subject = subject(&mut random);
    let (is_reply, bytes) = (random.u8(..5) == 0, random.usize(100..2650));
    let mut writer = SentenceWriter::new(random, subject);
    let (mut prompt, mut answer) = (String::new(), String::new());
    writer.sentence(&mut prompt);
    if is_reply {
        prompt = "yes, go ahead".into();
    }
    while answer.len() < bytes {
        writer.sentence(&mut answer);
        answer.push_str(writer.space_or("\n\n"));
    }
    (prompt, answer)
}

fn rng_for(seed: u64, number: usize) -> Rng {
    Rng::with_seed(xxh3_64_with_seed(&(number as u64).to_le_bytes(), seed))
}

/// The words that a text keeps coming back to.
fn subject(random: &mut Rng) -> [String; 6] {
    std::array::from_fn(|_| word(rank(random) + random.u64(..2000)))
}

struct SentenceWriter {
    is_chinese: bool,
    random: Rng,
    subject: [String; 6],
}

impl SentenceWriter {
    fn new(mut random: Rng, subject: [String; 6]) -> Self {
        Self {
            is_chinese: random.u8(..8) == 0,
            random,
            subject,
        }
    }

    /// What stands between two sentences. One time in four it is `line_break`.
    fn space_or(&mut self, line_break: &'static str) -> &'static str {
        match self.random.u8(..4) {
            0 => line_break,
            _ => " ",
        }
    }

    fn sentence(&mut self, text: &mut String) {
        let random = &mut self.random;
        for nth in 0..random.usize(6..18) {
            let piece = match random.u8(..100) {
                0..8 => self.subject[random.usize(..self.subject.len())].clone(),
                8..10 => format!("`{}_{}`", word(rank(random)), word(rank(random))),
                10 => format!("`src/{}/{}.rs`", word(rank(random)), word(rank(random))),
                11 => rank(random).to_string(),
                _ if self.is_chinese => {
                    let rank = rank(random);
                    for code in [rank * 7, rank * 31 + rank / 3000] {
                        text.extend(char::from_u32(0x4e00 + (code % 3000) as u32));
                    }
                    continue;
                }
                12..45 => GLUE[random.usize(..GLUE.len()).min(random.usize(..GLUE.len()))].into(),
                _ => word(rank(random)),
            };
            text.extend([if nth > 0 { " " } else { "" }, &piece]);
        }
        text.push('.');
    }
}

/// Zipf and Mandelbrot's law. The number of different words grows as the text's length to the
/// power 0.6.
fn rank(random: &mut Rng) -> u64 {
    (150.0 * ((1.0 - random.f64()).powf(-1.5) - 1.0)).min(1e12) as u64
}

fn word(rank: u64) -> String {
    let spelled = || {
        std::iter::successors(Some(rank), |rest| Some(rest / 32).filter(|&rest| rest > 0))
            .map(|rest| SYLLABLES[rest as usize % 32])
            .collect()
    };
    COMMON_WORDS
        .get(rank as usize)
        .map_or_else(spelled, |&word| word.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_are_seeded_realistic_in_size_and_keep_adding_words() {
        assert_eq!(note(1, 7), note(1, 7));
        assert_ne!(note(1, 7), note(2, 7));
        let texts: Vec<String> = (0..800).map(|number| note(1, number).1).collect();
        let mut sizes: Vec<usize> = texts.iter().map(String::len).collect();
        sizes.sort_unstable();
        assert!((2100..2900).contains(&sizes[400]), "{}", sizes[400]);
        let vocabulary = |texts: &[String]| {
            texts
                .iter()
                .flat_map(|text| text.split(' '))
                .collect::<foldhash::HashSet<_>>()
                .len()
        };
        assert!(vocabulary(&texts) > 2 * vocabulary(&texts[..200]));
    }
}
