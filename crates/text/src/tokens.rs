//! Cuts text into folded tokens. Indexing, queries, passages and duplicates all start here.
//!
//! An identifier gives its words, their parts and each two neighbours joined. So `useAuthToken`,
//! `AUTH_TOKEN` and `auth-token` all hold `authtoken`, and a piece of a path finds the whole path.

use std::ops::Range;

use super::fold::{fold_into, is_continuation, is_plain_cjk, is_unspaced};

/// Longer tokens are cut, alike in notes and in queries.
const MAX_TOKEN_BYTES: usize = 64;
/// The bytes of a common ideograph, syllable or kana.
const IDEOGRAPH: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenRole {
    /// A whole run of letters and digits.
    Word,
    /// `auth` in `useAuthToken`.
    Part,
    /// `sha` or `256` in `sha256`. Indexed but never asked for: `sha256` must not find `sha512`.
    NumberedPart,
    /// Two neighbours in one identifier, or a name with its sign, as in `c++`.
    Joined,
    /// One character of a script without spaces.
    Character,
    /// Two such characters in a row.
    Bigram,
}

#[derive(Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub role: TokenRole,
    pub span: Range<usize>,
    /// How many words and unspaced characters come before it.
    pub position: u32,
}

/// Calls `emit` for each token, and returns the text's length in positions.
pub fn tokenize(text: &str, emit: impl FnMut(Token<'_>)) -> u32 {
    let mut scanner = Scanner {
        text,
        emit,
        position: 0,
        token: String::new(),
        held: String::new(),
        held_from: None,
    };
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        at = if byte.is_ascii_alphanumeric() {
            scanner.word(at)
        } else if byte.is_ascii() {
            at + 1
        } else {
            match char_at(text, at) {
                c if is_unspaced(c) => scanner.unspaced_run(at),
                c if is_alphanumeric(c) => scanner.word(at),
                c => at + c.len_utf8(),
            }
        };
    }
    scanner.position
}

/// A whole word, or one character of a script without spaces.
pub struct Word {
    /// Folded.
    pub text: String,
    pub span: Range<usize>,
}

/// One word for each position of the text. This is for reading a short text word by word.
pub fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    tokenize(text, |token| {
        if matches!(token.role, TokenRole::Word | TokenRole::Character) {
            words.push(Word {
                text: token.text.to_owned(),
                span: token.span,
            });
        }
    });
    words
}

struct Scanner<'t, F> {
    text: &'t str,
    emit: F,
    position: u32,
    token: String,
    /// The last piece of an identifier that goes on, waiting to be joined to the next.
    held: String,
    held_from: Option<usize>,
}

