//! The words that whydex knows the use of. Each language has one file in `lexicon/`.
//!
//! A file is a series of `[lists]`. Entries are folded, and are separated by commas or line ends.

/// Each language's code and file.
const LANGUAGES: [(&str, &str); 9] = [
    ("en", include_str!("lexicon/en.txt")),
    ("de", include_str!("lexicon/de.txt")),
    ("es", include_str!("lexicon/es.txt")),
    ("fr", include_str!("lexicon/fr.txt")),
    ("pt", include_str!("lexicon/pt.txt")),
    ("ru", include_str!("lexicon/ru.txt")),
    ("zh", include_str!("lexicon/zh.txt")),
    ("ja", include_str!("lexicon/ja.txt")),
    ("ko", include_str!("lexicon/ko.txt")),
];

/// The entries of the list `name` in every language. Callers keep the result in a `LazyLock`.
pub fn list(name: &str) -> Vec<&'static str> {
    by_language(name).flat_map(|(_, entries)| entries).collect()
}

/// The entries of the list `name`, with the code of each language. English comes first.
pub fn by_language(name: &str) -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    LANGUAGES
        .iter()
        .map(move |&(language, file)| (language, entries(file, name)))
}

/// The code of the nth language of [`by_language`].
pub fn code(nth: usize) -> &'static str {
    LANGUAGES[nth].0
}

fn entries(file: &'static str, name: &str) -> Vec<&'static str> {
    let heading = format!("[{name}]\n");
    let start = memchr::memmem::find(file.as_bytes(), heading.as_bytes());
    file[start.unwrap_or(file.len())..]
        .lines()
        .skip(1)
        .take_while(|line| !line.starts_with('['))
        .filter(|line| !line.starts_with('#'))
        .flat_map(|line| line.split(','))
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_folded_and_every_list_is_explained_in_english() {
        for (language, file) in LANGUAGES {
            for heading in file.lines().filter(|line| line.starts_with('[')) {
                assert!(
                    LANGUAGES[0].1.contains(&format!("{heading}\n#")),
                    "{language} {heading}"
                );
                assert_eq!(file.lines().filter(|line| *line == heading).count(), 1);
                for entry in entries(file, heading.trim_matches(['[', ']'])) {
                    assert_eq!(
                        super::super::fold::fold(entry),
                        entry,
                        "in {language} {heading}"
                    );
                }
            }
        }
    }
}
