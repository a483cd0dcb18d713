//! A server that takes the access tokens of a mock issuer.

use std::future::IntoFuture;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::routing::get;
use axum::{Json, Router};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use serde_json::{Value, json};
use whydex_sources::remote::{RemoteError, WhoAmI};

use crate::remote_mcp::client;
use crate::served::*;
use crate::world::*;

const BY_RFC_8414: &str = "/.well-known/oauth-authorization-server/realm";
const BY_OPENID: &str = "/realm/.well-known/openid-configuration";
const SUBJECT: &str = "idp|4711";

struct Issuer {
    url: String,
    keys: Arc<Mutex<Vec<Value>>>,
    fetches: Arc<AtomicUsize>,
    _serving: tokio::runtime::Runtime,
}

struct Key {
    header: Header,
    secret: EncodingKey,
}

/// The keys of `changes` take the place of those in `object`, and a null removes one.
fn changed(mut object: Value, changes: &Value) -> Value {
    let fields = object.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, it| !it.is_null());
    object
}

impl Issuer {
    fn start(discovery: &str, changes: &Value, key: &Key) -> Self {
        let serving = tokio::runtime::Runtime::new().unwrap();
        let listener = serving
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let url = format!("http://{}/realm", listener.local_addr().unwrap());
        let metadata = changed(
            json!({ "issuer": url, "jwks_uri": format!("{url}/keys") }),
            changes,
        );
        let shared_secret = json!({ "kty": "oct", "kid": "shared", "k": "c2VjcmV0" });
        let keys = Arc::new(Mutex::new(vec![
            json!({ "kty": 7 }),
            shared_secret,
            key.public(),
        ]));
        let fetches = Arc::new(AtomicUsize::new(0));
        let (served_keys, count) = (keys.clone(), fetches.clone());
        let key_set = async move || {
            count.fetch_add(1, Ordering::Relaxed);
            Json(json!({ "keys": *served_keys.lock().unwrap() }))
        };
        let routes = (Router::new().route(discovery, get(async move || Json(metadata))))
            .route("/realm/keys", get(key_set));
        serving.spawn(axum::serve(listener, routes).into_future());
        Self {
            url,
            keys,
            fetches,
            _serving: serving,
        }
    }

    /// `SUBJECT` is the owner there.
    fn server(&self, more: &[&str]) -> Server {
        let server = Server::with(&[&["--oauth-issuer", &self.url], more].concat());
        let_in(&server, "owner", &self.url, SUBJECT).ok();
        server
    }

    fn token(&self, server: &Server, key: &Key, changes: &Value) -> Device {
        let (audience, expiry) = (
            format!("{}/mcp", server.url),
            get_current_timestamp() + 3600,
        );
        let claims = json!({ "iss": self.url, "sub": SUBJECT, "aud": audience, "exp": expiry });
        Device {
            token: jsonwebtoken::encode(&key.header, &changed(claims, changes), &key.secret)
                .unwrap(),
            url: server.url.clone(),
        }
    }
}

impl Key {
    fn new(id: &str) -> Self {
        let secret = EncodingKey::from_ec_der(&rcgen::KeyPair::generate().unwrap().serialize_der());
        Self::of(id, Algorithm::ES384, secret)
    }

    fn of(id: &str, algorithm: Algorithm, secret: EncodingKey) -> Self {
        let mut header = Header::new(algorithm);
        header.kid = Some(id.into());
        Self { header, secret }
    }

    fn public(&self) -> Value {
        let mut key = Jwk::from_encoding_key(&self.secret, self.header.alg).unwrap();
        key.common.key_id = self.header.kid.clone();
        json!(key)
    }
}

fn let_in(server: &Server, user: &str, issuer: &str, subject: &str) -> Ran {
    server.operate(&[
        "token",
        "add",
        user,
        "--oauth-issuer",
        issuer,
        "--oauth-subject",
        subject,
    ])
}

fn status(device: &Device) -> u16 {
    (device.post_to_mcp("tools/list", &json!({}), &[]).status()).as_u16()
}

#[test]
fn a_client_is_led_to_the_issuer_and_then_gets_in_as_its_user_at_mcp_alone() {
    for discovery in [BY_RFC_8414, BY_OPENID] {
        let key = Key::new("first");
        let issuer = Issuer::start(discovery, &json!({}), &key);
        let server = issuer.server(&[]);
        let refused = client()
            .post(format!("{}/mcp", server.url))
            .send_empty()
            .unwrap();
        assert_eq!(refused.status(), 401);
        let challenge = refused.headers()["www-authenticate"].to_str().unwrap();
        let mut metadata = client()
            .get(challenge.split('"').nth(1).unwrap())
            .call()
            .unwrap();
        let metadata: Value = serde_json::from_reader(metadata.body_mut().as_reader()).unwrap();
        assert_eq!(metadata["resource"], format!("{}/mcp", server.url));
        assert_eq!(metadata["authorization_servers"], json!([issuer.url]));

        let chat = issuer.token(&server, &key, &json!({}));
        chat.tool(
            "remember",
            json!({ "decision": "Fares live in SQLite", "reason": "kiosks" }),
        );
        assert_has(
            &server.device("owner", "laptop").tool("digest", json!({})),
            "Fares live",
        );
        assert!(matches!(
            chat.call(&WhoAmI {}),
            Err(RemoteError::Refused { status: 401, .. })
        ));
        assert_lacks(&server.log(), &chat.token);

        let_in(&server, "colleague", &issuer.url, SUBJECT).fails_with("let in already");
        for token in server.operate(&["token", "list", "--json"]).rows() {
            server
                .operate(&["token", "revoke", text(&token["id"])])
                .ok();
        }
        assert_eq!(status(&chat), 403);
        let_in(&server, "colleague", &issuer.url, SUBJECT).ok();
        assert_eq!(chat.tool("digest", json!({})), "There are no rules.");
    }
}

