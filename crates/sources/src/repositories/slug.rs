//! Claude Code's folder names. A slug cannot be decoded, only compared with an encoded path.

use std::path::Path;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::platform::COMPOSES_NAMES;

/// Past this length Claude Code cuts a slug and appends a hash of the path.
pub(crate) const MAX_CHARS: usize = 200;

/// The name that Claude Code on this platform gives to the folder of `path`.
pub fn slug(path: &str) -> String {
    if COMPOSES_NAMES {
        exact_slug(&path.nfc().collect::<String>())
    } else {
        exact_slug(path)
    }
}

fn exact_slug(path: &str) -> String {
    let mut slug = encode(path);
    if slug.len() > MAX_CHARS {
        slug.truncate(MAX_CHARS);
        slug.push('-');
        slug.push_str(&base_36(java_hash_code(path).unsigned_abs()));
    }
    slug
}

/// Turns each UTF-16 unit that is no ASCII letter or digit into a dash.
pub(crate) fn encode(text: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_alphanumeric() {
            encoded.push(c);
        } else {
            encoded.extend(std::iter::repeat_n('-', c.len_utf16()));
        }
    }
    encoded
}

fn java_hash_code(text: &str) -> i32 {
    text.encode_utf16().fold(0, |hash: i32, unit| {
        hash.wrapping_mul(31).wrapping_add(unit.into())
    })
}

fn base_36(number: u32) -> String {
    let digit = char::from_digit(number % 36, 36).expect("a remainder of 36 is a digit");
    match number / 36 {
        0 => digit.into(),
        rest => format!("{}{digit}", base_36(rest)),
    }
}

/// Every slug that `path` may have. Linux encodes a name as it is, and macOS may compose it first.
pub(crate) fn slugs_of(path: &str) -> Vec<String> {
    let mut slugs = vec![with_one_drive_spelling(&exact_slug(path))];
    if !is_nfc(path) {
        slugs.extend(slugs_of(&path.nfc().collect::<String>()));
    }
    slugs
}

pub(crate) fn is_slug_of(slug: &str, path: &str) -> bool {
    slugs_of(path).iter().any(|own| own == slug)
}

/// A slug without its hash. Paths are filed under it, so two long ones may share a key.
pub(crate) fn key(slug: &str) -> String {
    let mut key = with_one_drive_spelling(&encode(slug));
    key.truncate(MAX_CHARS);
    key
}

pub(crate) fn is_cut(slug: &str) -> bool {
    slug.len() > MAX_CHARS
}

/// Windows gives the drive letter in either case, so one repository can have two folders.
pub(crate) fn with_one_drive_spelling(slug: &str) -> String {
    match slug.as_bytes() {
        [drive @ b'a'..=b'z', b'-', b'-', ..] => {
            format!("{}{}", drive.to_ascii_uppercase() as char, &slug[1..])
        }
        _ => slug.to_owned(),
    }
}

/// A slug without its home folder, whichever machine it is from.
pub(crate) fn below_home<'a>(slug: &'a str, home: &Path) -> &'a str {
    below_folder(slug, home).unwrap_or_else(|| below_any_home(slug))
}

/// The rest of a slug that may be that of `folder`, or of something in it.
pub(crate) fn below_folder<'a>(own: &'a str, folder: &Path) -> Option<&'a str> {
    let rest = own.strip_prefix(&with_one_drive_spelling(&slug(&folder.to_string_lossy())))?;
    (rest.is_empty() || rest.starts_with('-')).then_some(rest)
}

/// What follows the drive and the usual home folder, with its first dash. Empty for a home folder.
pub(crate) fn below_any_home(slug: &str) -> &str {
    let path = without_drive(slug);
    let below_users = ["-home-", "-Users-"]
        .iter()
        .find_map(|users| path.strip_prefix(users));
    match below_users {
        Some(rest) => rest.find('-').map_or("", |dash| &rest[dash..]),
        None => path,
    }
}

fn without_drive(slug: &str) -> &str {
    if slug.get(1..3) == Some("--") {
        &slug[2..]
    } else {
        slug
    }
}

/// A name for a project whose path is unknown: the slug without the home folder.
pub(crate) fn readable(slug: &str) -> &str {
    let name = match below_any_home(slug) {
        "" => slug.rsplit('-').next().unwrap_or(slug),
        below => below.trim_matches('-'),
    };
    if name.is_empty() { slug } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodes_as_claude_code_does() {
        for (path, expected) in [
            ("/srv/my_app.v2", "-srv-my-app-v2"),
            ("/srv/.config/x", "-srv--config-x"),
            (r"C:\Code\My App", "C--Code-My-App"),
            ("/w/新聞", "-w---"),
            ("/w/🦀", "-w---"),
        ] {
            assert_eq!(slug(path), expected);
        }
        assert_eq!(slugs_of("/w/cafe\u{301}"), ["-w-cafe-", "-w-caf-"]);
    }

    #[test]
    fn a_long_slug_ends_in_the_hash_of_its_path() {
        assert_eq!(java_hash_code("hello"), 99_162_322);
        assert_eq!(java_hash_code("polygenelubricants"), i32::MIN);
        assert_eq!(base_36(i32::MIN.unsigned_abs()), "zik0zk");
        let [one, two] = ["x", "y"].map(|end| slug(&format!("{}{end}", "/a".repeat(120))));
        assert_ne!(one, two);
        assert_eq!(key(&one), key(&two));
    }

    #[test]
    fn an_unresolved_slug_loses_its_home_folder() {
        for (slug, name) in [
            ("-home-dev-my-app", "my-app"),
            ("C--Users-dev-app", "app"),
            ("-home-dev", "dev"),
            ("-srv-app", "srv-app"),
            ("notes", "notes"),
            ("-", "-"),
        ] {
            assert_eq!(readable(slug), name);
        }
    }
}
