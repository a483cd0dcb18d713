//! The column of a Markdown table whose heading is the label of a secret.

use std::ops::Range;

use super::names::{Class, Label, Tie, names_another_thing};
use super::shape;
use super::value::{REACH, Value, line_from, line_to};

/// The secrets below `label`, or `None` if it is not in the heading of a table.
pub(super) fn column(text: &str, label: &Label) -> Option<Vec<Range<usize>>> {
    let (before, after) = (
        line_to(text, label.span.start),
        line_from(text, label.span.end),
    );
    let body_start = label.span.end + after.len() + 1;
    if !is_delimiter(line_from(text.get(body_start..)?, 0)) || after.len() >= REACH {
        return None;
    }
    let heading_rest = after.split('|').next().unwrap_or_default();
    // A table of pairs may have its first pair where the heading would be.
    let mut found = super::labelled::values(text, label);
    if heading_rest.split_whitespace().any(names_another_thing) {
        return Some(found);
    }
    let position = borders(without_margin(before)).count();
    let mut row_end = body_start;
    for (nth, row) in text[body_start..].split_inclusive('\n').enumerate() {
        row_end += row.len();
        if nth == 0 {
            continue;
        }
        if !row.contains('|') || is_delimiter(row) {
            break;
        }
        let cells = without_margin(row);
        let mut starts = std::iter::once(0).chain(borders(cells).map(|at| at + 1));
        let Some(start) = starts.nth(position) else {
            continue;
        };
        let cell = cells[start..starts.next().map_or(cells.len(), |next| next - 1)].trim_end();
        let content = cell.trim_start_matches([' ', '*']);
        let cell_end = row_end - cells.len() + start + cell.len();
        let value = Value::at(text, cell_end - content.len());
        // Without spaces, a slash in a column of users is that of a path or of a domain.
        let is_pair = line_from(text, value.next).trim_start().starts_with('/');
        if is_pair && let Some(password) = super::labelled::second_of_pair(text, label, &value) {
            found.push(password);
            continue;
        }
        // A column may as well say "yes" or "rotated", so a plain word counts only in quotes.
        let is_telling = shape::is_password(value.text) || shape::is_token(value.text);
        let tie = if is_telling && label.class != Class::Login {
            Tie::Assigned
        } else {
            Tie::Stated
        };
        if label.admits(&value, tie) {
            found.push(value.span(text));
        }
    }
    Some(found)
}

fn is_delimiter(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|c| "|-:> \t\n".contains(c))
}

/// A row without its indent, its `>` marks and its first border, which is optional.
fn without_margin(row: &str) -> &str {
    let row = row.trim_start_matches([' ', '\t', '>']);
    row.strip_prefix('|').unwrap_or(row)
}

fn borders(cells: &str) -> impl Iterator<Item = usize> {
    let pipes = cells.match_indices('|').map(|(at, _)| at);
    pipes.filter(|&at| !cells[..at].ends_with('\\'))
}
