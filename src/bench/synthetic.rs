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

use whydex_sources::INDEX_FILE;
use whydex_text::thesaurus;

const NOTES_PER_PROJECT: usize = 30;
const MEDIAN_BYTES: f64 = 2400.0;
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
            let folder = root.join(format!(
                "projects/-synthetic-{}-{project}/memory",
                word(4000 + project as u64)
            ));
            fs::create_dir_all(&folder)?;
            let mut index = String::new();
            for number in (project * NOTES_PER_PROJECT..notes).take(NOTES_PER_PROJECT) {
                let (name, text) = note(seed, number);
                let summary = text
                    .lines()
                    .nth(2)
                    .and_then(|line| line.strip_prefix("description: "))
                    .unwrap_or_default();
                let _ = writeln!(index, "- [{name}]({name}.md) — {summary}");
                fs::write(folder.join(format!("{name}.md")), &text)?;
            }
            fs::write(folder.join(INDEX_FILE), index)
        })
}

/// Its name and its text.
pub fn note(seed: u64, number: usize) -> (String, String) {
    let rng_for = |key: usize| {
        Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(
            &(key as u64).to_le_bytes(),
            seed,
        ))
    };
    let mut random = rng_for(number);
    // One note in ten is about what some earlier note is about.
    let mut of_subject = rng_for(!if random.u8(..10) == 0 {
        random.usize(..=number)
    } else {
        number
    });
    let subject: Vec<String> = (0..6)
        .map(|_| word(rank(&mut of_subject) + of_subject.u64(..2000)))
        .collect();
    let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
    let bytes = (MEDIAN_BYTES * (0.75 * normal).exp()) as usize;
    let kind = [
        "feedback",
        "feedback",
        "project",
        "project",
        "reference",
        "user",
    ][random.usize(..6)];
    let is_chinese = random.u8(..8) == 0;
    let mut writer = Writer {
        random,
        subject: &subject,
        is_chinese,
        text: String::new(),
    };

    let name = format!("{}-{}-{number}", subject[0], subject[1]);
    writer.text = format!(
        "---\nname: {name}\ndescription: {} ",
        subject[1..].join(" ")
    );
    writer.sentence();
    let _ = write!(writer.text, "\nmetadata:\n  type: {kind}\n---\n");
    for (label, share) in [
        ("", 0.55),
        ("\n\n**Why:** ", 0.8),
        ("\n\n**How to apply:** ", 1.0),
    ] {
        writer.text.push_str(label);
        writer.sentence();
        while (writer.text.len() as f64) < share * bytes as f64 {
            writer.text.push_str(if writer.random.u8(..4) == 0 {
                "\n- "
            } else {
                " "
            });
            writer.sentence();
        }
    }
    (name, writer.text + "\n")
}

/// A prompt and its answer, of about 1,500 bytes together. One prompt in five is a short reply.
pub(super) fn exchange(seed: u64, number: usize) -> (String, String) {
    let mut random = Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(
        &number.to_le_bytes(),
        !seed,
    ));
    let subject: Vec<String> = (0..6)
        .map(|_| word(rank(&mut random) + random.u64(..2000)))
        .collect();
    let (is_reply, bytes) = (random.u8(..5) == 0, random.usize(100..2650));
    let mut writer = Writer {
        is_chinese: random.u8(..8) == 0,
        random,
        subject: &subject,
        text: String::new(),
    };
    writer.sentence();
    let prompt = std::mem::take(&mut writer.text);
    while writer.text.len() < bytes {
        writer.sentence();
        writer.text.push_str(if writer.random.u8(..4) == 0 {
            "\n\n"
        } else {
            " "
        });
    }
    (
        if is_reply {
            "yes, go ahead".into()
        } else {
            prompt
        },
        writer.text,
    )
}

struct Writer<'a> {
    random: Rng,
    subject: &'a [String],
    is_chinese: bool,
    text: String,
}

impl Writer<'_> {
    fn sentence(&mut self) {
        for nth in 0..self.random.usize(6..18) {
            let random = &mut self.random;
            let piece = match random.u8(..100) {
                0..8 => self.subject[random.usize(..self.subject.len())].clone(),
                8..10 => format!("`{}_{}`", word(rank(random)), word(rank(random))),
                10 => format!("`src/{}/{}.rs`", word(rank(random)), word(rank(random))),
                11 => rank(random).to_string(),
                _ if self.is_chinese => {
                    let rank = rank(random);
                    self.text.extend(
                        [rank * 7, rank * 31 + rank / 3000]
                            .iter()
                            .filter_map(|code| char::from_u32(0x4e00 + (code % 3000) as u32)),
                    );
                    continue;
                }
                12..45 => GLUE[random.usize(..GLUE.len()).min(random.usize(..GLUE.len()))].into(),
                _ => word(rank(random)),
            };
            self.text.extend([if nth > 0 { " " } else { "" }, &piece]);
        }
        self.text.push('.');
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
