//! The one table of what a secret looks like. Each row is tested with each of its cues.

use super::label::Class;

pub(super) struct SecretRule {
    /// What `audit` calls the secret.
    pub kind: &'static str,
    /// Literal text that is always beside the secret. No cue is in two rows.
    pub cues: &'static [&'static str],
    pub form: RuleForm,
    /// Text in which exactly what stands in `⟦⟧` is masked. The test fills in `CUE`, `TOKEN` and
    /// `PASSWORD`, so that no scanner takes this file for a leak.
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: &'static str,
    /// Text with the cue and no secret.
    #[cfg_attr(not(test), expect(dead_code))]
    pub counter_example: &'static str,
}

/// Where the secret stands in relation to the cue.
///
/// In a regex, the name of a group says what its text must look like to be a secret: see
/// `formats::is_secret`. A word in capitals stands for one of the `FRAGMENTS`.
#[derive(Clone, Copy)]
pub(super) enum RuleForm {
    /// The regex matches the rest of a token that begins with the cue, in this very case.
    /// The cue stays unmasked, to say what kind of token must be revoked.
    Prefix(&'static str),
    /// The regex matches what follows the cue. It sees a space that ends the cue.
    After(&'static str),
    /// The regex matches the many lines that follow the cue.
    Below(&'static str),
    /// The regex matches the end of the line before the cue.
    Before(&'static str),
    /// The cue names a value, which is found by its score.
    Label(Class),
}

/// Parts of regexes. A fragment may use those below it.
#[rustfmt::skip]
pub(super) const FRAGMENTS: &[(&str, &str)] = &[
    // One character of a token. A full stop counts only before another, as it may end the sentence.
    ("LETTER", r"(?:\.?[0-9A-Za-z_-])"),
    // The rest of a command up to a flag, with the lines that a backslash joins to it.
    ("OPTIONS", r"(?:\\\n|[^\n`|&]|[^\n `|&][|&])*? "),
    ("ARGUMENT", r#"(?:QUOTED|BARE)"#),
    ("QUOTED", r#"(?:"[^"\n]*"|'[^'\n]*')"#),
    // An unquoted word, without the punctuation of a sentence around it.
    ("BARE", r"[^STOP]*[^STOP.,;:)*?\\]"),
    ("STOP", r#"\x00-\x20"'`\u{2e80}-\u{ffff}"#),
    // The full lines of a key, however they are indented, quoted, numbered or escaped.
    ("LINES", r"FULL(?:MARGIN(?:[0-9]+MARGIN)?FULL)*"),
    ("FULL", r"[BASE64\\]{15,}[BASE64]"),
    ("MARGIN", r"[^BASE64]+"),
    ("BASE64", r"0-9A-Za-z+/="),
    // Any text short of the next key's cue, so that no text is read for many keys.
    ("INSIDE", r"(?:[^-]|-[^-Ll])*"),
];

// Formatting would give each cue a line of its own.
#[rustfmt::skip]
pub(super) const RULES: &[SecretRule] = &[
    // Payments, shops and Slack.
    SecretRule {
        kind: "an access token",
        cues: &[
            "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "shpat_", "shpss_", "sq0atp-",
            "xoxb-", "xoxp-", "xoxa-", "xoxs-", "xoxe-", "xapp-",
        ],
        form: RuleForm::Prefix("(?<issued>LETTER{12,})"),
        example: "(CUE⟦1234-5678-TOKEN⟧)",
        counter_example: "CUEyour-bot-token-here",
    },
    // A line of `.pgpass`.
    SecretRule {
        kind: "a password",
        cues: &[":5432:"],
        form: RuleForm::After(r"[^STOP:]+:[^STOP:]+:(?<password>BARE)"),
        example: "db.testCUEshop:app:⟦PASSWORD⟧",
        counter_example: "-p 127.0.0.1CUE5432",
    },
    // GitHub, GitLab and AWS.
    SecretRule {
        kind: "an access token",
        cues: &[
            "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "gldt-",
            "AKIA", "ASIA",
        ],
        form: RuleForm::Prefix("(?<issued>LETTER{16,})"),
        example: "use CUE⟦Q7ZP2M4XW9RT5KLB⟧ in CI",
        counter_example: "CUEIOSFODNN7EXAMPLE",
    },
    // Providers of models, Google, hosting, mail and other services.
    SecretRule {
        kind: "an access token",
        cues: &[
            "sk-", "hf_", "gsk_", "xai-", "pplx-", "r8_", "AIza", "ya29.", "GOCSPX-", "dop_v1_",
            "SG.", "tskey-", "hvs.", "sbp_", "sb_secret_", "lin_api_", "ntn_", "glsa_", "sntrys_",
            "dp.pt.", "PMAK-", "ATATT", "AGE-SECRET-KEY-",
        ],
        form: RuleForm::Prefix("(?<issued>LETTER{20,})"),
        example: "export it: CUE⟦TOKEN⟧",
        counter_example: "CUElearn-compatible-estimator-api",
    },
    // Package registries.
    SecretRule {
        kind: "an access token",
        cues: &["npm_", "pypi-", "dckr_pat_", "rubygems_"],
        form: RuleForm::Prefix("(?<issued>LETTER{24,})"),
        example: "CUE⟦TOKEN⟧.",
        counter_example: "CUEconfig_registry_for_the_monorepo",
    },
    // A whydex server's own.
    SecretRule {
        kind: "an access token",
        cues: &["whydex_"],
        form: RuleForm::Prefix("(?<issued>[0-9a-f]{32,})"),
        example: "echo CUE⟦9f8e7d6c5b4a39281706f5e4d3c2b1a0⟧ | whydex remote add",
        counter_example: "use CUEsources::remote::random_secret;",
    },
    // A JSON Web Token.
    SecretRule {
        kind: "an access token",
        cues: &["eyJ"],
        form: RuleForm::Prefix("(?<issued>LETTER{40,})"),
        example: "CUE⟦hbGciOiJIUzI1NiJ9.TOKEN.TOKEN⟧",
        counter_example: "CUEhbGciOiJIUzI1NiJ9",
    },
    SecretRule {
        kind: "a webhook's address",
        cues: &["hooks.slack.com/", ".com/api/webhooks/", "api.telegram.org/bot"],
        form: RuleForm::After("(?<token>(?:LETTER|[/:@]){16,})"),
        example: "https://CUE⟦1234/TOKEN⟧",
        counter_example: "https://CUET000/B000/XXXXXXXX",
    },
    // PEM, OpenSSH, PGP, SSH2 and PuTTY. After a few words of headers, a key runs to its END line.
    // One that was pasted in part runs to a short last line, or to its last full one.
    SecretRule {
        kind: "a private key",
        cues: &["PRIVATE KEY--", "PRIVATE KEY BLOCK--", "PRIVATE KEY --", "Private-Lines:"],
        form: RuleForm::Below(concat!(
            r"(?:MARGIN[BASE64]{1,15}){0,24}?[^BASE64]*?",
            r"(?:(?<key>FULL(?:INSIDE[BASE64])?)[^BASE64]*--- ?END",
            r#"|(?<key2>LINESMARGIN[BASE64]{1,15})[ "'`]*(?m:$)|(?<key3>LINES))"#,
        )),
        example: "-----BEGIN CUE---\n⟦TOKEN\nTOKEN⟧\n-----END",
        counter_example: "It begins with -----BEGIN CUE--- and is long.",
    },
    // People leave `@` and `/` in a password unescaped, so it runs to the last `@` before a host.
    SecretRule {
        kind: "a password in a URL",
        cues: &["://"],
        form: RuleForm::After(concat!(
            r"(?<user>[^STOP/?:]*)",
            r"(?::(?<password>[^STOP@]*(?:@[^STOP/@]*|@[^STOP.:/@]*/[^STOP@]*)*))?@",
        )),
        example: "postgresCUEapp:⟦PASSWORD⟧@db/main",
        counter_example: "httpsCUEhost:8080/@scope/name",
    },
    // Go's driver for MySQL.
    SecretRule {
        kind: "a password in a URL",
        cues: &["@tcp(", "@unix("],
        form: RuleForm::Before("(?:[^STOP]*://)?[^STOP:]*:(?<password>[^STOP]+)"),
        example: "app:⟦PASSWORD⟧CUEdb)/shop",
        counter_example: "user:passwordCUEdb)/shop",
    },
    SecretRule {
        kind: "a password",
        cues: &["| sudo -S", "--password-stdin", "| chpasswd", "--with-token"],
        form: RuleForm::Before(r"echo (?:-n )?(?<password>ARGUMENT) *(?:\|[^|;]*)?"),
        example: "echo '⟦PASSWORD⟧' CUE",
        counter_example: "echo $ADMIN CUE",
    },
    SecretRule {
        kind: "a password",
        cues: &["auth=(", "auth = (", "BasicAuth(", "basic_auth(", "DigestAuth(", ".login("],
        form: RuleForm::After(" *(?:(?<token>QUOTED)|[^STOP,]+)(?:, *(?<password>QUOTED))?"),
        example: "CUE\"admin\", \"⟦PASSWORD⟧\")",
        counter_example: "CUE\"admin\", password2)",
    },
    // Oracle's programs, and its driver for Java.
    SecretRule {
        kind: "a password",
        cues: &["sqlplus ", "sqlldr ", "expdp ", "impdp ", "rman ", "oracle:thin:"],
        form: RuleForm::After(
            "(?: +-[^STOP]+| +target)* *['\"]?[^STOP@.~/]+/(?:(?<password>[^STOP]+)@|(?<odd>BARE))",
        ),
        example: "CUEscott/⟦PASSWORD⟧@orcl",
        counter_example: "CUEuser/password@orcl",
    },
    // The schemes of HTTP's Authorization header.
    SecretRule {
        kind: "an access token",
        cues: &["Bearer ", "Basic "],
        form: RuleForm::After(" `?(?<token>ARGUMENT)"),
        example: "send CUE⟦TOKEN⟧",
        counter_example: "CUEauthentication/authorization",
    },
    // After `-p` and a space may come the name of a database.
    SecretRule {
        kind: "a password",
        cues: &["mysql", "mariadb"],
        form: RuleForm::After("OPTIONS-p(?:[ =]+(?<odd>ARGUMENT)|(?<password>ARGUMENT))"),
        example: "CUE -u root -p⟦PASSWORD⟧ shop",
        counter_example: "CUE -u root -p shop_production",
    },
    SecretRule {
        kind: "a password",
        cues: &[
            "sshpass", "docker login", "podman login", "registry login", "az login", "oc login",
            "mongo", "7z ",
        ],
        form: RuleForm::After("OPTIONS-p[ =]*(?<password>ARGUMENT)"),
        example: "CUE -p ⟦PASSWORD⟧",
        counter_example: "CUE --help && mkdir -pv build",
    },
    SecretRule {
        kind: "a password",
        cues: &["sqlcmd", "zip ", "unzip ", "mosquitto_", "ipmitool"],
        form: RuleForm::After("OPTIONS-P[ =]*(?<password>ARGUMENT)"),
        example: "CUE -P '⟦PASSWORD⟧'",
        counter_example: "CUE -P $SA",
    },
    SecretRule {
        kind: "a password",
        cues: &["redis-cli", "valkey-cli"],
        form: RuleForm::After("OPTIONS-a[ =]*(?<password>ARGUMENT)"),
        example: "CUE -h cache -a ⟦PASSWORD⟧ ping",
        counter_example: "CUE -h cache ping",
    },
    SecretRule {
        kind: "a password",
        cues: &["ldapsearch", "ldapadd", "ldapmodify"],
        form: RuleForm::After("OPTIONS-w[ =]*(?<password>ARGUMENT)"),
        example: "CUE -x -w ⟦PASSWORD⟧",
        counter_example: "CUE -x -W -b dc=corp2",
    },
    SecretRule {
        kind: "a password",
        cues: &["curl", "smbclient", "lftp"],
        form: RuleForm::After(concat!(
            r#"OPTIONS(?:-[sk]?u|-U|--user|--proxy-user)[ =]*"#,
            r#"(?:["'][^STOP:]+:(?<password2>[^"'\n]* [^"'\n]*)["']|["']?(?<token>[^STOP:%-][^STOP:%]*)?"#,
            r#"(?:[:%](?<password>ARGUMENT)?|[STOP]|$))"#,
        )),
        example: "CUE -u admin:⟦PASSWORD⟧ host",
        counter_example: "CUE -u admin host:8080",
    },
    SecretRule {
        kind: "a password",
        cues: &[
            "password", "passwd", "passphrase", "pass phrase", "passcode", "storepass",
            "keypass", "requirepass", "identified by", "pwd", "pw", "p/w", "psk",
            "seed phrase", "recovery phrase", "ConvertTo-SecureString",
        ],
        form: RuleForm::Label(Class::Password),
        example: "CUE: ⟦PASSWORD⟧",
        counter_example: "the CUE is required",
    },
    // The same in other languages. Only ASCII letters match in either case.
    SecretRule {
        kind: "a password",
        cues: &[
            "passwort", "kennwort", "mot de passe", "mdp", "contraseña", "contrasena", "senha",
            "wachtwoord", "hasło", "heslo", "lösenord", "passord", "adgangskode", "salasana",
            "jelszó", "şifre", "Şifre", "parola", "kata sandi", "mật khẩu", "пароль", "Пароль",
            "ПАРОЛЬ", "密码", "密碼", "口令", "パスワード", "비밀번호", "암호", "סיסמה", "كلمة المرور",
        ],
        form: RuleForm::Label(Class::Password),
        example: "CUE: `⟦PASSWORD⟧`",
        counter_example: "CUE: `$DB_SECRET`",
    },
    SecretRule {
        kind: "a password",
        cues: &["gh secret set", "az keyvault secret set"],
        form: RuleForm::After(r"OPTIONS(?:-b|--body|--value)[ =](?<password>ARGUMENT)"),
        example: "CUE DEPLOY --body ⟦PASSWORD⟧",
        counter_example: "CUE DEPLOY --body \"$VALUE\"",
    },
    SecretRule {
        kind: "a password",
        cues: &["u: "],
        form: RuleForm::After(r" BARE,? p: (?<odd>ARGUMENT)"),
        example: "CUEadmin p: ⟦PASSWORD⟧",
        counter_example: "CUEup p: paste",
    },
    SecretRule {
        kind: "a password",
        cues: &["pass", "credential", "creds", "zugangsdaten"],
        form: RuleForm::Label(Class::Vague),
        example: "user: admin, CUE: ⟦PASSWORD⟧",
        counter_example: "first_CUE=completed",
    },
    SecretRule {
        kind: "a password",
        cues: &["login", "log in", "sign in", "account", "user", "логин", "Логин", "账号"],
        form: RuleForm::Label(Class::Login),
        example: "CUE: admin / ⟦PASSWORD⟧",
        counter_example: "CUE: admin / editor",
    },
    SecretRule {
        kind: "a password",
        cues: &["pin"],
        form: RuleForm::Label(Class::Pin),
        example: "the CUE is ⟦483920⟧",
        counter_example: "CUE it to 1.2.3",
    },
    SecretRule {
        kind: "an access token",
        cues: &[
            "secret", "token", "apikey", "auth", "authorization", "cookie", "&sig",
            "dsn", "токен", "Токен", "секрет", "密钥", "密鑰", "令牌", "トークン", "シークレット", "토큰",
            "bearer", "jwt", "totp", "recovery code", "backup code",
        ],
        form: RuleForm::Label(Class::Token),
        example: "CUE: ⟦TOKEN⟧",
        counter_example: "CUE: color-primary-500",
    },
    SecretRule {
        kind: "an access token",
        cues: &["key", "pat", "salt", "schlüssel", "clé", "clave", "chave", "ключ", "Ключ", "キー"],
        form: RuleForm::Label(Class::Key),
        example: "the CUE is ⟦TOKEN⟧",
        counter_example: "CUE: user:1234:profile",
    },
];
