//! What a value looks like: chosen by a machine, chosen by a person, or no secret at all.

/// Words that stand where a secret would, in a template or after it was taken out.
const PLACEHOLDERS: &[&str] = &[
    "your",
    "example",
    "placeholder",
    "redacted",
    "changeme",
    "change-me",
    "change_me",
    "dummy",
    "replace",
    "insert",
    "fake",
    "sample",
    "-here",
    "_here",
];

/// What is said of a secret, or of its type, in the place of its value.
const DESCRIPTIONS: &[&str] = &[
    "true",
    "false",
    "null",
    "none",
    "nil",
    "undefined",
    "empty",
    "blank",
    "unset",
    "unknown",
    "string",
    "text",
    "varchar",
    "boolean",
    "number",
    "bytes",
    "object",
    "optional",
    "mandatory",
    "default",
    "random",
    "same",
    "above",
    "below",
    "value",
    "test",
    "todo",
    "secure",
    "hidden",
    "wrong",
    "invalid",
    "incorrect",
    "correct",
    "valid",
    "weak",
    "strong",
    "prompt",
    "manual",
    "password",
    "passwd",
    "pass",
    "passphrase",
    "secret",
    "token",
    "mypassword",
    "mysecret",
    "username",
    "user",
    "email",
    "include",
    "omit",
    "vault",
    "keychain",
    "keyring",
    "bitwarden",
    "keepass",
    "lastpass",
    "bcrypt",
    "scrypt",
    "plaintext",
    "environment",
    "postgres",
    "!secret",
    "!vault",
];

/// Names with digits in them, which are often written beside the word "password" or "key".
const TECHNICAL_NAMES: &[&str] = &[
    "1password",
    "argon2",
    "pbkdf2",
    "sha1",
    "sha2",
    "sha3",
    "sha5",
    "sha-",
    "md5",
    "base64",
    "base32",
    "base58",
    "oauth",
    "auth0",
    "aes-",
    "aes1",
    "aes2",
    "rsa-",
    "rsa2",
    "rsa4",
    "utf-",
    "utf8",
    "ed25519",
    "secp256",
    "x25519",
    "hs256",
    "rs256",
    "es256",
    "pkcs",
    "fido2",
    "wpa2",
    "wpa3",
    "scram-",
    "hmac-",
    "ssh-",
    "erc-",
    "erc20",
    "bip39",
    "bip-",
    "uuid",
    "int32",
    "int64",
];

pub(super) fn has_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
}

pub(super) fn has_both_cases(value: &str) -> bool {
    value.contains(char::is_uppercase) && value.contains(char::is_lowercase)
}

fn pieces(value: &str) -> impl Iterator<Item = &str> {
    value.split(['-', '_', '.', '/', ':', ' '])
}

/// A long name in kebab case or snake case has short pieces, and a token has not.
pub(super) fn longest_piece(value: &str) -> usize {
    pieces(value).map(str::len).max().unwrap_or(0)
}

/// Whether letters of each case and digits take turns more often than they do in any name.
pub(super) fn is_random(value: &str) -> bool {
    let is_jumbled = |piece: &str| {
        let is_turn = |pair: &&[u8]| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        };
        let turns = piece.as_bytes().windows(2).filter(is_turn).count();
        let is_word = piece.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_word && piece.len() >= 8 && turns >= 3 && (turns + 1) * 7 >= piece.len() * 2
    };
    value.split(|c: char| !c.is_alphanumeric()).any(is_jumbled)
}

/// The number of words in `correct-horse-battery` or `CorrectHorseBattery`, and 0 in anything else.
pub(super) fn joined_words(value: &str) -> usize {
    if value.chars().all(|c| c.is_ascii_lowercase() || c == '-') {
        value.split('-').count()
    } else if has_both_cases(value) && value.chars().all(|c| c.is_ascii_alphabetic()) {
        value.matches(char::is_uppercase).count()
    } else {
        0
    }
}

/// A UUID, or a licence key in groups of one length.
fn is_grouped(value: &str) -> bool {
    let lengths: Vec<usize> = value.split('-').map(str::len).collect();
    let is_even = lengths.len() >= 3 && lengths.iter().all(|&n| n >= 4 && n == lengths[0]);
    let is_mixed = |group: &&str| has_digit(group) && group.contains(char::is_alphabetic);
    lengths == [8, 4, 4, 4, 12] || is_even && value.split('-').filter(is_mixed).count() >= 2
}

