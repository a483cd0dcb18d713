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
const PASSWORD_NAMES: [&str; 5] = ["password", "passwd", "passphrase", "passwort", "_pass"];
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
            b':' | b'=' => assigned_value(text, at),
            b'-' if bytes.get(at + 5) == Some(&b'B') => private_key(text, at),
            b'g' | b's' | b'r' | b'w' | b'x' | b'A' | b'y' | b'n' | b'p' | b'h' | b'd' | b'S' | b't' | b'e' | b'B'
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
        let stars: String = text[span.clone()].bytes().map(|b| if b == b'\n' { '\n' } else { '*' }).collect();
        masked.to_mut().replace_range(span, &stars);
    }
    masked
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn issued_token(text: &str, at: usize) -> Option<Secret> {
    let rest = &text[at..];
    let bearer = rest.starts_with("Bearer ");
    let start = if bearer { at + "Bearer ".len() } else { at };
    let length = text[start..].bytes().take(4096).take_while(|&b| is_token_byte(b) || b == b'.').count();
    if length < 16 {
        return None;
    }
    let token = text[start..start + length].trim_end_matches('.');
    let (prefix, least) =
        TOKEN_PREFIXES.into_iter().find(|(prefix, _)| token.starts_with(prefix)).or(bearer.then_some(("", 16)))?;
    let value = &token[prefix.len()..];
    // A long name in kebab case or snake case has short pieces, and a token has not.
    let unbroken = value.split(['-', '_', '.']).map(str::len).max().unwrap_or(0) >= 12;
    let varied = value.bytes().any(|b| b != value.as_bytes()[0]) && !value.contains("xxxx") && !value.contains("XXXX");
    let random = !prefix.is_empty() && prefix != "sk-" || value.contains(|c: char| c.is_ascii_digit());
    (value.len() >= least && unbroken && varied && random)
        .then(|| Secret { span: start + prefix.len()..start + token.len(), kind: "an access token" })
}

fn url_password(text: &str, start: usize) -> Option<Secret> {
    let length = text[start..].bytes().take(512).take_while(|b| b.is_ascii_graphic() && *b != b'/').count();
    let (credentials, _) = text[start..start + length].rsplit_once('@')?;
    let (user, password) = credentials.split_once(':')?;
    let start = start + user.len() + 1;
    (password.len() >= 5 && password != user && !stands_for_a_value(password))
        .then(|| Secret { span: start..start + password.len(), kind: "a password in a URL" })
}

fn private_key(text: &str, at: usize) -> Option<Secret> {
    let header = text[at..].strip_prefix("-----BEGIN ")?;
    let label = memchr::memmem::find(&header.as_bytes()[..header.len().min(48)], b"-----")?;
    let body = &header[label + 5..];
    let length = body.find(|c: char| !(c.is_ascii_alphanumeric() || "+/=\\\n ".contains(c))).unwrap_or(body.len());
    let start = text.len() - body.len();
    (header[..label].contains("PRIVATE KEY") && body[..length].split_whitespace().next()?.len() >= 16)
        .then(|| Secret { span: start..start + length, kind: "a private key" })
}

/// The value in `password=…` or `api_key: …`, where `sign` is the offset of the `=` or `:`.
fn assigned_value(text: &str, sign: usize) -> Option<Secret> {
    const WRAPPING: [char; 5] = [' ', '"', '\'', '`', '*'];
    let before = text[text.floor_char_boundary(sign.saturating_sub(24))..sign].trim_end_matches(WRAPPING).as_bytes();
    let named = |name: &&str| {
        before.len() >= name.len() && before[before.len() - name.len()..].eq_ignore_ascii_case(name.as_bytes())
    };
    let is_password = PASSWORD_NAMES.iter().any(named);
    if !is_password && !KEY_NAMES.iter().any(named) {
        return None;
    }
    let rest = text[sign + 1..].trim_start_matches(WRAPPING);
    let start = text.len() - rest.len();
    let length = rest.bytes().take(4096).take_while(|b| b.is_ascii_graphic() && !b"\"'`,;".contains(b)).count();
    let value = rest[..length].trim_end_matches(['.', ')', '*']);
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let plausible = if is_password {
        // After a colon and a space it may be prose, as in "password: required".
        let tight = text.as_bytes()[sign] == b'=' && start == sign + 1 || text[..start].ends_with(['"', '\'']);
        value.len() >= 6 && (tight || has(u8::is_ascii_digit) || value.contains(['!', '@', '#', '%', '^', '&']))
    } else {
        value.len() >= 12 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
    };
    let kind = if is_password { "a password" } else { "an access token" };
    (plausible && !stands_for_a_value(value)).then(|| Secret { span: start..start + value.len(), kind })
}

/// A variable, a call, a path or a placeholder: it says where the secret is, not what it is.
fn stands_for_a_value(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_name = value.contains(['_', '.']) && value.bytes().all(|b| b.is_ascii_alphabetic() || b"_.".contains(&b));
    value.starts_with(['$', '<', '{', '[', '%', '/', '~', '.', '=', ':', '-'])
        || value.contains(['(', '<', '{', '['])
        || value.contains("://")
        || is_name
        || ["true", "false", "null", "none", "required", "optional", "string"].contains(&lower.as_str())
        || PLACEHOLDERS
            .iter()
            .any(|word| if has_digit { word.len() == 3 && lower.contains(word) } else { lower.starts_with(word) })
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
            ("postgres://app:s3cr3tpw@db/main".into(), "s3cr3tpw"),
            ("api_key: 9f8e7d6c5b4a39281706".into(), "9f8e7d6c5b4a39281706"),
            ("Authorization: Bearer 9f8e7d6c5b4a39281706".into(), "9f8e7d6c5b4a39281706"),
            ("-----BEGIN RSA PRIVATE KEY-----MIIEowIBAAKCAQEA7b-----END".into(), "MIIEowIBAAKCAQEA7b"),
        ] {
            assert_eq!(mask_secrets(&text), text.replace(value, &"*".repeat(value.len())));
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
            "密码：无",
        ] {
            assert_eq!(find_secrets(text), [], "{text}");
        }
    }
}
