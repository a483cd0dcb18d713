//! Which notes a piece of an index tells Claude about, with a link or without one.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::folder::{AuditedFile, AuditedFolder};
use whydex_text::note::without_marker;

pub(super) struct Mentions<'a> {
    folder: &'a AuditedFolder<'a>,
    /// Names that count anywhere: `queue-choice`, `my note.md`, and a sub-folder's `retros/`.
    by_name: HashMap<String, Vec<usize>>,
    /// Plain words and numbers, which count only as the title of a list item.
    by_title: HashMap<String, Vec<usize>>,
}

impl<'a> Mentions<'a> {
    pub fn new(folder: &'a AuditedFolder<'a>) -> Self {
        let mut by_name = HashMap::<String, Vec<usize>>::default();
        let mut by_title = HashMap::<String, Vec<usize>>::default();
        for (note, file) in folder.files.iter().enumerate() {
            let path = folder.name_of(file);
            if let Some((subfolder, _)) = path.rsplit_once('/') {
                by_name
                    .entry(format!("{subfolder}/"))
                    .or_default()
                    .push(note);
            }
            by_name.entry(path).or_default().push(note);
            let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
            let title = match stem.split_once(['_', '-']) {
                Some((first, _)) => {
                    by_name.entry(stem.to_string()).or_default().push(note);
                    // `- 12. Title` stands for `12-title.md`.
                    first.parse::<u32>().is_ok().then_some(first)
                }
                None => Some(&*stem),
            };
            if let Some(title) = title {
                by_title.entry(title.to_owned()).or_default().push(note);
            }
        }
        Self {
            folder,
            by_name,
            by_title,
        }
    }

    /// The notes that `span` of `file` links or names, as positions among the folder's files.
    pub fn within(&self, file: &AuditedFile, span: Range<usize>) -> HashSet<usize> {
        let mut notes = HashSet::default();
        for link in file.links_in(&span) {
            notes.extend(self.folder.targets().of(link, &file.path));
        }
        let text = &file.text()[span];
        // A word of a path such as `archive/old-plan.md` is left to the resolver of links.
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_-/.".contains(c));
        let words = words.map(|word| word.trim_start_matches("./").trim_end_matches('.'));
        let code = text
            .lines()
            .flat_map(|line| line.split('`').skip(1).step_by(2));
        let names: HashSet<&str> = words.chain(code).collect();
        let titles: HashSet<&str> = text.lines().filter_map(title_of_item).collect();
        for (found, known) in [(names, &self.by_name), (titles, &self.by_title)] {
            let named = found.into_iter().filter_map(|name| known.get(name));
            notes.extend(named.flatten());
        }
        notes
    }
}

/// The one word with which a list item opens, if punctuation sets it off from the rest.
fn title_of_item(line: &str) -> Option<&str> {
    let item = without_marker(line);
    let end = item.find([':', '—', '–', '.']).or_else(|| item.find(" - "));
    let title = item[..end.unwrap_or(item.len())].trim_matches([' ', '*', '`']);
    (item.len() < line.trim_start().len()).then_some(title)
}