/// A commit hash, short or whole.
pub(super) fn is_commit(value: &str) -> bool {
    matches!(value.len(), 7..=12 | 40)
        && value
            .bytes()
            .all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

/// Whether a machine could have issued it.
pub(super) fn is_token(value: &str) -> bool {
    let is_long_and_mixed = |piece: &str| {
        let digits = piece.bytes().filter(u8::is_ascii_digit).count();
        piece.len() >= 12 && digits >= 3 && digits < piece.len()
    };
    let is_wallet_address = value.len() == 42 && value.starts_with("0x");
    value.is_ascii()
        && !value.contains(' ')
        && !is_wallet_address
        && (is_random(value) || is_grouped(value) || pieces(value).any(is_long_and_mixed))
}

/// Whether it is a password by its looks: no word of any language has digits or such signs in it.
pub(super) fn is_password(value: &str) -> bool {
    let has_sign = value
        .trim_end_matches(['!', '?'])
        .contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    value.chars().count() >= 6
        && value.contains(char::is_alphabetic)
        && (has_digit(value) || has_sign || is_random(value))
        && !is_quantity(value)
}

/// As in `12-character`, `90days` and `v2.1.0`.
fn is_quantity(value: &str) -> bool {
    let number = value.strip_prefix('v').unwrap_or(value);
    let unit = number.trim_start_matches(|c: char| c.is_ascii_digit() || ".,-+:".contains(c));
    let is_joined = number[..number.len() - unit.len()].contains(['.', '-', '+']);
    let is_unit = [
        "char", "bit", "byte", "day", "hour", "min", "sec", "digit", "%",
    ]
    .iter()
    .any(|name| unit.starts_with(name));
    unit.len() < number.len() && (is_joined || is_unit) && !is_token(value)
}

/// A variable, a call, a path or a placeholder: it says where the secret is, and not what it is.
pub(super) fn is_stand_in(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_blanked = ["xxxx", "***", "...", "…", "•••"]
        .iter()
        .any(|blank| lower.contains(blank));
    if is_blanked
        || value.contains("REDACTED")
        || is_template(value)
        || value.contains("://")
        || value.ends_with("EXAMPLE")
    {
        return true;
    }
    if is_technical(value) {
        return true;
    }
    if is_random(value) && !is_rooted_path(value) {
        return false;
    }
    !value.contains(char::is_alphanumeric)
        || lower.chars().all(|c| lower.starts_with(c))
        || DESCRIPTIONS.contains(&&*lower)
        || PLACEHOLDERS.iter().any(|word| lower.contains(word))
        || is_code(value)
        || is_location(value)
}

pub(super) fn is_technical(value: &str) -> bool {
    let begins_with = |name: &&str| {
        value
            .get(..name.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(name))
    };
    value.len() <= 20 && TECHNICAL_NAMES.iter().any(begins_with)
}

/// A name has a digit or two in one place, if any.
pub(super) fn has_scattered_digits(value: &str) -> bool {
    let numbers = value.split(|c: char| !c.is_ascii_digit());
    numbers.filter(|number| !number.is_empty()).count() >= 2
}

fn is_template(value: &str) -> bool {
    let is_between = |open, close| value.starts_with(open) && value.ends_with(close);
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        let is_name = name
            .chars()
            .all(|c| c.is_alphanumeric() || "_:".contains(c));
        is_name && !(has_digit(name) && has_both_cases(name))
    });
    is_variable
        || ["${", "$(", "{{", "#{", "%("]
            .iter()
            .any(|open| value.contains(open))
        || value.starts_with(['<', '‹'])
        || is_between('{', '}') && (!has_digit(value) || value.contains('='))
        || is_between('[', ']')
        || is_between('%', '%')
}

fn is_code(value: &str) -> bool {
    let is_name = |name: &str| {
        name.chars()
            .all(|c| c.is_alphanumeric() || "_.:?!".contains(c))
    };
    let is_plain_name = is_name(value) && !value.contains('!');
    let is_constant = value.contains('_') && is_plain_name && !value.contains(char::is_lowercase);
    let is_member = value.contains(['_', '.', ':']) && is_plain_name && !has_digit(value);
    let is_call = value.split_once(['(', '[', '<']).is_some_and(|(name, _)| {
        is_name(name) && !has_digit(name.trim_end_matches(char::is_numeric))
    });
    let lower = value.to_lowercase();
    let names_a_secret = !has_digit(value)
        && ["password", "passwd", "token", "key"]
            .iter()
            .any(|name| lower.ends_with(name));
    is_constant || is_member || is_call || names_a_secret || value.starts_with(['-', '=', ':'])
}

/// Base64 may begin with a slash too, but not with a folder's name.
fn is_rooted_path(value: &str) -> bool {
    let path = value.trim_start_matches(['~', '.']).strip_prefix('/');
    path.and_then(|path| path.split_once('/'))
        .is_some_and(|(folder, _)| {
            folder.len() >= 3 && folder.chars().skip(1).all(|c| c.is_ascii_lowercase())
        })
}

/// A path, a file's name, a host or an e-mail address.
fn is_location(value: &str) -> bool {
    let has_extension = value.rsplit_once('.').is_some_and(|(_, extension)| {
        (2..=5).contains(&extension.len())
            && extension.starts_with(|c: char| c.is_ascii_lowercase())
            && !extension.contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_punctuation())
    });
    let is_path =
        value.contains(['/', '\\']) && !is_token(value) && !value.contains(['!', '#', '&', '@']);
    let is_file = has_extension
        && !(has_digit(value) && value.starts_with(char::is_uppercase) && !value.contains('/'));
    let is_host = value.starts_with('@') && value.contains([':', '/']);
    is_file || is_host || is_path || is_rooted_path(value) || value.starts_with(['~', '.'])
}
