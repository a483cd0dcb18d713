//! Finds credentials in text, so that `audit` can report them and every excerpt can hide them.

use std::borrow::Cow;
use std::ops::Range;

/// Prefixes that issuers give their tokens, and the least length of what follows.
const TOKEN_PREFIXES: [(&str, usize); 27] = [
    ("ghp_", 16),
    ("gho_", 16),
    ("ghu_", 16),
    ("ghs_", 16),
    ("ghr_", 16),
    ("github_pat_", 16),
    ("glpat-", 16),
    ("sk-", 20),
    ("sk_live_", 12),
    ("sk_test_", 12),
    ("rk_live_", 12),
    ("whsec_", 16),
    ("xoxb-", 12),
    ("xoxp-", 12),
    ("xoxa-", 12),
    ("xapp-", 12),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
    ("ya29.", 20),
    ("npm_", 30),
    ("pypi-", 40),
    ("hf_", 30),
    ("dop_v1_", 30),
    ("SG.", 40),
    ("tskey-", 20),
    ("eyJ", 40),
];
const PASSWORD_NAMES: [&str; 4] = ["password", "passwd", "passphrase", "passwort"];
const NOT_VALUES: [&str; 11] = [
    "true",
    "false",
    "null",
    "none",
    "required",
    "optional",
    "string",
    "1password",
    "argon2",
    "pbkdf2",
    "sha256",
];
const MAX_VALUE_BYTES: usize = 4096;
const KEY_NAMES: [&str; 10] = [
    "secret",
    "token",
    "apikey",
    "api_key",
    "api-key",
    "api key",
    "access_key",
    "secret_key",
    "private_key",
    "accesskey",
];
const PLACEHOLDERS: [&str; 14] = [
    "password",
    "passwd",
    "secret",
    "token",
    "changeme",
    "example",
    "placeholder",
    "redacted",
    "your",
    "xxx",
    "dummy",
    "...",
    "…",
    "***",
];

#[derive(Debug, PartialEq, Eq)]
pub struct Secret {
    pub span: Range<usize>,
    pub kind: &'static str,
}

/// In order, and not overlapping.
pub fn find_secrets(text: &str) -> Vec<Secret> {
    let bytes = text.as_bytes();
    let mut found: Vec<Secret> = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        let secret = match bytes[at] {
            b':' if text[at..].starts_with("://") => url_password(text, at + 3),
            b':' | b'=' => assigned_value(text, at, at),
            b' ' if at > 0 && bytes[at - 1] == b'd' && text[..at].ends_with("--password") => {
                assigned_value(text, at, at)
            }
            b' ' if text[at..].starts_with(" is `") => assigned_value(text, at, at + 3),
            b'-' if bytes.get(at + 5) == Some(&b'B') => private_key(text, at),
            b'g' | b's' | b'r' | b'w' | b'x' | b'A' | b'y' | b'n' | b'p' | b'h' | b'd' | b'S'
            | b't' | b'e' | b'B'
                if at == 0 || !is_token_byte(bytes[at - 1]) =>
            {
                issued_token(text, at)
            }
            _ => None,
        };
        at = secret.as_ref().map_or(at + 1, |secret| secret.span.end);
        found.extend(secret);
    }
    found
}

/// Stars over each secret. Every offset and line number stays as it was.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    for Secret { span, .. } in find_secrets(text) {
        let stars: String = text[span.clone()]
            .bytes()
            .map(|b| if b == b'\n' { '\n' } else { '*' })
            .collect();
        masked.to_mut().replace_range(span, &stars);
    }
    masked
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn issued_token(text: &str, at: usize) -> Option<Secret> {
    let rest = &text[at..];
    let scheme = ["Bearer ", "Basic ", "hooks.slack.com/services/"]
        .into_iter()
        .find(|scheme| rest.starts_with(scheme));
    let bearer = scheme.is_some();
    let start = at + scheme.map_or(0, str::len);
    let length = text[start..]
        .bytes()
        .take(4096)
        .take_while(|&b| is_token_byte(b) || b == b'.' || bearer && b"/+=".contains(&b))
        .count();
    if length < 16 {
        return None;
    }
    let token = text[start..start + length].trim_end_matches('.');
    let (prefix, least) = TOKEN_PREFIXES
        .into_iter()
        .find(|(prefix, _)| token.starts_with(prefix))
        .or(bearer.then_some(("", 16)))?;
    let value = &token[prefix.len()..];
    // A long name in kebab case or snake case has short pieces, and a token has not.
    let unbroken = value
        .split(['-', '_', '.'])
        .map(str::len)
        .max()
        .unwrap_or(0)
        >= 12;
    let varied = value.bytes().any(|b| b != value.as_bytes()[0])
        && !value.contains("xxxx")
        && !value.contains("XXXX")
        && !value.ends_with("EXAMPLE");
    let random =
        !prefix.is_empty() && prefix != "sk-" || value.contains(|c: char| c.is_ascii_digit());
    (value.len() >= least && unbroken && varied && random).then(|| Secret {
        span: start + prefix.len()..start + token.len(),
        kind: "an access token",
    })
}

