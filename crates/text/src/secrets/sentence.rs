//! The candidates in a label's own sentence, setting or line of code, or first on the next line.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet};

use super::formats::expand;
use super::label::{Class, SecretLabel, names_another_thing};
use super::score::{Tie, ValueCandidate};
use super::shape::{compile, has_digit, is_odd};
use super::value::{REACH, Value, line_from, run};
use super::words::{JOINERS, PREPOSITIONS};
use crate::fold::is_unspaced;

/// How many words may stand between a label and its value.
const MAX_WORDS: usize = 12;

/// What stands between a label and a value, for each tie. The first row that matches counts.
#[rustfmt::skip]
const BRIDGES: [(Tie, &str); 5] = [
    // `password=X` and `password: "X"`.
    (Tie::Literal, "SUBJECT SIGNS (= | SIGN PAD QUOTE)"),
    // "Password for staging: X", and the `value:` below a `name:` in YAML.
    (Tie::Assigned, "SUBJECT (\\ is|\\ was)? SIGNS SIGN PAD | PAD \\r?\\n PAD value: PAD"),
    // "The password for staging is X" and "password `X`".
    (Tie::Stated, "SUBJECT LINK PAD | PAD QUOTE"),
    // "Password X", "password changed to X", and X on the line after "Password:".
    (Tie::Beside, "GAP | CLAUSE (LINK|\\ -|—|–) GAP | WORDS SIGNS SIGN GAP | WORDS (SIGN|LINK) BELOW"),
    // Anywhere before the line ends or another setting begins.
    (Tie::Near, "CLAUSE"),
];

/// Parts of the bridges. A fragment may use those below it.
#[rustfmt::skip]
const FRAGMENTS: [(&str, &str); 10] = [
    ("CLAUSE", "(WORDS SIGN)? WORDS"),
    ("SIGNS", "(PAD (SIGN|value|&?str|[Ss]tring))* PAD"),
    ("BELOW", r"[\ *_|>\r]* (\n|```.*)+ ([\n>-]|PAD)*"),
    ("SUBJECT", "(PAD (\\( | \\[ | （ | LINK | (?i:PREPOSITION)\\ ) WORDS)?"),
    ("LINK", "((\\ (?i:is|was|are|be|to|now|still|currently|always|just|actually|probably|really|apparently|also|remains|becomes|as|equals
        |ist|lautet|est|es|é|è|är|er|jest|это))+[\\ \\n] | 是|为|為|は|が|는|은)"),
    ("WORDS", r#"([^\n:=|]|:[^\s"'`*])*"#),
    ("SIGN", "(:-?|=|\\||-?>|：|＝|→)"),
    ("GAP", r"(PAD|[,(\[-]|—|–|（|，)*"),
    ("PAD", r"([\ \t*_\\)\]]|QUOTE|”|」|）|\xc2\xa0|</?(b|strong|code|br)>)*"),
    ("QUOTE", r#"(["'`]|“|„|‘|«|「|『)"#),
];

pub(super) fn candidates<'a>(text: &'a str, label: &SecretLabel<'a>) -> Vec<ValueCandidate<'a>> {
    let mut found = after(text, label);
    found.extend(before(text, label));
    found.extend(phrase(label));
    found
}

/// The words after the label. A sentence may give several secrets: "changed from X to Y".
fn after<'a>(text: &'a str, label: &SecretLabel<'a>) -> Vec<ValueCandidate<'a>> {
    let mut found: Vec<ValueCandidate<'_>> = Vec::new();
    let mut at = label.end;
    for _ in 0..=MAX_WORDS {
        let Some(value) = Value::next(text, at) else {
            break;
        };
        let (gap, bridge) = (&text[at..value.start], &text[label.end..value.start]);
        // What is joined to the label is part of it, as in `user:password@host`.
        let is_joined = bridge.is_empty() && label.name.is_ascii();
        let ends_sentence = gap != " " && gap.contains(['.', ';', '!', '?', '。', '；']);
        if is_joined || ends_sentence || bridge.len() > REACH {
            break;
        }
        if let Some(password) = pair(text, label.class, value)
            && may_name_user(label, bridge, value)
        {
            found.push(password);
            break;
        }
        if let Some(mut candidate) = candidate(text, label, value) {
            // The second of "X and Y" is given as surely as the first.
            let is_listed = bridge.ends_with(" and ") || bridge.ends_with(" or ");
            if is_listed && found.iter().any(|it| it.is_secret(label.class)) {
                candidate.tie = candidate.tie.max(Tie::Beside);
            }
            found.push(candidate);
        }
        let is_finished = gap.ends_with('=') || gap.contains('\n') && value.text != "value";
        if is_finished || names_another_thing(value.text) {
            break;
        }
        at = value.end.max(text.ceil_char_boundary(value.start + 1));
    }
    found
}

fn candidate<'a>(
    text: &str,
    label: &SecretLabel<'_>,
    value: Value<'a>,
) -> Option<ValueCandidate<'a>> {
    // Few words could be a secret with even the tightest tie, and only those need the regexes.
    if !ValueCandidate::new(Tie::Literal, value).reaches_threshold(label.class) {
        return None;
    }
    let (bridge, rest) = (&text[label.end..value.start], line_from(text, value.end));
    if !is_odd(value.text) && !value.is_quoted() && !stands_apart(label, bridge, value.text, rest) {
        return None;
    }
    let is_argument = label.name.starts_with('-') || follows_user(label);
    let tie = if is_argument && bridge.trim().is_empty() {
        Tie::Assigned
    } else {
        tie(bridge)?
    };
    let is_next_label = tie < Tie::Assigned && rest.trim_start_matches('*').starts_with(':');
    let is_next_setting = tie < Tie::Stated && value.text.trim_end_matches('=').contains('=');
    let is_too_far = match label.class {
        Class::Login => bridge.contains(char::is_alphabetic),
        Class::Vague => tie == Tie::Near,
        _ => {
            bridge.contains('\n') && bridge.contains(':') && !ends_line(rest) && !value.is_quoted()
        }
    };
    (!is_next_label && !is_next_setting && !is_too_far).then_some(ValueCandidate { tie, value })
}

