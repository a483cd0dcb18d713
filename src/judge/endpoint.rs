//! A judge behind an OpenAI-compatible address.

use std::io::ErrorKind;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::Uri;

use super::failure::{Cause, Failure};
use whydex_sources::network::{self, http_config, proxy_for};

pub const MOST_MEGABYTES: u64 = 1;

pub fn host_of(url: &str) -> String {
    let url = url.parse::<Uri>().unwrap_or_default();
    url.host().unwrap_or_default().to_lowercase()
}

pub fn ask(
    url: &str,
    model: Option<&str>,
    instructions: &str,
    prompt: &str,
    timeout: Duration,
) -> Result<String, Failure> {
    let mut body = json!({ "messages": [
        { "role": "system", "content": instructions },
        { "role": "user", "content": prompt },
    ] });
    if let Some(model) = model {
        body["model"] = model.into();
    }
    let proxy = if is_loopback(url) {
        None
    } else {
        proxy_for(&url.to_lowercase())?
    };
    // A redirect would take the passages, and perhaps the key, to a place that the user never chose.
    let config = http_config(proxy)
        .max_redirects(0)
        .http_status_as_error(false);
    let agent = config.timeout_global(Some(timeout)).build().new_agent();
    let mut request = agent
        .post(completions_at(url))
        .content_type("application/json");
    let key = key_variables(url)
        .iter()
        .flat_map(std::env::var)
        .find(|it| !it.trim().is_empty());
    if let Some(key) = &key {
        request = request.header("Authorization", format!("Bearer {}", key.trim()));
    }
    let mut response = request.send(body.to_string()).map_err(failure_of)?;
    let reader = response
        .body_mut()
        .with_config()
        .limit(MOST_MEGABYTES * 1_000_000 + 1);
    let text = reader
        .lossy_utf8(true)
        .read_to_string()
        .map_err(failure_of)?;
    // Servers repeat a key that they reject, and the masker does not know every form of key.
    let without_key = |text: &str| {
        key.iter()
            .fold(text.to_owned(), |text, key| text.replace(key.trim(), "***"))
    };
    let (status, reply) = (response.status(), text.parse::<Value>().unwrap_or_default());
    match reply["choices"][0]["message"]["content"].as_str() {
        Some(content) if status.is_success() => Ok(content.to_owned()),
        _ => {
            let complaint = without_key(reply["error"]["message"].as_str().unwrap_or(&text));
            Err(Cause::told_by(status.as_str())
                .because(format!("HTTP {status}, with no completion. {complaint}")))
        }
    }
}

fn failure_of(error: ureq::Error) -> Failure {
    match error {
        ureq::Error::Timeout(_) => Cause::Slow.because(error),
        ureq::Error::Io(error) if error.kind() == ErrorKind::ConnectionRefused => {
            Cause::Missing.because("nothing listens at its address, or at its proxy's")
        }
        ureq::Error::BodyExceedsLimit(_) => {
            Cause::Failed.because(format!("its reply is over {MOST_MEGABYTES} MB"))
        }
        _ => Cause::Failed.because(error),
    }
}

fn is_loopback(url: &str) -> bool {
    url.parse().is_ok_and(|url| network::is_loopback(&url))
}

fn key_variables(url: &str) -> &'static [&'static str] {
    if url.starts_with("https:") && host_of(url) == "api.openai.com" {
        &["WHYDEX_JUDGE_KEY", "OPENAI_API_KEY"]
    } else {
        &["WHYDEX_JUDGE_KEY"]
    }
}

fn completions_at(url: &str) -> String {
    let base = url
        .trim_end_matches('/')
        .trim_end_matches("/chat/completions");
    let has_path = url.parse::<Uri>().is_ok_and(|it| it.path() != "/");
    format!(
        "{base}{}/chat/completions",
        if has_path { "" } else { "/v1" }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_openai_is_given_its_key() {
        let gets_it = |url| key_variables(url).contains(&"OPENAI_API_KEY");
        assert!(gets_it("https://api.openai.com/v1"));
        assert!(!gets_it("http://api.openai.com/v1"));
        assert!(!gets_it("https://api.openai.com.example/v1"));
        assert!(!gets_it("https://example.com/api.openai.com"));
    }

    #[test]
    fn loopback_is_told_by_the_whole_host() {
        assert!(
            [
                "http://LocalHost:1",
                "http://127.0.0.2",
                "http://[::1]:1/v1"
            ]
            .into_iter()
            .all(is_loopback)
        );
        assert!(
            !["http://localhost.example", "http://127.0.0.1.example"]
                .into_iter()
                .any(is_loopback)
        );
    }

    #[test]
    fn an_address_may_be_given_in_three_ways() {
        for url in [
            "http://a:1",
            "http://a:1/v1/",
            "http://a:1/v1/chat/completions",
        ] {
            assert_eq!(completions_at(url), "http://a:1/v1/chat/completions");
        }
    }
}
