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
    const BLOCK: usize = 64;
    let bytes = text.as_bytes();
    // Dashes and arrows begin with the byte E2, as some hidden characters do. The other pairs of
    // bytes that may begin one are in few texts, and the compiler looks for many at a time.
    let may_begin = |(&first, &second): (&u8, &u8)| {
        (first < b' ') & (first != b'\n') & (first != b'\t')
            | (first == 0x7f)
            | (first == 0xc2) & (second <= 0xad)
            | (first == 0xcd)
            | (first == 0xd8)
            | (first == 0xe1)
            | (first == 0xe3) & (second == 0x85)
            | (first >= 0xef) & (second != 0xbc) & (second != 0x9f)
    };
    let is_suspect = move |&start: &usize| {
        bytes[start..]
            .first_chunk::<{ BLOCK + 1 }>()
            .is_none_or(|block| {
                let pairs = block[..BLOCK].iter().zip(&block[1..]);
                pairs.fold(0, |any, pair| any | u8::from(may_begin(pair))) > 0
            })
    };
    let suspects = (0..bytes.len()).step_by(BLOCK).filter(is_suspect);
    let offsets = suspects.flat_map(|start| start..bytes.len().min(start + BLOCK));
    let rare = offsets.filter(|&at| !matches!(bytes[at], b' '..=b'~' | 0x80..=0xbf | 0xe2));
    let starts = memchr::memchr_iter(0xe2, bytes).chain(rare);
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
    fn every_hidden_character_is_found() {
        for hidden in ('\0'..=char::MAX).filter(|&c| is_hidden(c)) {
            for at in [0, 63, 64, 200] {
                let text = format!("{}{hidden}{}", "a".repeat(at), "a".repeat(200 - at));
                assert_eq!(Vec::from_iter(hidden_offsets(&text)), [at], "{hidden:?}");
            }
        }
    }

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
