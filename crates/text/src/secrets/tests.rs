use super::rules::RULES;
use super::*;

/// Made-up values. A form must hold for each, so that no form passes by the luck of one value.
const PASSWORDS: [&str; 4] = ["hunter2x", "Tr0ub4dor&3", "Vq7mZp2xLw9k", "Blue-Walrus-42!"];
const TOKENS: [&str; 3] = [
    "a1B2c3D4e5F6g7H8i9J0k1L2m3N4",
    "9f8e7d6c5b4a39281706f5e4d3c2b1a0",
    "Zq8vN2xLp4Rt7_Yw3Kd9Hs5-Mb6Fj1Cg",
];

fn cases(file: &str) -> impl Iterator<Item = String> {
    let lines = file
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("# "));
    lines.map(|line| line.replace('⏎', "\n"))
}

/// What is wrong with the masking of `form`, in which the secrets stand in `⟦⟧`.
fn mistakes(form: &str, masker: impl Fn(&str) -> String) -> Vec<String> {
    let mut mistakes = Vec::new();
    for (password, token) in PASSWORDS.iter().zip(TOKENS.iter().cycle()) {
        let (mut text, mut expected) = (String::new(), String::new());
        for (nth, part) in form.split(['⟦', '⟧']).enumerate() {
            if nth % 2 == 0 {
                text += part;
                expected += part;
            } else {
                let secret = part.replace("PASSWORD", password).replace("TOKEN", token);
                text += &secret;
                expected.extend(
                    secret
                        .bytes()
                        .map(|byte| if byte == b'\n' { '\n' } else { MASK }),
                );
            }
        }
        let masked = masker(&text);
        if masked != expected {
            mistakes.push(format!("{text:?} became {masked:?}"));
        } else if !find_secrets(&masked).is_empty() || masker(&masked) != masked {
            mistakes.push(format!("{masked:?} still has a secret"));
        }
    }
    mistakes.dedup();
    mistakes
}

#[track_caller]
fn check(forms: impl IntoIterator<Item = String>) {
    let mistakes: Vec<String> = forms
        .into_iter()
        .flat_map(|form| mistakes(&form, |text| mask_secrets(text).into()))
        .collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn each_rule_masks_its_example_and_not_its_counter_example() {
    let mut forms = Vec::new();
    let all_cues = || {
        RULES
            .iter()
            .flat_map(|rule| rule.cues.iter().map(move |cue| (cue, rule)))
    };
    for (cue, rule) in all_cues() {
        assert!(rule.example.contains('⟦') && !rule.counter_example.contains('⟦'));
        let rivals = all_cues().filter(|(other, _)| other.eq_ignore_ascii_case(cue));
        assert_eq!(rivals.count(), 1, "{cue}");
        for form in [rule.example, rule.counter_example] {
            // The lines of a key are Base64, which not every made-up token is.
            let form = match rule.form {
                RuleForm::Below(_) => form.replace("TOKEN", TOKENS[0]),
                _ => form.to_owned(),
            };
            forms.push(form.replace("CUE", cue));
        }
    }
    check(forms);
}

#[test]
fn secrets_are_masked_however_they_are_labelled() {
    check(cases(include_str!("labelled_secrets.txt")));
}

#[test]
fn look_alikes_are_left_alone() {
    check(cases(include_str!("look_alikes.txt")));
}

#[test]
fn a_reply_is_masked_when_its_question_asks_for_a_secret() {
    let mut all = Vec::new();
    for case in cases(include_str!("replies.txt")) {
        let (question, reply) = case.split_once(" ⇒ ").unwrap();
        let masker = |reply: &str| mask_reply(question, &mask_secrets(reply)).into();
        all.extend(
            mistakes(reply, masker)
                .iter()
                .map(|it| format!("{question} {it}")),
        );
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
fn only_the_end_of_a_long_message_asks() {
    let filler = "The build is green. ".repeat(3000);
    let (late, early) = (format!("{filler}Password?"), format!("Password? {filler}"));
    assert_eq!(mask_reply(&late, "hunter2x"), "xxxxxxxx");
    assert_eq!(mask_reply(&early, "hunter2x"), "hunter2x");
}

#[test]
fn a_key_is_masked_and_keeps_its_lines() {
    let lines = [
        "MIIEowIBAAKCAQEA7bq2/Lx+9ZtR4kVw",
        "Hs5Mb6Fj1CgQpzW+e8Yu",
        "k3Tq==",
    ];
    for (label, headers) in [
        ("RSA PRIVATE KEY", ""),
        ("PGP PRIVATE KEY BLOCK", "\nVersion: GnuPG v2\n"),
        ("RSA PRIVATE KEY", "\nProc-Type: 4,ENCRYPTED\n"),
    ] {
        for end in [format!("\n-----END {label}-----"), String::new()] {
            let body = lines.join("\n");
            let key = format!("-----BEGIN {label}-----{headers}\n{body}{end}");
            for line_end in ["\n", "\n    ", "\n> ", "\n> > ", "\n\n", "\n# ", "\"\n\""] {
                let text = format!("{}\n\nRotate it in May.", key.replace('\n', line_end));
                let expected = lines.iter().fold(text.clone(), |text, line| {
                    text.replace(line, &"x".repeat(line.len()))
                });
                assert_eq!(mask_secrets(&text), expected);
            }
            for line_end in ["\\n", " "] {
                let masked = mask_secrets(&key.replace('\n', line_end)).into_owned();
                assert!(lines.iter().all(|line| !masked.contains(line)), "{masked}");
            }
        }
    }
}

#[test]
fn hidden_characters_hide_no_secret() {
    check([
        "pass\u{200b}word: ⟦PASSWORD⟧".into(),
        "é\u{ad} password=⟦hun\u{200b}\u{2060}ter2x⟧\u{feff} é".into(),
        "gh\u{200d}p_⟦a1B2c3D4\u{e0041}e5F6g7H8\u{1}i9J0k1L2⟧".into(),
        "see\u{200b}ghp_⟦TOKEN⟧".into(),
    ]);
}

#[test]
fn a_value_longer_than_what_is_read_of_it_is_masked_whole() {
    let long = "TOKEN".repeat(100);
    check([
        format!("token: \"⟦{long}⟧\""),
        format!("Bearer ⟦{long}⟧ next"),
    ]);
}

#[test]
fn any_text_keeps_its_length_and_its_lines() {
    let corpus = [
        include_str!("labelled_secrets.txt"),
        include_str!("look_alikes.txt"),
    ]
    .concat();
    let corpus = corpus
        .replace("⟦PASSWORD⟧", PASSWORDS[1])
        .replace("⟦TOKEN⟧", TOKENS[0]);
    let mut pieces: Vec<&str> = corpus.split_inclusive([' ', '=', ':', '"', '|']).collect();
    pieces.extend(
        [
            "\n",
            "\u{200b}",
            "\n|-|-|\n",
            "PRIVATE KEY--",
            "密",
            "é",
            "`",
        ]
        .repeat(60),
    );
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..4000 {
        let length = random.usize(..24);
        let text: String = (0..length)
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        let masked = mask_secrets(&text);
        let lengths = |text: &str| text.split('\n').map(str::len).collect::<Vec<_>>();
        assert_eq!(lengths(&masked), lengths(&text), "{text:?}");
        assert_eq!(find_secrets(&masked), [], "{text:?}");
        let reply = mask_reply("What is the password?", &masked);
        assert_eq!(lengths(&reply), lengths(&text), "{text:?}");
        assert_eq!(mask_reply("What is the password?", &reply), reply);
    }
}