impl<F: FnMut(Token<'_>)> Scanner<'_, F> {
    /// Emits the word at `start` and all that comes of it. Returns where to go on.
    #[inline]
    fn word(&mut self, start: usize) -> usize {
        let bytes = self.text.as_bytes();
        let end = lowercase_end(bytes, start + usize::from(bytes[start].is_ascii()));
        // Most words are plain, and followed by something that neither goes on nor joins.
        let stands_alone = matches!(
            bytes[end..],
            [
                b' ' | b'\n' | b',' | b')' | b'`' | b'*' | b'"' | b';' | b']' | b'(',
                ..
            ] | [b'.' | b':', b' ' | b'\n' | b'*', ..]
        );
        if end > start && stands_alone && self.held_from.is_none() {
            if bytes[start].is_ascii_uppercase() {
                self.send_folded(start..end, TokenRole::Word);
            } else {
                self.send_as_written(start..end, TokenRole::Word);
            }
            self.position += 1;
            return end + 1;
        }
        let end = match bytes[start] {
            b'0'..=b'9' if end == start + 1 => run_end(bytes, end, u8::is_ascii_digit),
            b'A'..=b'Z' if end == start + 1 => run_end(bytes, end, u8::is_ascii_uppercase),
            _ => end,
        };
        let ends_plainly = |next: &u8| {
            next.is_ascii() && !next.is_ascii_alphanumeric() && !matches!(next, b'\'' | b'+' | b'#')
        };
        if end > start && bytes.get(end).is_none_or(ends_plainly) {
            self.plain_piece(start..end);
            return end;
        }
        self.intricate_word(start, word_end(self.text, end))
    }

    /// A word of a path, a version or a `SNAKE_CASE` name, which is ASCII and has no parts.
    fn plain_piece(&mut self, word: Range<usize>) {
        let text = &self.text[word.clone()];
        let has_capitals = text.as_bytes()[0].is_ascii_uppercase();
        let push_to = |token: &mut String| match has_capitals {
            true => fold_into(text, token),
            false => token.push_str(text),
        };
        if has_capitals {
            self.send_folded(word.clone(), TokenRole::Word);
        } else {
            self.send_as_written(word.clone(), TokenRole::Word);
        }
        if let Some(from) = self.held_from.take() {
            self.begin_joining(word.start);
            push_to(&mut self.token);
            self.send(from..word.end, TokenRole::Joined);
        }
        if identifier_goes_on(&self.text[word.end..]) {
            self.held.clear();
            push_to(&mut self.held);
            self.held_from = Some(word.start);
        }
        self.position += 1;
    }

    /// Begins a token with the held piece, for the piece at `next` to follow.
    #[inline]
    fn begin_joining(&mut self, next: usize) {
        std::mem::swap(&mut self.token, &mut self.held);
        // Keeps 1.23 apart from 12.3.
        if self.text.as_bytes()[next].is_ascii_digit()
            && self.token.ends_with(|c: char| c.is_ascii_digit())
        {
            self.token.push('.');
        }
    }

    fn intricate_word(&mut self, start: usize, end: usize) -> usize {
        let text = self.text;
        let suffix = contraction_len(&text[end..]);
        self.token.clear();
        fold_into(&text[start..end], &mut self.token);
        if suffix > 0 && text[..end + suffix].ends_with(['t', 'T']) {
            self.token.push('t');
        }
        self.send(start..end + suffix, TokenRole::Word);

        let rest = &text[end + suffix..];
        if let Some(sign) = ["++", "#"].into_iter().find(|sign| rest.starts_with(sign))
            && !rest[sign.len()..].starts_with(|c: char| sign == "#" && c.is_ascii_alphanumeric())
        {
            self.token.push_str(sign);
            self.send(start..end + suffix + sign.len(), TokenRole::Joined);
        }
        if let Some(number) = first_number(&text[start..end]) {
            let (from, to) = (start + number.start, start + number.end);
            let pieces = if to == end {
                [start..from, from..to]
            } else {
                [start..to, to..end]
            };
            pieces
                .into_iter()
                .for_each(|piece| self.send_folded(piece, TokenRole::NumberedPart));
        }
        self.parts(start..end, suffix == 0 && identifier_goes_on(rest));
        self.position += 1;
        end + suffix
    }

    /// Emits the camelCase parts of a word, and joins each to the piece before it.
    fn parts(&mut self, word: Range<usize>, goes_on: bool) {
        let mut start = word.start;
        while start < word.end {
            let end = start + first_hump_len(&self.text[start..word.end]);
            if (start..end) != word {
                self.send_folded(start..end, TokenRole::Part);
            }
            if let Some(from) = self.held_from.take().filter(|&from| (from..end) != word) {
                self.begin_joining(start);
                fold_into(&self.text[start..end], &mut self.token);
                self.send(from..end, TokenRole::Joined);
            }
            if end < word.end || goes_on {
                self.held.clear();
                fold_into(&self.text[start..end], &mut self.held);
                self.held_from = Some(start);
            }
            start = end;
        }
    }

    fn unspaced_run(&mut self, mut start: usize) -> usize {
        let text = self.text;
        let (mut previous, mut next) = (None, char_at(text, start));
        while is_unspaced(next) {
            let (mut end, mut is_plain) = (start + next.len_utf8(), is_plain_cjk(next));
            next = char_at(text, end);
            while is_continuation(next) {
                (end, is_plain) = (end + next.len_utf8(), false);
                next = char_at(text, end);
            }
            self.send_unspaced(start..end, is_plain, TokenRole::Character);
            if let Some((from, was_plain)) = previous.replace((start, is_plain)) {
                self.send_unspaced(from..end, was_plain && is_plain, TokenRole::Bigram);
            }
            self.position += 1;
            start = end;
            if is_plain && is_ideograph_pair(&text.as_bytes()[start..]) {
                start = self.ideographs(start);
                (previous, next) = (Some((start - IDEOGRAPH, true)), char_at(text, start));
            }
        }
        start
    }

    /// The common case of the above, after a plain character. It leaves the last ideograph, which a
    /// mark may follow.
    fn ideographs(&mut self, mut start: usize) -> usize {
        while is_ideograph_pair(&self.text.as_bytes()[start..]) {
            let end = start + IDEOGRAPH;
            self.send_as_written(start..end, TokenRole::Character);
            self.send_as_written(start - IDEOGRAPH..end, TokenRole::Bigram);
            self.position += 1;
            start = end;
        }
        start
    }

    #[inline(always)]
    fn send_unspaced(&mut self, span: Range<usize>, is_plain: bool, role: TokenRole) {
        if is_plain {
            self.send_as_written(span, role)
        } else {
            self.send_folded(span, role)
        }
    }

    #[inline(always)]
    fn send_as_written(&mut self, span: Range<usize>, role: TokenRole) {
        let text = &self.text[span.start..span.end.min(span.start + MAX_TOKEN_BYTES)];
        (self.emit)(Token {
            text,
            role,
            span,
            position: self.position,
        });
    }

    #[inline]
    fn send_folded(&mut self, span: Range<usize>, role: TokenRole) {
        self.token.clear();
        fold_into(&self.text[span.clone()], &mut self.token);
        self.send(span, role);
    }

    #[inline]
    fn send(&mut self, span: Range<usize>, role: TokenRole) {
        let text = &self.token[..self.token.floor_char_boundary(MAX_TOKEN_BYTES)];
        if !text.is_empty() {
            (self.emit)(Token {
                text,
                role,
                span,
                position: self.position,
            });
        }
    }
}

/// Where a run of ASCII lower-case letters ends. Eight are tested at once, since a loop over single
/// bytes would mispredict the end of nearly every word.
#[inline(always)]
fn lowercase_end(bytes: &[u8], mut end: usize) -> usize {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    while let Some(&eight) = bytes[end..].first_chunk() {
        let eight = u64::from_le_bytes(eight);
        // Adding sets a byte's high bit if it is at least that letter, and never carries.
        let at_least = |letter: u8| (eight & each(0x7f)) + each(0x80 - letter);
        let others = (eight | !at_least(b'a') | at_least(b'z' + 1)) & each(0x80);
        end += others.trailing_zeros() as usize / 8;
        if others != 0 {
            return end;
        }
    }
    run_end(bytes, end, u8::is_ascii_lowercase)
}

#[inline]
fn run_end(bytes: &[u8], from: usize, is_in_run: fn(&u8) -> bool) -> usize {
    from + bytes[from..].iter().take_while(|it| is_in_run(it)).count()
}

/// Whether the next two characters are both from U+4E00 to U+9FFF.
#[inline]
fn is_ideograph_pair(bytes: &[u8]) -> bool {
    let is_one = |first, second| (0xe4b8..0xea00).contains(&u16::from_be_bytes([first, second]));
    matches!(*bytes, [a, b, _, c, d, ..] if is_one(a, b) && is_one(c, d))
}

#[inline]
fn char_at(text: &str, at: usize) -> char {
    text[at..].chars().next().unwrap_or(' ')
}

#[inline]
fn starts_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || !c.is_ascii() && !is_unspaced(c) && is_alphanumeric(c)
}

