//! The candidates below a label: in its column of a table, or in the list that it leads.

use super::label::{Class, SecretLabel, names_another_thing};
use super::score::{Tie, ValueCandidate};
use super::sentence::pair;
use super::shape::is_odd;
use super::value::{REACH, Value, line_from};
use super::words::{COMPANIONS, PREPOSITIONS};

/// How much of a list is read. It keeps the work for each cue constant.
const MAX_LINES: usize = 200;
const SEPARATORS: [&str; 7] = [": ", ":** ", "：", " = ", " - ", " — ", " → "];

pub(super) fn candidates<'a>(text: &'a str, label: &SecretLabel<'_>) -> Vec<ValueCandidate<'a>> {
    let mut end = label.end + label.after.len() + 1;
    let below = text.get(end..).unwrap_or_default();
    // Each line comes with the text up to its end, so that no value is read from the next one.
    let lines = below.split_inclusive('\n').map(|line| {
        end += line.len();
        (&text[..end], line)
    });
    if is_delimiter(line_from(below, 0)) {
        let rows = lines
            .skip(1)
            .take_while(|(_, row)| row.contains('|') && !is_delimiter(row));
        rows.filter_map(|(text, row)| cell(text, row, label))
            .collect()
    } else if is_csv_heading(label) {
        let columns = label.before.matches(',').count() + label.after.matches(',').count();
        let rows = lines.take_while(|(_, row)| row.matches(',').count() == columns);
        rows.take(MAX_LINES)
            .filter_map(|(text, row)| field(text, row, label))
            .collect()
    } else if leads_list(label) {
        list(label, lines.take(MAX_LINES))
    } else {
        Vec::new()
    }
}

fn is_delimiter(line: &str) -> bool {
    line.chars().all(|c| "|-:> \t\n".contains(c)) && line.contains('|') && line.contains('-')
}

/// The value below `label` in `row`, with which `text` ends.
fn cell<'a>(text: &'a str, row: &str, label: &SecretLabel<'_>) -> Option<ValueCandidate<'a>> {
    let start = cell_starts(row).nth(cell_starts(label.before).count() - 1)?;
    let start = text.len() - row.len() + start;
    let value = Value::next(text, start)?;
    let heading = label.after.split('|').next()?;
    if text[start..value.start].contains('|') || heading.split(' ').any(names_another_thing) {
        return None;
    }
    // A column may as well name a vault or an owner, so a plain word counts only in quotes.
    let is_telling = value.is_quoted() || is_odd(value.text) || value.text.parse::<u64>().is_ok();
    spaced_pair(text, label.class, value)
        .or(is_telling.then_some(ValueCandidate::new(Tie::Assigned, value)))
}

fn is_csv_heading(label: &SecretLabel<'_>) -> bool {
    let is_of_heading = |c: char| c.is_ascii_alphabetic() || c == ',' || c == '_';
    let mut around = label.before.chars().chain(label.after.chars());
    label.before.ends_with(',') && around.all(is_of_heading)
}

/// The value below `label` in a `row` of CSV, with which `text` ends.
fn field<'a>(text: &'a str, row: &str, label: &SecretLabel<'_>) -> Option<ValueCandidate<'a>> {
    let (comma, _) = row
        .match_indices(',')
        .nth(label.before.matches(',').count() - 1)?;
    let start = text.len() - row.len() + comma + 1;
    let value = text[start..].split([',', '\n']).next()?;
    Some(ValueCandidate::new(
        Tie::Assigned,
        Value::bare(value, start),
    ))
}

/// Where each cell of a row begins. The first border is optional.
fn cell_starts(row: &str) -> impl Iterator<Item = usize> {
    let content = row.trim_start_matches([' ', '\t', '>']);
    let first = row.len() - content.strip_prefix('|').unwrap_or(content).len();
    let borders = row.match_indices('|').map(|(at, _)| at);
    let borders = borders.filter(move |&at| at >= first && !row[..at].ends_with('\\'));
    std::iter::once(first).chain(borders.map(|at| at + 1))
}

/// Whether the label is the subject of a heading, of an item or of a line that ends in a colon.
fn leads_list(label: &SecretLabel<'_>) -> bool {
    let qualifier = label.after.trim_matches([' ', '*', '_', '\r', ':', '：']);
    let word = qualifier.split(' ').next().unwrap_or_default();
    let is_lead = label.before.starts_with('#') || ends_as_lead(label.after);
    label.after.len() <= 48
        && (item(label.before).is_some() || is_lead && label.before.len() < REACH / 2)
        && (word.is_empty() || word.starts_with('(') || PREPOSITIONS.has(word))
}

fn ends_as_lead(line: &str) -> bool {
    line.trim_end().ends_with([':', '：', '*'])
}

fn list<'a>(
    label: &SecretLabel<'_>,
    lines: impl Iterator<Item = (&'a str, &'a str)>,
) -> Vec<ValueCandidate<'a>> {
    let parent = item(label.before).map(|(indent, _)| indent);
    let mut found = Vec::new();
    let has_content = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with("```");
    for (text, line) in lines.filter(|(_, line)| has_content(line)) {
        let (indent, content) = item(line).unwrap_or((0, line));
        let has_bullet = content.len() < line.len();
        // A list ends where another may begin, so that no line is read for many labels.
        let is_next_lead = line.starts_with('#') || !has_bullet && ends_as_lead(line);
        if parent.is_some_and(|parent| indent <= parent) || is_next_lead {
            break;
        }
        let start = text.len() - content.len();
        let content = line_from(content, 0);
        let name_end = SEPARATORS
            .iter()
            .filter_map(|sign| content.find(sign))
            .min();
        let secret = listed(text, start, "", label.class)
            .or_else(|| listed(text, start + name_end?, &content[..name_end?], label.class));
        // Lines without bullets are a list only as long as each gives a secret.
        if secret.is_none() && !has_bullet {
            break;
        }
        found.extend(secret);
    }
    found
}

/// The indent of a list's item, and what follows its bullet or number.
fn item(line: &str) -> Option<(usize, &str)> {
    let marked = line.trim_start_matches([' ', '\t', '>']);
    let (mark, content) = marked.split_once(' ')?;
    let is_number = mark
        .strip_suffix(['.', ')'])
        .is_some_and(|it| it.parse::<u32>().is_ok());
    (is_number || matches!(mark, "-" | "*" | "+" | "•"))
        .then_some((line.len() - marked.len(), content))
}

/// The secret in the `X` or `user / X` at `at`, which may follow a name such as "staging".
fn listed<'a>(text: &'a str, at: usize, name: &str, class: Class) -> Option<ValueCandidate<'a>> {
    let name = name.trim_matches(['*', '`', ' ']).rsplit(' ').next()?;
    let value = Value::next(text, at)?;
    let rest = text[value.end..].trim_matches(['*', ' ', '\r', '\n', '.']);
    let is_all = rest.is_empty() || rest.starts_with(['(', '#', '—', ',', '-']);
    // What is listed under "users" or "accounts" is more often a name or an id.
    let is_value = is_all && class != Class::Login && !COMPANIONS.has(name);
    let lone = is_value.then_some(ValueCandidate::new(Tie::Beside, value));
    let secret = spaced_pair(text, class, value).or(lone)?;
    (!names_another_thing(name) && secret.is_secret(class)).then_some(secret)
}

/// Without spaces or an address, a slash in a block is that of a path or of two alternatives.
fn spaced_pair<'a>(text: &'a str, class: Class, user: Value<'a>) -> Option<ValueCandidate<'a>> {
    let password = pair(text, class, user)?;
    (password.value.start > user.end || user.text.contains('@')).then_some(password)
}
