//! Claude Code's folder names. A slug cannot be decoded, only compared with an encoded path.

use unicode_normalization::UnicodeNormalization;

/// Past this length Claude Code cuts a slug and appends a hash.
const COMPARED_CHARS: usize = 200;

pub fn slug(path: &str) -> String {
    let encode = |c: char| {
        std::iter::repeat_n(
            if c.is_ascii_alphanumeric() { c } else { '-' },
            c.len_utf16(),
        )
    };
    if path.is_ascii() {
        path.chars().flat_map(encode).collect()
    } else {
        path.nfc().flat_map(encode).collect()
    }
}

/// What a path and the folder named after it have in common.
pub(super) fn key(path_or_slug: &str) -> String {
    let mut key = with_one_drive_spelling(&slug(path_or_slug));
    key.truncate(COMPARED_CHARS);
    key
}

/// Windows gives the drive letter in either case, so one repository can have two folders.
pub(super) fn with_one_drive_spelling(slug: &str) -> String {
    match slug.as_bytes() {
        [drive @ b'a'..=b'z', b'-', b'-', ..] => {
            format!("{}{}", drive.to_ascii_uppercase() as char, &slug[1..])
        }
        _ => slug.to_owned(),
    }
}

/// A name for a project whose path is unknown: the slug without the home folder.
pub(super) fn readable(slug: &str) -> &str {
    let path = if slug.get(1..3) == Some("--") {
        &slug[2..]
    } else {
        slug
    };
    let below_users = ["-home-", "-Users-"]
        .iter()
        .find_map(|users| path.strip_prefix(users));
    let name = below_users.map_or(path, |rest| {
        rest.split_once('-')
            .map_or(rest, |(_, below_home)| below_home)
    });
    Some(name.trim_matches('-'))
        .filter(|name| !name.is_empty())
        .unwrap_or(slug)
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
            ("/w/cafe\u{301}", "-w-caf-"),
        ] {
            assert_eq!(slug(path), expected);
        }
        let long = "/a".repeat(120);
        assert_eq!(key(&long), key(&format!("{}-1x2y3z", &slug(&long)[..200])));
    }

    #[test]
    fn an_unresolved_slug_loses_its_home_folder() {
        let names = [
            "-home-dev-my-app",
            "C--Users-dev-app",
            "-srv-app",
            "notes",
            "-",
        ]
        .map(readable);
        assert_eq!(names, ["my-app", "app", "srv-app", "notes", "-"]);
    }
}