/// Dashes, quotes, arrows and the stops of Chinese are common, and slow to look up in Unicode's tables.
#[inline]
fn is_alphanumeric(c: char) -> bool {
    let is_a_sign = matches!(c,
        '\u{2000}'..='\u{206f}' | '\u{2190}'..='\u{245f}' | '\u{2500}'..='\u{2775}'
        | '\u{3000}'..='\u{3004}' | '\u{ff01}'..='\u{ff0f}' | '\u{ff1a}'..='\u{ff20}');
    !is_a_sign && c.is_alphanumeric()
}

fn word_end(text: &str, from: usize) -> usize {
    let in_word = |c: char| starts_word(c) || (is_continuation(c) && !is_unspaced(c));
    let from = run_end(text.as_bytes(), from, u8::is_ascii_alphanumeric);
    text[from..]
        .find(|c| !in_word(c))
        .map_or(text.len(), |length| from + length)
}

/// The length of an English ending such as `'s` or `'t` at the start of `rest`.
fn contraction_len(rest: &str) -> usize {
    let Some(after) = rest.strip_prefix(['\'', '’']) else {
        return 0;
    };
    let ending = &after[..word_end(after, 0)];
    let known = ["s", "t", "d", "m", "re", "ll", "ve"]
        .iter()
        .any(|e| e.eq_ignore_ascii_case(ending));
    if known {
        rest.len() - after.len() + ending.len()
    } else {
        0
    }
}

