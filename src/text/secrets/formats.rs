//! Secrets that are known by their own format, and need no label.

use std::ops::Range;

use super::shape::{self, has_digit, is_stand_in, longest_piece};
use super::value::{Value, line_from, line_to, run, starts_word};

/// The least length of a line of a key. Words are shorter.
const KEY_LINE: usize = 16;
/// A PGP key with several subkeys fits in this.
const MAX_KEY_BYTES: usize = 64 << 10;

fn is_token_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

/// Base64, and the backslash of a line end that was escaped for JSON.
pub(super) fn is_armoured(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/=\\".contains(c)
}

/// What follows an issuer's prefix. The prefix stays, to say what kind of token must be revoked.
pub(super) fn issued_token(text: &str, prefix: Range<usize>, least: usize) -> Option<Range<usize>> {
    let start = prefix.end;
    if !starts_word(text, prefix.start) {
        return None;
    }
    let seen = run(line_from(text, start), 0, is_token_char).trim_end_matches('.');
    let is_mixed = has_digit(seen) || shape::is_random(seen) || !seen.contains(char::is_lowercase);
    let is_unbroken = longest_piece(seen) >= 12 || shape::is_random(seen);
    if seen.len() < least || !is_mixed || !is_unbroken || is_stand_in(seen) {
        return None;
    }
    Some(start..start + run(text, start, is_token_char).trim_end_matches('.').len())
}

/// The path of a URL that lets whoever knows it post messages.
pub(super) fn webhook(text: &str, host: Range<usize>) -> Option<Range<usize>> {
    let is_path = |c| is_token_char(c) || "/:@".contains(c);
    let path = run(line_from(text, host.end), 0, is_path).trim_end_matches('.');
    let is_secret = path.len() >= 16 && shape::is_token(path) && !is_stand_in(path);
    is_secret.then(|| host.end..host.end + path.len())
}

/// The value after `Bearer` or `Basic`.
pub(super) fn authorization(text: &str, scheme: Range<usize>) -> Option<Range<usize>> {
    let value = Value::at(text, scheme.end);
    let is_secret = value.text.len() >= 12 && shape::is_token(value.text);
    (starts_word(text, scheme.start) && is_secret && !is_stand_in(value.text))
        .then(|| value.span(text))
}

/// The password in `scheme://user:password@host`, or the token in `scheme://token@host`.
pub(super) fn url_credentials(text: &str, slashes: Range<usize>) -> Option<Range<usize>> {
    let is_url = |c: char| c.is_ascii_graphic() && !"\"`".contains(c);
    let url = run(line_from(text, slashes.end), 0, is_url);
    // People leave `@` and `/` in a password unescaped, so the host is after the last `@`.
    let first_at = url.find('@')?;
    let host = url[first_at..].split_once('/').map(|(host, _)| host);
    let authority = match host {
        Some(host) if host.contains(['.', ':']) => &url[..first_at + host.len()],
        _ => url,
    };
    let (credentials, _) = authority.rsplit_once('@')?;
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let is_port = password
        .split_once('/')
        .is_some_and(|(port, _)| port.bytes().all(|byte| byte.is_ascii_digit()));
    if user.contains(['/', '?']) || is_port {
        return None;
    }
    let user_is_secret = !is_stand_in(user)
        && (shape::is_token(user) || shape::is_password(user) && !is_user_name(user));
    let password_is_secret = password.len() >= 4 && password != user && !is_stand_in(password);
    let start = slashes.end;
    match (user_is_secret, password_is_secret) {
        (true, true) => Some(start..start + credentials.len()),
        (true, false) => Some(start..start + user.len()),
        (false, true) => Some(start + user.len() + 1..start + credentials.len()),
        (false, false) => None,
    }
}

/// A name has its digits, if any, at the end.
fn is_user_name(user: &str) -> bool {
    let name = user.trim_end_matches(|c: char| c.is_ascii_digit());
    name.chars()
        .all(|c| c.is_ascii_alphabetic() || "-_.@".contains(c))
        || name.contains("%40")
}

/// The password in `user:password@tcp(host)`, which has no scheme.
pub(super) fn password_before_host(text: &str, host: Range<usize>) -> Option<Range<usize>> {
    let word = line_to(text, host.start)
        .rsplit([' ', '"', '\'', '`'])
        .next()?;
    let (_, password) = word.rsplit("://").next()?.split_once(':')?;
    (password.len() >= 4 && !is_stand_in(password)).then(|| host.start - password.len()..host.start)
}

/// The password in `("user", "password")`, and the user if a token stands in for one.
pub(super) fn user_and_password(text: &str, opening: Range<usize>) -> Vec<Range<usize>> {
    let after_spaces = |at: usize| at + run(line_from(text, at), 0, |c| c == ' ').len();
    let user = Value::at(text, after_spaces(opening.end));
    let mut found = Vec::new();
    if user.is_quoted() && shape::is_token(user.text) && !is_stand_in(user.text) {
        found.push(user.span(text));
    }
    if text[user.next..].starts_with(',')
        && let Some(password) = Value::quoted(text, after_spaces(user.next + 1))
        && password.text.len() >= 4
        && password.text != user.text
        && !is_stand_in(password.text)
    {
        found.push(password.span(text));
    }
    found
}

/// The body of a key, however its lines are indented, quoted, numbered or escaped.
pub(super) fn private_key(text: &str, header: Range<usize>) -> Option<Range<usize>> {
    let from = header.end;
    let rest = &text[from..text.floor_char_boundary(from + MAX_KEY_BYTES)];
    let mut body: Option<Range<usize>> = None;
    // Where the key ends if no END line comes: it may have been pasted in part.
    let mut unbroken_end = None;
    let mut at = 0;
    while let Some(gap) = rest[at..].find(is_armoured) {
        let start = at + gap;
        let word = run(rest, start, is_armoured);
        let is_marker = rest[at..start].contains("---") && (word == "END" || word == "BEGIN");
        if is_marker && word == "END" {
            return body.map(|body| from + body.start..from + body.end);
        }
        at = start + word.len();
        let end = start + word.trim_end_matches('\\').len();
        let is_key_line = word.len() >= KEY_LINE && !word.contains("xxxxxxxx");
        let distance = at - unbroken_end.unwrap_or(0);
        let is_next_header = is_marker || word.eq_ignore_ascii_case("private");
        if is_next_header || !is_key_line && distance > 2 * super::value::REACH {
            break;
        }
        match &mut body {
            None if is_key_line && (has_digit(word) || !word.contains('/')) => {
                body = Some(start..end);
                unbroken_end = Some(end);
            }
            None => {}
            Some(body) => {
                body.end = end;
                let is_last_line = gap + word.len() + 1 >= distance
                    && line_from(rest, at)
                        .trim_matches([' ', '"', '\'', '`'])
                        .is_empty();
                if is_key_line || is_last_line {
                    unbroken_end = Some(end);
                }
            }
        }
    }
    let body = body?.start..unbroken_end?;
    // Without an END line, a long word in the prose that follows a header is no key.
    let first_line = run(rest, body.start, is_armoured);
    let is_key = has_digit(first_line) || shape::is_random(first_line) || first_line.len() >= 40;
    is_key.then(|| from + body.start..from + body.end)
}