fn url_password(text: &str, start: usize) -> Option<Secret> {
    let length = text[start..]
        .bytes()
        .take(512)
        .take_while(|b| b.is_ascii_graphic() && *b != b'/')
        .count();
    let (credentials, _) = text[start..start + length].rsplit_once('@')?;
    let (user, password) = credentials.split_once(':')?;
    let start = start + user.len() + 1;
    (password.len() >= 5 && password != user && !stands_for_a_value(password)).then(|| Secret {
        span: start..start + password.len(),
        kind: "a password in a URL",
    })
}

fn private_key(text: &str, at: usize) -> Option<Secret> {
    let header = text[at..].strip_prefix("-----BEGIN ")?;
    let label = memchr::memmem::find(&header.as_bytes()[..header.len().min(48)], b"-----")?;
    let body = &header[label + 5..];
    // An encrypted key has headers first.
    let body = body
        .get(..200)
        .filter(|start| start.starts_with("\nProc-Type"))
        .and_then(|start| start.find("\n\n"))
        .map_or(body, |at| &body[at..]);
    let length = body
        .find(|c: char| !(c.is_ascii_alphanumeric() || "+/=\\\n ".contains(c)))
        .unwrap_or(body.len());
    let start = text.len() - body.len();
    (header[..label].contains("PRIVATE KEY")
        && body[..length].split_whitespace().next()?.len() >= 16)
        .then(|| Secret {
            span: start..start + length,
            kind: "a private key",
        })
}

/// The value in `password=…`, `api_key: …`, `--password …` or "password is `…`". It starts after `sign`.
fn assigned_value(text: &str, name_end: usize, sign: usize) -> Option<Secret> {
    const WRAPPING: [char; 5] = [' ', '"', '\'', '`', '*'];
    let before = text[text.floor_char_boundary(name_end.saturating_sub(40))..name_end]
        .trim_end_matches(WRAPPING);
    let before = before
        .strip_suffix(')')
        .and_then(|rest| rest.rsplit_once(" ("))
        .map_or(before, |(name, _)| name);
    let is_password = kind_of_name(before)?;
    let rest = text[sign + 1..].trim_start_matches(WRAPPING);
    let start = text.len() - rest.len();
    let rest = &rest[..rest.floor_char_boundary(MAX_VALUE_BYTES)];
    let quote = text[sign + 1..start]
        .chars()
        .next_back()
        .filter(|c| "\"'".contains(*c));
    let quoted = quote
        .and_then(|quote| rest.lines().next()?.split_once(quote))
        .map(|(value, _)| value);
    let bare = rest
        .split(|c: char| !c.is_ascii_graphic() || "\"'`".contains(c))
        .next()?;
    let value = quoted.unwrap_or(bare.trim_end_matches(['.', ')', '*', ',', ';']));
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let plausible = if is_password {
        // After a colon and a space it may be prose, as in "password: required".
        let is_tight = text.as_bytes()[sign] == b'=' && start == sign + 1 || quoted.is_some();
        value.len() >= 6
            && (is_tight || has_digit || value.contains(['!', '@', '#', '%', '^', '&']))
    } else {
        let longest_piece = value
            .split(['-', '_', '.', ' '])
            .map(str::len)
            .max()
            .unwrap_or(0);
        value.len() >= 12
            && has_digit
            && value.contains(|c: char| c.is_ascii_alphabetic())
            && (longest_piece >= 12 || looks_random(value))
    };
    let kind = if is_password {
        "a password"
    } else {
        "an access token"
    };
    (plausible && !stands_for_a_value(value)).then(|| Secret {
        span: start..start + value.len(),
        kind,
    })
}

/// Whether `text` ends with the name of a password, or else of a key. `None` if with neither.
fn kind_of_name(text: &str) -> Option<bool> {
    let ends_with = |name: &&str| {
        text.as_bytes()
            .get(text.len().wrapping_sub(name.len())..)
            .is_some_and(|end| end.eq_ignore_ascii_case(name.as_bytes()))
    };
    // In a variable such as `DB_PASSWORD_PROD`, the telling word may be anywhere.
    let variable = text
        .rsplit(|c: char| !c.is_ascii_uppercase() && !c.is_ascii_digit() && c != '_')
        .next()
        .filter(|name| name.contains('_'));
    let has_part = |parts: &[&str]| {
        variable.is_some_and(|name| name.split('_').any(|part| parts.contains(&part)))
    };
    match () {
        () if PASSWORD_NAMES.iter().any(ends_with) => Some(true),
        () if has_part(&["FILE", "PATH", "NAME", "ID", "PUBLIC", "LENGTH", "URL"]) => None,
        () if has_part(&["PASSWORD", "PASS"]) => Some(true),
        () => (KEY_NAMES.iter().any(ends_with) || has_part(&["SECRET", "KEY", "TOKEN"]))
            .then_some(false),
    }
}