#[test]
fn no_bad_token_gets_in() {
    let (key, none) = (Key::new("first"), json!({}));
    let issuer = Issuer::start(BY_RFC_8414, &none, &key);
    let (server, now) = (issuer.server(&[]), get_current_timestamp());
    let_in(&server, "colleague", "https://other.test", "elsewhere").ok();
    for (changes, expected) in [
        (
            json!({ "aud": ["other", format!("{}/mcp", server.url)], "nbf": now }),
            200,
        ),
        (json!({ "iss": "https://other.test" }), 401),
        (json!({ "iss": format!("{}/", issuer.url) }), 401),
        (json!({ "iss": null }), 401),
        (json!({ "aud": "https://other.test/mcp" }), 401),
        (json!({ "aud": server.url }), 401),
        (json!({ "aud": [] }), 401),
        (json!({ "aud": null }), 401),
        (json!({ "exp": now - 600 }), 401),
        (json!({ "exp": "never" }), 401),
        (json!({ "exp": null }), 401),
        (json!({ "nbf": now + 3000 }), 401),
        (json!({ "sub": null }), 401),
        (json!({ "sub": SUBJECT.to_uppercase() }), 403),
        (json!({ "sub": "elsewhere" }), 403),
        (
            json!({ "sub": "owner", "email": "owner", "email_verified": true, "preferred_username": "owner" }),
            403,
        ),
    ] {
        assert_eq!(
            status(&issuer.token(&server, &key, &changes)),
            expected,
            "{changes}"
        );
    }

    let mut brings_its_key = Key::new("own");
    let other = Issuer::start(BY_RFC_8414, &none, &brings_its_key);
    brings_its_key.header.jku = Some(format!("{}/keys", other.url));
    brings_its_key.header.jwk = serde_json::from_value(brings_its_key.public()).ok();
    let mut has_unknown_rule = Key::of("first", Algorithm::ES384, key.secret.clone());
    has_unknown_rule.header.crit = Some(vec!["rule".into()]);
    let symmetric = |id, secret: &[u8]| {
        Key::of(
            id,
            Algorithm::HS256,
            EncodingKey::from_secret(secret).unwrap(),
        )
    };
    let bad_keys = [
        Key::new("first"),
        brings_its_key,
        has_unknown_rule,
        symmetric("shared", b"secret"),
        symmetric("first", key.public().to_string().as_bytes()),
    ];
    let mut bad = Vec::from_iter(
        bad_keys
            .iter()
            .map(|it| issuer.token(&server, it, &none).token),
    );
    let good = issuer.token(&server, &key, &none).token;
    let (signed, _) = good.rsplit_once('.').unwrap();
    let claims = signed.split_once('.').unwrap().1;
    // The second has the header `{"alg":"none"}`.
    bad.extend([
        format!("{signed}."),
        format!("eyJhbGciOiJub25lIn0.{claims}."),
        "..".into(),
    ]);
    for token in bad {
        let device = Device {
            url: server.url.clone(),
            token,
        };
        let refused = device.post_to_mcp("tools/list", &none, &[]);
        assert_eq!(refused.status(), 401, "{}", device.token);
        assert_has(
            refused.headers()["www-authenticate"].to_str().unwrap(),
            "invalid_token",
        );
    }
    assert_eq!(other.fetches.load(Ordering::Relaxed), 0);
}

#[test]
fn keys_are_cached_and_an_unknown_one_is_asked_for_at_a_limited_rate() {
    let (old, new) = (Key::new("old"), Key::new("new"));
    let issuer = Issuer::start(BY_OPENID, &json!({}), &old);
    let server = issuer.server(&["--oauth-audience", "memory"]);
    let [old_token, new_token] =
        [&old, &new].map(|it| issuer.token(&server, it, &json!({ "aud": "memory" })));
    let fetches = || issuer.fetches.load(Ordering::Relaxed);
    (0..3).for_each(|_| assert_eq!(status(&old_token), 200));
    assert_eq!(fetches(), 1);
    (0..20).for_each(|_| assert_eq!(status(&new_token), 401));
    assert!(fetches() < 20);

    *issuer.keys.lock().unwrap() = vec![new.public()];
    eventually("the new key is taken", || status(&new_token) == 200);
    assert_ne!(status(&old_token), 200);
}

#[test]
fn an_issuer_that_cannot_be_trusted_lets_nobody_in() {
    let key = Key::new("first");
    let mirror = Issuer::start(BY_RFC_8414, &json!({}), &key);
    // It leads to the same mock, by an address that is not loopback's.
    let unprotected = mirror.url.replace("127.0.0.1", "0.0.0.0");
    for (changes, logged) in [
        (json!({ "issuer": mirror.url }), "calls itself"),
        (
            json!({ "jwks_uri": format!("{unprotected}/keys") }),
            "need https://",
        ),
    ] {
        let issuer = Issuer::start(BY_RFC_8414, &changes, &key);
        let server = issuer.server(&[]);
        assert_eq!(status(&issuer.token(&server, &key, &json!({}))), 503);
        assert_has(&server.log(), logged);
        assert_eq!(status(&server.device("owner", "laptop")), 200);
    }
    let serve = [
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--oauth-issuer",
        &unprotected,
    ];
    World::new().run(&serve).fails_with("need https://");
}
