//! The one table of what a secret looks like. Each row is tested with each of its cues.

use super::commands::Takes;
use super::names::Class;

pub(super) struct Rule {
    /// What `audit` calls the secret.
    pub kind: &'static str,
    /// Literal text that is always beside the secret. No cue is in two rows.
    pub cues: &'static [&'static str],
    pub form: Form,
    /// Text in which exactly what stands in `⟦⟧` is masked. The test fills in `CUE`, `TOKEN` and
    /// `PASSWORD`, so that no scanner takes this file for a leak.
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: &'static str,
    /// Text with the cue and no secret.
    #[cfg_attr(not(test), expect(dead_code))]
    pub counter_example: &'static str,
}

/// Where the secret stands in relation to the cue.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// The cue, in this very case, begins a token of at least so many more characters.
    Prefix { least: usize },
    /// The cue begins a URL whose path is secret.
    Webhook,
    /// The cue ends the line above a block of Base64.
    Armour,
    /// The cue comes before a URL's user and password.
    Url,
    /// The cue is followed by a token.
    Scheme,
    /// The cue names a program that takes a password after one of these flags.
    Command {
        flags: &'static [&'static str],
        takes: Takes,
    },
    /// The cue reads a password that `echo` gives it.
    Pipe,
    /// The cue follows a user and a password.
    Host,
    /// The cue opens a bracket that holds a user and a password.
    Pair,
    /// The cue is followed by `user/password@database`.
    Connect,
    /// The cue names the value that is given to it.
    Label(Class),
}