fn tie(bridge: &str) -> Option<Tie> {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| {
        let prepositions = Vec::from_iter(PREPOSITIONS.words().iter().copied()).join("|");
        let patterns = BRIDGES.map(|(_, pattern)| {
            let pattern = expand(pattern, &FRAGMENTS).replace("PREPOSITION", &prepositions);
            format!("(?x-u)^({pattern})$")
        });
        RegexSet::new(patterns).expect("the tests compile each pattern")
    });
    let row = SET.matches(bridge.as_bytes()).into_iter().next()?;
    Some(BRIDGES[row].0)
}

/// Whether a plain word or a number is set apart as a value is, and does not go on into a remark.
fn stands_apart(label: &SecretLabel<'_>, bridge: &str, word: &str, rest: &str) -> bool {
    if bridge.ends_with('=') || word.chars().all(|c| c.is_ascii_digit()) {
        return true;
    }
    if word.len() < 5 || word.starts_with(is_unspaced) {
        return false;
    }
    // Only English has a list of predicates, and "send the password to Alice" gives no value.
    let is_set = |said: &str| ["set ", "Set ", "hange"].iter().any(|it| said.contains(it));
    let is_stated = match bridge.trim_end_matches([' ', '*']).rsplit(' ').next() {
        Some(
            "is" | "was" | "now" | "still" | "just" | "currently" | "actually" | "remains" | "is:",
        ) => true,
        Some("to") => is_set(label.before) || is_set(bridge),
        Some("") => label.name.starts_with("--") || follows_user(label),
        // The next cell of a wide table, or a capitalised word in it, is about something else.
        _ if bridge.contains('|') => {
            let is_own_cell = label.before.matches('|').count() == 1 && rest.trim() == "|";
            return is_own_cell && word.starts_with(char::is_lowercase);
        }
        _ => return bridge.contains([':', '=', '：', '>']) && ends_line(rest),
    };
    let next = run(rest.trim_start(), |c| {
        c.is_alphanumeric() || c == '\'' || c == '’'
    });
    is_stated && (next.is_empty() || JOINERS.has(next))
}

/// As in "user bob and password X".
fn follows_user(label: &SecretLabel<'_>) -> bool {
    let mut words = label.before.split_whitespace().rev();
    words.next() == Some("and") && words.nth(1).is_some_and(|it| it.starts_with("user"))
}

