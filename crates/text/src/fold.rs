//! Folds away the differences that nobody types on purpose: case, accents and character width.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    fold_into(text, &mut folded);
    folded
}

#[inline]
pub(super) fn fold_into(text: &str, out: &mut String) {
    let start = out.len();
    // Most texts are one short word, for which a single loop is quickest.
    for byte in text.bytes() {
        if !byte.is_ascii() {
            out.truncate(start);
            return fold_unicode_into(text, out);
        }
        out.push(char::from(byte.to_ascii_lowercase() & 0x7f));
    }
}

fn fold_unicode_into(text: &str, out: &mut String) {
    if text.chars().any(is_continuation) {
        text.nfkc().for_each(|c| fold_char(c, out));
    } else {
        text.chars().for_each(|c| fold_char(c, out));
    }
}

/// The common ideographs, syllables and kana, which fold to themselves.
#[inline]
pub(super) fn is_plain_cjk(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{3041}'..='\u{30fe}')
}

fn fold_char(c: char, out: &mut String) {
    match c {
        '\0'..='\x7f' => out.push(c.to_ascii_lowercase()),
        _ if is_plain_cjk(c) => out.push(c),
        '‘' | '’' => out.push('\''),
        // Only Latin and Greek lose their marks: elsewhere a mark makes another letter.
        '\u{80}'..='\u{3ff}' | '\u{1e00}'..='\u{1fff}' => decompose_compatible(c, |piece| {
            if !is_combining_mark(piece) {
                push_lowercase(piece, out);
            }
        }),
        _ => std::iter::once(c)
            .nfkc()
            .filter(|&piece| !is_optional_mark(piece))
            .for_each(|piece| push_lowercase(piece, out)),
    }
}

/// Marks that their scripts are mostly written without.
fn is_optional_mark(c: char) -> bool {
    match c {
        // The vowels and accents of Hebrew, Arabic, Syriac, Samaritan and Mandaic.
        '\u{591}'..='\u{74f}' | '\u{800}'..='\u{8ff}' | '\u{fb1e}' => {
            is_combining_mark(c) || c == '\u{640}'
        }
        // The accents of Church Slavonic and Vedic, the nukta, and Ethiopic's marks of length.
        '\u{483}'..='\u{487}' | '\u{951}'..='\u{954}' | '\u{93c}' | '\u{135d}'..='\u{135f}' => true,
        // Variation selectors.
        '\u{fe00}'..='\u{fe0f}' => true,
        _ => false,
    }
}

fn push_lowercase(c: char, out: &mut String) {
    for lower in c.to_lowercase() {
        match lower {
            'ß' => out.push_str("ss"),
            'æ' => out.push_str("ae"),
            'œ' => out.push_str("oe"),
            'ø' => out.push('o'),
            'ł' => out.push('l'),
            'đ' => out.push('d'),
            'ı' => out.push('i'),
            'ς' => out.push('σ'),
            'ё' | 'ѐ' => out.push('е'),
            'ѝ' => out.push('и'),
            'أ' | 'إ' | 'آ' | 'ٱ' => out.push('ا'),
            other => out.push(other),
        }
    }
}

/// Whether `c` belongs to the character before it, as in text that macOS has decomposed.
#[inline]
pub(super) fn is_continuation(c: char) -> bool {
    match c {
        '\0'..='\u{2ff}' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' => false,
        '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}' => true,
        _ => is_combining_mark(c),
    }
}

/// Whether `c` is of a script in which spaces do not mark off the words.
#[inline]
pub fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{4e00}'..='\u{9fff}' | '\u{3400}'..='\u{4dbf}' | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{323af}' | '\u{3005}'..='\u{3007}'
        | '\u{3041}'..='\u{3096}' | '\u{309d}'..='\u{309f}' | '\u{30a1}'..='\u{30fa}'
        | '\u{30fc}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9d}'
        | '\u{ac00}'..='\u{d7a3}' | '\u{1100}'..='\u{115f}' | '\u{3131}'..='\u{318e}'
        | '\u{e01}'..='\u{eff}' | '\u{1780}'..='\u{17d3}')
}