// Formatting would give each cue a line of its own.
#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    // GitHub and GitLab.
    Rule {
        kind: "an access token",
        cues: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "gldt-"],
        form: Form::Prefix { least: 16 },
        example: "use CUE⟦TOKEN⟧ in CI",
        counter_example: "CUExxxxxxxxxxxxxxxxxxxxxxxx",
    },
    // Providers of models.
    Rule {
        kind: "an access token",
        cues: &["sk-", "hf_", "gsk_", "xai-", "pplx-", "r8_"],
        form: Form::Prefix { least: 20 },
        example: "export it: CUE⟦TOKEN⟧",
        counter_example: "CUElearn-compatible-estimator-api",
    },
    // Payments and shops.
    Rule {
        kind: "an access token",
        cues: &[
            "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "shpat_", "shpss_",
            "sq0atp-",
        ],
        form: Form::Prefix { least: 12 },
        example: "(CUE⟦TOKEN⟧)",
        counter_example: "it starts with CUE...",
    },
    // Slack.
    Rule {
        kind: "an access token",
        cues: &["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xoxe-", "xapp-"],
        form: Form::Prefix { least: 12 },
        example: "CUE⟦1234-5678-TOKEN⟧",
        counter_example: "CUEyour-bot-token-here",
    },
    // AWS.
    Rule {
        kind: "an access token",
        cues: &["AKIA", "ASIA"],
        form: Form::Prefix { least: 16 },
        example: "CUE⟦Q7ZP2M4XW9RT5KLB⟧",
        counter_example: "CUEIOSFODNN7EXAMPLE",
    },
    // Google.
    Rule {
        kind: "an access token",
        cues: &["AIza", "ya29.", "GOCSPX-"],
        form: Form::Prefix { least: 20 },
        example: "`CUE⟦TOKEN⟧`",
        counter_example: "CUE is how they begin",
    },
    // Package registries.
    Rule {
        kind: "an access token",
        cues: &["npm_", "pypi-", "dckr_pat_", "rubygems_"],
        form: Form::Prefix { least: 24 },
        example: "CUE⟦TOKEN⟧.",
        counter_example: "CUEconfig_registry_for_the_monorepo",
    },
    // Hosting, mail and other services.
    Rule {
        kind: "an access token",
        cues: &[
            "dop_v1_", "SG.", "tskey-", "hvs.", "sbp_", "sb_secret_", "lin_api_", "ntn_",
            "glsa_", "sntrys_", "dp.pt.", "PMAK-", "ATATT", "AGE-SECRET-KEY-",
        ],
        form: Form::Prefix { least: 20 },
        example: "CUE⟦TOKEN⟧",
        counter_example: "CUE<the rest of it>",
    },
    // A JSON Web Token.
    Rule {
        kind: "an access token",
        cues: &["eyJ"],
        form: Form::Prefix { least: 40 },
        example: "CUE⟦hbGciOiJIUzI1NiJ9.TOKEN.TOKEN⟧",
        counter_example: "CUEhbGciOiJIUzI1NiJ9",
    },
    Rule {
        kind: "a webhook's address",
        cues: &["hooks.slack.com/", ".com/api/webhooks/", "api.telegram.org/bot"],
        form: Form::Webhook,
        example: "https://CUE⟦1234/TOKEN⟧",
        counter_example: "https://CUET000/B000/XXXXXXXX",
    },
    // PEM, OpenSSH, PGP, SSH2 and PuTTY.
    Rule {
        kind: "a private key",
        cues: &["PRIVATE KEY--", "PRIVATE KEY BLOCK--", "PRIVATE KEY --", "Private-Lines:"],
        form: Form::Armour,
        example: "-----BEGIN CUE---\n⟦TOKEN\nTOKEN⟧\n-----END",
        counter_example: "It begins with -----BEGIN CUE--- and is long.",
    },
    Rule {
        kind: "a password in a URL",
        cues: &["://"],
        form: Form::Url,
        example: "postgresCUEapp:⟦PASSWORD⟧@db/main",
        counter_example: "httpsCUEhost:8080/@scope/name",
    },
    // Go's driver for MySQL.
    Rule {
        kind: "a password in a URL",
        cues: &["@tcp(", "@unix("],
        form: Form::Host,
        example: "app:⟦PASSWORD⟧CUEdb)/shop",
        counter_example: "user:passwordCUEdb)/shop",
    },
    Rule {
        kind: "a password",
        cues: &["| sudo -S", "--password-stdin", "| chpasswd", "--with-token"],
        form: Form::Pipe,
        example: "echo '⟦PASSWORD⟧' CUE",
        counter_example: "echo $ADMIN CUE",
    },
    Rule {
        kind: "a password",
        cues: &["auth=(", "auth = (", "BasicAuth(", "basic_auth(", "DigestAuth(", ".login("],
        form: Form::Pair,
        example: "CUE\"admin\", \"⟦PASSWORD⟧\")",
        counter_example: "CUE\"admin\", password2)",
    },
    // Oracle's programs, and its driver for Java.
    Rule {
        kind: "a password",
        cues: &["sqlplus ", "sqlldr ", "expdp ", "impdp ", "rman ", "oracle:thin:"],
        form: Form::Connect,
        example: "CUEscott/⟦PASSWORD⟧@orcl",
        counter_example: "CUEuser/password@orcl",
    },
    // The schemes of HTTP's Authorization header.
    Rule {
        kind: "an access token",
        cues: &["Bearer ", "Basic "],
        form: Form::Scheme,
        example: "send CUE⟦TOKEN⟧",
        counter_example: "CUEauthentication/authorization",
    },
    Rule {
        kind: "a password",
        cues: &["mysql", "mariadb"],
        form: Form::Command { flags: &["-p"], takes: Takes::Joined },
        example: "CUE -u root -p⟦PASSWORD⟧ shop",
        counter_example: "CUE -u root -p shop_production",
    },
    Rule {
        kind: "a password",
        cues: &[
            "sshpass", "docker login", "podman login", "registry login", "az login", "oc login",
            "mongo", "7z ",
        ],
        form: Form::Command { flags: &["-p"], takes: Takes::Password },
        example: "CUE -p ⟦PASSWORD⟧",
        counter_example: "CUE --help && mkdir -pv build",
    },
    Rule {
        kind: "a password",
        cues: &["sqlcmd", "zip ", "unzip ", "mosquitto_", "ipmitool"],
        form: Form::Command { flags: &["-P"], takes: Takes::Password },
        example: "CUE -P '⟦PASSWORD⟧'",
        counter_example: "CUE -P $SA",
    },
    Rule {
        kind: "a password",
        cues: &["redis-cli", "valkey-cli"],
        form: Form::Command { flags: &["-a"], takes: Takes::Password },
        example: "CUE -h cache -a ⟦PASSWORD⟧ ping",
        counter_example: "CUE -h cache ping",
    },
    Rule {
        kind: "a password",
        cues: &["ldapsearch", "ldapadd", "ldapmodify"],
        form: Form::Command { flags: &["-w"], takes: Takes::Password },
        example: "CUE -x -w ⟦PASSWORD⟧",
        counter_example: "CUE -x -W -b dc=corp2",
    },
    Rule {
        kind: "a password",
        cues: &["curl", "smbclient", "lftp"],
        form: Form::Command {
            flags: &["-u", "-U", "-su", "-ku", "--user", "--proxy-user"],
            takes: Takes::UserAndPassword,
        },
        example: "CUE -u admin:⟦PASSWORD⟧ host",
        counter_example: "CUE -u admin host:8080",
    },
    Rule {
        kind: "a password",
        cues: &[
            "password", "passwd", "passphrase", "pass phrase", "passcode", "storepass",
            "keypass", "requirepass", "identified by", "pwd", "pw", "p/w", "psk",
            "seed phrase", "recovery phrase", "ConvertTo-SecureString",
        ],
        form: Form::Label(Class::Password),
        example: "CUE: ⟦PASSWORD⟧",
        counter_example: "the CUE is required",
    },
    // The same in other languages. Only ASCII letters match in either case.
    Rule {
        kind: "a password",
        cues: &[
            "passwort", "kennwort", "mot de passe", "mdp", "contraseña", "contrasena", "senha",
            "wachtwoord", "hasło", "heslo", "lösenord", "passord", "adgangskode", "salasana",
            "jelszó", "şifre", "Şifre", "parola", "kata sandi", "mật khẩu", "пароль", "Пароль",
            "ПАРОЛЬ", "密码", "密碼", "口令", "パスワード", "비밀번호", "암호", "סיסמה", "كلمة المرور",
        ],
        form: Form::Label(Class::Password),
        example: "CUE: `⟦PASSWORD⟧`",
        counter_example: "CUE: `$DB_SECRET`",
    },
    Rule {
        kind: "a password",
        cues: &["pass"],
        form: Form::Label(Class::Ambiguous),
        example: "user: admin, CUE: ⟦PASSWORD⟧",
        counter_example: "first_CUE=completed",
    },
    Rule {
        kind: "a password",
        cues: &[
            "login", "log in", "sign in", "credential", "creds", "account", "user",
            "zugangsdaten", "логин", "Логин", "账号",
        ],
        form: Form::Label(Class::Login),
        example: "CUE: admin / ⟦PASSWORD⟧",
        counter_example: "CUE: admin / editor",
    },
    Rule {
        kind: "a password",
        cues: &["pin"],
        form: Form::Label(Class::Pin),
        example: "the CUE is ⟦483920⟧",
        counter_example: "CUE it to 1.2.3",
    },
    Rule {
        kind: "an access token",
        cues: &[
            "secret", "token", "apikey", "auth", "authorization", "cookie", "&sig",
            "dsn", "токен", "Токен", "секрет", "密钥", "密鑰", "令牌", "トークン", "シークレット", "토큰",
            "bearer", "jwt", "totp", "recovery code", "backup code",
        ],
        form: Form::Label(Class::Token),
        example: "CUE: ⟦TOKEN⟧",
        counter_example: "CUE: color-primary-500",
    },
    Rule {
        kind: "an access token",
        cues: &["key", "pat", "salt", "schlüssel", "clé", "clave", "chave", "ключ", "Ключ", "キー"],
        form: Form::Label(Class::Key),
        example: "the CUE is ⟦TOKEN⟧",
        counter_example: "CUE: user:1234:profile",
    },
];