/// Letters and digits take turns more often than they do in any name.
fn looks_random(value: &str) -> bool {
    value
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic())
        .count()
        >= 2
}

/// A variable, a call, a path or a placeholder: it says where the secret is, not what it is.
fn stands_for_a_value(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_made_of = |others: &[u8], test: fn(&u8) -> bool| {
        value
            .bytes()
            .all(|byte| test(&byte) || others.contains(&byte))
    };
    let is_constant = value.contains('_') && is_made_of(b"_$0123456789", u8::is_ascii_uppercase);
    let is_name = is_made_of(b"_.", u8::is_ascii_alphabetic)
        && (value.contains(['_', '.']) || lower.ends_with("password"));
    let is_code = value.starts_with(['$', '<', '{', '[', '%', '/', '~', '.', '=', ':', '-'])
        || value.contains(['(', '<', '{', '[']);
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    is_constant
        || is_name
        || value.contains("://")
        || is_code && !looks_random(value)
        || NOT_VALUES
            .iter()
            .any(|word| lower.starts_with(word) && lower.len() <= word.len() + 2)
        || PLACEHOLDERS.iter().any(|word| {
            if has_digit {
                word.len() == 3 && lower.contains(word)
            } else {
                lower.starts_with(word)
            }
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_values_and_keeps_offsets() {
        let token = ["ghp", "_a1B2c3D4e5F6g7H8i9J0k1L2"].concat();
        for (text, value) in [
            (format!("use {token} for CI"), &token[4..]),
            ("password=hunter2x and more".into(), "hunter2x"),
            ("**Password:** `Tr0ub4dor&3`".into(), "Tr0ub4dor&3"),
            ("DB_PASSWORD=\"correcthorse\"".into(), "correcthorse"),
            (
                "password=\"correct horse 9\" here".into(),
                "correct horse 9",
            ),
            ("password=Vq7m(Zp2x,Lw9".into(), "Vq7m(Zp2x,Lw9"),
            ("DB_PASSWORD_PROD=hunter2x".into(), "hunter2x"),
            (
                "STRIPE_KEY=/9f8e7d6c5b4a39281706".into(),
                "/9f8e7d6c5b4a39281706",
            ),
            ("mysql --password hunter2x".into(), "hunter2x"),
            ("the password is `hunter2x`".into(), "hunter2x"),
            ("Password (staging): hunter2x".into(), "hunter2x"),
            (
                "Authorization: Basic ZGV2Omh1bnRlcjJ4OQ==".into(),
                "ZGV2Omh1bnRlcjJ4OQ==",
            ),
            ("postgres://app:s3cr3tpw@db/main".into(), "s3cr3tpw"),
            (
                "api_key: 9f8e7d6c5b4a39281706".into(),
                "9f8e7d6c5b4a39281706",
            ),
            (
                "Authorization: Bearer 9f8e7d6c5b4a39281706".into(),
                "9f8e7d6c5b4a39281706",
            ),
            (
                "-----BEGIN RSA PRIVATE KEY-----MIIEowIBAAKCAQEA7b-----END".into(),
                "MIIEowIBAAKCAQEA7b",
            ),
        ] {
            assert_eq!(
                mask_secrets(&text),
                text.replace(value, &"*".repeat(value.len()))
            );
        }
    }

    #[test]
    fn names_and_placeholders_are_not_secrets() {
        for text in [
            "set GITHUB_TOKEN and DB_PASSWORD",
            "password=$DB_PASSWORD",
            "password=<yours>",
            "password: required",
            "token = os.environ['TOKEN2']",
            "password=DB_PASSWORD",
            "postgres://user:password@host",
            "sk-learn-compatible-estimator-api",
            "ghp_xxxxxxxxxxxxxxxxxxxxxxxx",
            "max_token=4096",
            "api_key: OPENAI_API_KEY_2",
            "password=userPassword",
            "first_pass=completed",
            "Password: 1Password vault",
            "password: argon2id hashed",
            "Secret: prod-db-credentials-v2",
            "token: color-primary-500",
            "DB_PASSWORD_FILE=secrets2.txt",
            "密码：无",
        ] {
            assert_eq!(find_secrets(text), [], "{text}");
        }
    }
}
