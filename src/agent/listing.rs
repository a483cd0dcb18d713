//! How the MCP tools lay out the notes that they found.

use super::call::ToolCall;
use super::quote;
use whydex_core::search::Hit;

/// One quoted line of an entry. It is left out if it has no text.
pub(super) struct QuotedField<'a> {
    name: &'a str,
    text: &'a str,
    max_chars: usize,
}

impl<'a> QuotedField<'a> {
    pub fn new(name: &'a str, text: Option<&'a str>, max_chars: usize) -> Self {
        Self {
            name,
            text: text.unwrap_or_default(),
            max_chars,
        }
    }
}

/// The entries below a line that says what they are, or `otherwise` if there are none.
pub(super) fn listing(entries: impl Iterator<Item = String>, otherwise: &str) -> String {
    let entries: Vec<String> = entries.collect();
    if entries.is_empty() {
        otherwise.into()
    } else {
        format!("{}\n\n{}", quote::PREAMBLE, entries.join("\n"))
    }
}

fn entry(label: &str, hit: &Hit, fields: &[QuotedField<'_>], call: &ToolCall) -> String {
    let note = &hit.note;
    let name = quote::inline(&note.name, 100);
    let origin = quote::origin(note, call.now);
    let place = if let Some(commit) = &note.commit {
        format!("Commit {commit} in {}", quote::path(&note.path))
    } else if call.has_file_of(note) {
        format!("{}:{}", quote::path(&note.path), note.line)
    } else {
        "Its file is not here; read_note takes its id.".to_owned()
    };
    let mut entry = format!("{label}\"{name}\" ({origin}, id {})\n  {place}\n", note.id);
    let resume = QuotedField::new("Resume", note.resume.as_deref(), 400);
    for field in fields
        .iter()
        .chain([&resume])
        .filter(|field| !field.text.is_empty())
    {
        let text = quote::inline(field.text, field.max_chars);
        entry += &format!("  {}: \"{text}\"\n", field.name);
    }
    entry
}

/// An entry with the note's description, its best passage and its reason.
pub(super) fn brief(label: &str, hit: &Hit, call: &ToolCall) -> String {
    let fields = [
        QuotedField::new("Description", hit.note.description.as_deref(), 200),
        QuotedField::new("Passage", Some(&hit.snippet), 260),
        QuotedField::new("Why", hit.why.as_deref(), 260),
    ];
    entry(label, hit, &fields, call)
}