fn identifier_goes_on(rest: &str) -> bool {
    let connectors = rest
        .bytes()
        .take(3)
        .take_while(|byte| matches!(byte, b'-' | b'_' | b'.' | b'/' | b':' | b'\\' | b'@' | b'='))
        .count();
    (1..=2).contains(&connectors) && starts_word(char_at(rest, connectors))
}

/// The digits in a word such as `session12` or `base64url`.
fn first_number(word: &str) -> Option<Range<usize>> {
    let letters = word.bytes().take_while(u8::is_ascii_alphabetic).count();
    let digits = word.as_bytes()[letters..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let is_named = letters >= 3
        && digits > 0
        && !word[letters + digits..].starts_with(|c: char| c.is_ascii_uppercase());
    is_named.then_some(letters..letters + digits)
}

/// The length of `use` in `useAuth` or of `HTTP` in `HTTPServer`. `APIs` is one hump.
fn first_hump_len(word: &str) -> usize {
    let bytes = word.as_bytes();
    let lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    (1..bytes.len())
        .find(|&at| {
            bytes[at].is_ascii_uppercase() && (lower(at - 1) || (lower(at + 1) && lower(at + 2)))
        })
        .unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(text: &str) -> String {
        let mut all = Vec::new();
        tokenize(text, |token| all.push(token.text.to_owned()));
        all.join(" ")
    }

    #[test]
    fn cuts_words_identifiers_and_unspaced_text() {
        for (text, expected) in [
            ("Plain words, here.", "plain words here"),
            (
                "useAuthToken",
                "useauthtoken use auth useauth token authtoken",
            ),
            ("AUTH_TOKEN", "auth token authtoken"),
            ("HTTPServer APIs", "httpserver http server apis"),
            ("std::fs", "std fs stdfs"),
            ("2026.4.10", "2026 4 2026.4 10 4.10"),
            ("c++ and C#", "c c++ and c c#"),
            ("don’t touch Claude's l'index", "dont touch claude l index"),
            ("sha256 base64url", "sha256 sha 256 base64url base64 url"),
            ("Straße CAFÉ cafe\u{301} Ｗｉｄｅ", "strasse cafe cafe wide"),
            ("用git提交", "用 git 提 交 提交"),
            ("ﾃﾞｰ テ\u{3099}", "デ ー デー デ"),
            ("\u{1112}\u{1161}\u{11ab}글", "한 글 한글"),
        ] {
            assert_eq!(tokens(text), expected, "{text}");
        }
    }

    #[test]
    fn no_letter_is_taken_for_a_sign() {
        assert!(('\0'..=char::MAX).all(|c| is_alphanumeric(c) == c.is_alphanumeric()));
    }

    #[test]
    fn any_text_gives_tokens_that_lie_within_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..12)
                .map(|_| {
                    if random.bool() {
                        random.char(' '..='~')
                    } else {
                        random.char('\u{80}'..='\u{ffff}')
                    }
                })
                .collect();
            tokenize(&text, |token| {
                assert!(text.get(token.span).is_some_and(|s| !s.is_empty()))
            });
        }
    }
}
