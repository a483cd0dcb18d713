//! Keeps a note's text from acting on whatever displays it.

use std::borrow::Cow;

/// Characters that show as nothing, or that reorder what is around them.
fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff0}'..='\u{fffb}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// What an agent is never sent: invisible, control and undecodable characters.
pub(super) fn is_hidden(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_control() && c != '\n' && c != '\t'
    } else {
        is_invisible(c) || c.is_control() || c == '\u{fffd}'
    }
}

/// In no order.
pub(super) fn hidden_offsets(text: &str) -> impl Iterator<Item = usize> {
    // Dashes and arrows begin with the byte E2, as some hidden characters do. The other bytes that
    // may begin one are in few texts, and the compiler looks for them many bytes at a time.
    let is_rare = |b: u8| {
        let is_control = (b < b' ') & (b != b'\n') & (b != b'\t') | (b == 0x7f);
        is_control
            | (b == 0xc2)
            | (b == 0xcd)
            | (b == 0xd8)
            | (b == 0xe1)
            | (b == 0xe3)
            | (b >= 0xef)
    };
    let blocks = (0..).step_by(256).zip(text.as_bytes().chunks(256));
    let rare = blocks
        .filter(move |(_, block)| block.iter().fold(0, |any, &b| any | u8::from(is_rare(b))) > 0)
        .flat_map(move |(start, block)| (start..).zip(block).filter(move |&(_, &b)| is_rare(b)));
    let starts = memchr::memchr_iter(0xe2, text.as_bytes()).chain(rare.map(|(at, _)| at));
    starts.filter(|&at| text[at..].starts_with(is_hidden))
}

/// Text for a terminal. Line ends and tabs stay; other control characters become U+FFFD.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| c.is_control() && c != '\n' && c != '\t';
    let reorders = |c: char| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let acts = |c: char| is_control(c) || reorders(c);
    if text.contains(acts) {
        text.replace(acts, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// Printable text with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// Text for a model's prompt: nothing in it is hidden, and nothing can open or close a tag.
pub fn quoted_for_agent(text: &str) -> String {
    let visible = text.replace(is_hidden, "");
    let mut quoted = String::with_capacity(visible.len());
    for (at, c) in visible.char_indices() {
        let opens_tag = matches!(c, '<' | '＜' | '﹤') && is_tag(&visible[at + c.len_utf8()..]);
        quoted.push(if opens_tag { '‹' } else { c });
    }
    quoted
}

/// Whether what follows a `<` could be read as the rest of a tag.
fn is_tag(rest: &str) -> bool {
    let starts_name = rest.starts_with(|c: char| c.is_alphabetic() || "/／!?|".contains(c));
    let mut near = rest.chars().take(80).take_while(|&c| c != '<');
    starts_name || near.any(|c| c == '>' || c == '＞')
}

/// At most `limit` characters, cut at a space where one is near, with an ellipsis if any are lost.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    let end = text
        .char_indices()
        .nth(limit.saturating_sub(1))
        .map_or(0, |(at, _)| at);
    let end = text[..end]
        .rfind(' ')
        .filter(|space| end - space < 16)
        .unwrap_or(end);
    format!("{}…", text[..end].trim_end()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_cannot_hide_behind_spaces_or_invisible_characters() {
        assert_eq!(
            quoted_for_agent("<\u{200b}/system> < system > a < b"),
            "‹/system> ‹ system > a < b"
        );
    }

    #[test]
    fn shortens_to_the_limit() {
        assert_eq!(shorten("one two three", 13), "one two three");
        assert_eq!(shorten("one two three", 12), "one two…");
        assert_eq!(shorten("一二三四五", 3), "一二…");
    }
}