fn ends_line(rest: &str) -> bool {
    let rest = rest.trim_start_matches([' ', '*', ',', ';', '`', '\r']);
    rest.is_empty() || rest.starts_with(['|', '}', '#']) || rest.starts_with("</")
}

fn may_name_user(label: &SecretLabel<'_>, bridge: &str, user: Value<'_>) -> bool {
    let is_signing_in = label.name.ends_with("in") && matches!(bridge.trim(), "with" | "using");
    let least = if bridge.contains(':') || user.text.contains('@') {
        Tie::Near
    } else {
        Tie::Beside
    };
    is_signing_in || tie(bridge) >= Some(least)
}

/// The password in "admin / X" or `admin:X`, where the label stands for a user and a password.
pub(super) fn pair<'a>(text: &'a str, class: Class, user: Value<'a>) -> Option<ValueCandidate<'a>> {
    let is_spaced = text[user.end..].starts_with(" / ") || text[user.end..].starts_with('/');
    let value = match class {
        Class::Password
            if ValueCandidate::new(Tie::Beside, user).reaches_threshold(class)
                && !user.text.contains('@') =>
        {
            return None;
        }
        Class::Login | Class::Vague | Class::Password if is_spaced => {
            Value::next(text, user.end + text[user.end..].find('/')? + 1)?
        }
        Class::Login if user.text.contains('@') && text[user.end..].starts_with(" and ") => {
            Value::next(text, user.end + " and".len())?
        }
        Class::Login | Class::Vague => {
            let (name, password) = user.text.split_once([':', '/'])?;
            Value::bare(password, user.start + name.len() + 1)
        }
        _ => return None,
    };
    let password = ValueCandidate::new(Tie::Paired, value);
    let is_path = user.text.starts_with('/') || !is_spaced && value.text.contains('/');
    (!is_path && password.is_secret(class)).then_some(password)
}

/// The value in "X is the password", "use X as the token" or "use admin/X to log in".
fn before<'a>(text: &'a str, label: &SecretLabel<'a>) -> Option<ValueCandidate<'a>> {
    let (line, links) = (
        label.before,
        [" is the ", " is our ", " is my ", " as ", " (", " to "],
    );
    let mut spaces = memchr::memrchr_iter(b' ', line.as_bytes()).take(5);
    let link = spaces.find(|&at| links.iter().any(|link| line[at..].starts_with(link)))?;
    let word = line[..link].rsplit(' ').next()?;
    let value = Value::next(
        text,
        label.end - label.name.len() - line.len() + link - word.len(),
    )?;
    if line[link..].starts_with(" to ") {
        return pair(text, label.class, value)
            .filter(|it| label.class == Class::Login && it.value.end < label.end);
    }
    let is_pointed_at = value.is_quoted() && !line[link..].starts_with(" (");
    let tie = if is_pointed_at {
        Tie::Beside
    } else {
        Tie::Near
    };
    let is_vague = matches!(label.class, Class::Login | Class::Vague);
    (!is_vague && value.end < label.end).then_some(ValueCandidate { tie, value })
}

/// The several words without quotes that a colon or an equals sign gives to a password.
fn phrase<'a>(label: &SecretLabel<'a>) -> Option<ValueCandidate<'a>> {
    static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"^[*\ ]*[:=][*\ ]*
            ( [A-Za-z]+(\ [A-Za-z]+){2,} | [A-Z][\w!?\#$%&@]*(\ [A-Z\d][\w!?\#$%&@]*)+ )
            [*.\r]* (\ *$ | \ [(\#|] | \ (-|—)\  | [,.;]\  | `)",
        )
    });
    let is_given = label
        .after
        .trim_start_matches(['*', ' '])
        .starts_with([':', '=']);
    let is_a_page = label.before.ends_with("orgot ") || label.before.ends_with("eset ");
    if label.class != Class::Password || !is_given || is_a_page {
        return None;
    }
    let span = PHRASE.captures(label.after.as_bytes())?.get(1)?.range();
    let value = Value::bare(&label.after[span.clone()], label.end + span.start);
    let is_made_up = has_digit(value.text) || value.text.ends_with('!');
    let is_long =
        value.text.split(' ').count() >= 4 || label.name.to_lowercase().contains("phrase");
    (is_made_up || is_long).then_some(ValueCandidate::new(Tie::Assigned, value))
}
