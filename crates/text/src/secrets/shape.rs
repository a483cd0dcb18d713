//! What a value looks like: chosen by a machine, chosen by a person, or no secret at all.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::label::names_another_thing;
use super::words::{DESCRIPTIONS, ENDINGS, GRAMMAR, PREDICATES, TECHNICAL};

/// What stands for a secret, however random the rest of it looks.
static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i:xxxx) | \*\*\* | \.\.\. | … | ••• | REDACTED | EXAMPLE$  # A blank.
        | \$[{(] | \{\{ | \#\{ | %\( | ^< | ^&lt; | ^‹ | ^\[.*\]$ | ^%.*%$ | ^\{(\D*|.*=.*)\}$  # A slot.
        | ^\$([A-Z\d_:]*|[a-z\d_:]*|[A-Za-z_:]*)$  # A variable.
        | ^0x[[:xdigit:]]{40}$  # A wallet's address.
        | :// | ^[~.]*/[^/][a-z]{2,}/  # A URL or a path. Base64 may begin with a slash too.",
    )
});

/// What stands for a secret, unless it looks random.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i:your|example|placeholder|redacted|change[-_]?me|dummy|replace|insert|fake|sample)
        | [-_](here|HERE) | ^[[:punct:]\ ]*$  # A placeholder.
        | ^[A-Z\d.:]*_[A-Z\d_.:]*$ | ^[A-Za-z?]*[_.:][A-Za-z_.:?]*$  # A constant or a member.
        | ^[A-Za-z_.:?!]*\d*[(\[<] | ^[-=:]  # A call, a flag or an operator.
        | ^\D*((?i:password|passwd|token|(api|[-\ ])key)|Key|Secret)$  # The name of a secret.
        | ^[~.] | ^@.*[:/] | ^[^!\#&@]*[/\\][^!\#&@]*$  # A path or a host.
        | ^([^A-Z].*|\D*|.*/.*)\.[a-z][a-z\d]{1,4}$  # A file, a domain or an e-mail address.",
    )
});

pub(super) fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?x-u){pattern}")).expect("the tests compile each pattern")
}

/// A variable, a call, a path or a placeholder: it says where the secret is, and not what it is.
pub(super) fn is_stand_in(value: &str) -> bool {
    let is_one_letter = value.chars().all(|c| value.starts_with(c));
    is_one_letter
        || DESCRIPTIONS.has(value)
        || is_technical(value)
        || TEMPLATE.is_match(value.as_bytes())
        || !is_random(value) && NAME.is_match(value.as_bytes())
}

fn is_technical(value: &str) -> bool {
    let mut beginnings = (3..=9).filter_map(|length| value.get(..length));
    value.len() <= 20 && beginnings.any(|beginning| TECHNICAL.has(beginning))
}

/// Whether it says something about a secret, as "required" and "ask the owner" do.
pub(super) fn is_prose(value: &str) -> bool {
    let words: Vec<&str> = value.trim_end_matches('!').split([' ', '-']).collect();
    let is_common = |word: &&&str| {
        let mut endings = (2..=4).filter_map(|length| word.get(word.len().checked_sub(length)?..));
        let is_listed = PREDICATES.has(word) || GRAMMAR.has(word) || DESCRIPTIONS.has(word);
        is_listed || word.len() > 3 && endings.any(|ending| ENDINGS.has(ending))
    };
    let is_mostly_common = 2 * words.iter().filter(is_common).count() >= words.len();
    if !value.contains(' ') {
        return !is_odd(value) && (is_mostly_common || names_another_thing(value));
    }
    // The twelve words of a wallet's seed may be any at all.
    let is_seed = words.len().is_multiple_of(3) && words.len() >= 12 && !words.contains(&"the");
    let is_of_remark =
        |word: &&str| GRAMMAR.has(word) || names_another_thing(word) || is_technical(word);
    let opens_remark =
        words[0].ends_with("ed") || words[0].ends_with("ly") || is_stand_in(words[0]);
    !is_seed && (opens_remark || words.iter().any(is_of_remark))
}

pub(super) fn has_digit(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit())
}

/// A name has a digit or two in one place, if any.
pub(super) fn has_scattered_digits(value: &str) -> bool {
    let numbers = value.split(|c: char| !c.is_ascii_digit());
    numbers.filter(|number| !number.is_empty()).count() >= 2
}

pub(super) fn has_sign(value: &str) -> bool {
    value.contains(['!', '@', '#', '$', '%', '^', '&'])
}

pub(super) fn has_both_cases(value: &str) -> bool {
    value.contains(char::is_uppercase) && value.contains(char::is_lowercase)
}

/// A long name in kebab case or snake case has short pieces, and a token has not.
pub(super) fn pieces(value: &str) -> impl Iterator<Item = &str> {
    value.split(['-', '_', '.', '/', ':', ' '])
}

/// Whether letters of each case and digits take turns more often than they do in any name.
pub(super) fn is_random(value: &str) -> bool {
    let is_turn = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    let is_jumbled = |piece: &[u8]| {
        let turns = piece.windows(2).filter(is_turn).count();
        turns >= 3 && (turns + 1) * 7 >= piece.len() * 2
    };
    let mut pieces = value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    pieces.any(|piece| piece.len() >= 8 && is_jumbled(piece))
}

/// A commit hash, short or whole.
pub(super) fn is_commit(value: &str) -> bool {
    let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    matches!(value.len(), 7..=12 | 40) && value.bytes().all(is_hex)
}

/// Whether a machine could have issued it.
pub(super) fn is_token(value: &str) -> bool {
    let is_long_and_mixed = |piece: &str| {
        let digits = piece.bytes().filter(u8::is_ascii_digit).count();
        piece.len() >= 12 && digits >= 3 && digits < piece.len()
    };
    value.is_ascii()
        && !value.contains(' ')
        && (is_random(value) || is_grouped(value) || pieces(value).any(is_long_and_mixed))
}

/// A licence key, in groups of one length, or a UUID.
fn is_grouped(value: &str) -> bool {
    let lengths: Vec<usize> = value.split('-').map(str::len).collect();
    let is_even = lengths.len() >= 3 && lengths.iter().all(|&n| n >= 4 && n == lengths[0]);
    let is_mixed = |group: &&str| has_digit(group) && group.contains(char::is_alphabetic);
    lengths == [8, 4, 4, 4, 12] || is_even && value.split('-').filter(is_mixed).count() >= 2
}

/// Whether it is no word of any language, for it has digits or signs in it, and no quantity.
pub(super) fn is_odd(value: &str) -> bool {
    // Most values are plain words.
    if value.len() < 6
        || value.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
            && value.starts_with(char::is_alphabetic)
    {
        return false;
    }
    let inner = value.trim_end_matches(['!', '?']);
    (has_digit(value) || has_sign(inner) || inner.contains('*') || is_random(value))
        && value.contains(char::is_alphabetic)
        && !is_quantity(value)
}

/// As in `12-character`, `90days` and `v2.1.0`.
fn is_quantity(value: &str) -> bool {
    let number = value.strip_prefix('v').unwrap_or(value);
    let unit = number.trim_start_matches(|c: char| c.is_ascii_digit() || ".,-+:".contains(c));
    let is_joined = number[..number.len() - unit.len()].contains(['.', '-', '+']);
    let mut units = "char bit byte day hour min sec digit %".split(' ');
    let is_unit = units.any(|name| unit.starts_with(name));
    unit.len() < number.len()
        && (is_joined || is_unit)
        && !is_token(value)
        && !has_sign(unit.trim_start_matches('%'))
}
