//! Passwords that a command takes after a flag which means something else to other commands.

use std::ops::Range;

use super::shape::{is_password, is_stand_in};
use super::value::{REACH, Value, line_to, run, starts_word};

/// How a flag's argument holds the password.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    /// `-pX`. After a space, only what looks like a password is one: it may be a database's name.
    Joined,
    /// `-p X` or `-pX`.
    Password,
    /// `-u user:X` or `-U user%X`.
    UserAndPassword,
}

/// The passwords in the command line whose program is named at `program`.
pub(super) fn arguments(
    text: &str,
    program: Range<usize>,
    flags: &[&str],
    takes: Takes,
) -> Vec<Range<usize>> {
    if !starts_word(text, program.start) {
        return Vec::new();
    }
    // The space that ends a cue such as `zip ` is also the one before the first flag.
    let from = text[..program.end].trim_end_matches(' ').len();
    let line = command_line(text, from);
    let mut found = Vec::new();
    for (at, _) in line.match_indices(" -") {
        let Some(flag) = flags.iter().find(|flag| line[at + 1..].starts_with(**flag)) else {
            continue;
        };
        let flag_end = from + at + 1 + flag.len();
        let gap = run(text, flag_end, |c| c == ' ' || c == '=').len();
        let start = flag_end + gap;
        // The quote in `-p'X'` follows a letter, and still opens.
        let mut value = Value::at(&text[start..], 0);
        value.start += start;
        let mut span = value.span(text);
        if takes == Takes::UserAndPassword {
            match value.text.split_once([':', '%']) {
                Some((user, "")) if super::shape::is_token(user) => span.end -= 1,
                Some((user, _)) => span.start += user.len() + 1,
                None if super::shape::is_token(value.text) => {}
                None => continue,
            }
        }
        let password = text[span.clone()].trim_matches(['"', '\'']);
        // In `-p 3306:3306` the flag is that of a program which runs this one.
        let is_port = password.chars().all(|c| c.is_ascii_digit() || c == ':');
        let is_sure = takes != Takes::Joined || gap == 0 || is_password(password);
        if password.len() >= 4
            && is_sure
            && !(is_port && password.contains(':'))
            && !is_stand_in(password)
        {
            found.push(span);
            break;
        }
    }
    found
}

/// The password in `echo X | program`, where the program reads one from its input.
pub(super) fn echoed(text: &str, program: Range<usize>) -> Option<Range<usize>> {
    let (_, argument) = line_to(text, program.start).rsplit_once("echo ")?;
    let argument = argument.strip_prefix("-n ").unwrap_or(argument);
    let value = Value::at(text, program.start - argument.len());
    (value.text.len() >= 4 && !is_stand_in(value.text)).then(|| value.span(text))
}

/// The password in `user/password@database`, the first argument of Oracle's programs.
pub(super) fn connect_string(text: &str, program: Range<usize>) -> Option<Range<usize>> {
    let line = command_line(text, program.end);
    let mut words = line.split(' ');
    let word =
        words.find(|word| !word.is_empty() && !word.starts_with('-') && *word != "target")?;
    let (user, rest) = word.split_once('/')?;
    let (password, is_sure) = match rest.rsplit_once('@') {
        Some((password, _)) => (password, true),
        None => (
            rest.trim_end_matches(['.', ',', '"', '\'']),
            is_password(rest),
        ),
    };
    let is_user = !user.is_empty() && !user.contains(['@', '.', '~']);
    let start = program.end + line.find(word)? + user.len() + 1;
    let is_secret = is_user && is_sure && password.len() >= 4 && !is_stand_in(password);
    (starts_word(text, program.start) && is_secret).then(|| start..start + password.len())
}

/// The rest of a command, with the lines that a backslash joins to it.
fn command_line(text: &str, from: usize) -> &str {
    let near = &text[from..text.floor_char_boundary(from + 2 * REACH)];
    let ends_command = |&(at, c): &(usize, char)| match c {
        '\n' => !near[..at].ends_with('\\'),
        '`' => true,
        ' ' => ["| ", "&& ", "|| "]
            .iter()
            .any(|sign| near[at + 1..].starts_with(sign)),
        _ => false,
    };
    let end = near.char_indices().find(ends_command);
    &near[..end.map_or(near.len(), |(at, _)| at)]
}
