//! What was asked. Only `search` has syntax, and whatever does not fit it is taken as words.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::catalog::Filter;
use whydex_sources::agents::agent_names;
use whydex_text::note::Source;

const MAX_QUERY_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Query {
    /// All that is scored, the phrases' words included.
    pub text: String,
    /// Each must stand in a note exactly.
    pub phrases: Vec<String>,
    /// A note that holds any of these is left out.
    pub excluded: Vec<String>,
    pub filter: Filter,
    pub words_only: bool,
    /// Whether no word is taken for the start of a longer one, as none in an agent's query is.
    pub has_whole_words: bool,
}

impl Query {
    pub fn plain(text: &str, filter: Filter) -> Result<Self> {
        ensure!(
            text.len() <= MAX_QUERY_BYTES,
            "the query is longer than the limit of {} KB",
            MAX_QUERY_BYTES / 1024
        );
        Ok(Self {
            text: text.to_owned(),
            filter,
            ..Self::default()
        })
    }

    /// Reads `"a phrase"`, `type:T`, `project:P` and `source:S`.
    pub fn parse(text: &str, filter: Filter) -> Result<Self> {
        let mut query = Self::plain(text, filter)?;
        let text = text.replace(['“', '”'], "\"");
        let mut words = Vec::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            if let Some((phrase, after)) = quoted(rest) {
                query.phrases.push(phrase.to_owned());
                words.push(phrase);
                rest = after;
            } else if let Some((key, value)) = word.split_once(':')
                && let (value, after) = quoted(&rest[key.len() + 1..]).unwrap_or((value, after))
                && query.filter.add(key, value)
            {
                rest = after;
            } else {
                words.push(word);
                rest = after;
            }
            rest = rest.trim_start();
        }
        query.text = words.join(" ");
        query.filter.anchor_projects();
        Ok(query)
    }
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('"')?
        .split_once('"')
        .filter(|(inside, _)| !inside.trim().is_empty())
}

impl Filter {
    fn add(&mut self, key: &str, value: &str) -> bool {
        match (key.to_ascii_lowercase().as_str(), Source::named(value)) {
            _ if value.is_empty() || value.starts_with(':') => return false,
            ("type", _) => self.kinds.push(value.to_owned()),
            ("project", _) => self.projects.push(value.to_owned()),
            ("agent", _) if agent_names().any(|it| it == value) => {
                self.agents.push(value.to_owned())
            }
            ("source", Some(source)) => self.sources.push(source),
            _ => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn syntax_is_taken_out_and_the_rest_is_words() {
        let query = Query::parse(
            r#"why "ruled out" Type:feedback project:"my app" source:code std::fs 5" type:"#,
            Filter::default(),
        )
        .unwrap();
        assert_eq!(query.text, r#"why ruled out source:code std::fs 5" type:"#);
        assert_eq!(query.phrases, ["ruled out"]);
        assert_eq!(
            (query.filter.kinds, query.filter.projects),
            (vec!["feedback".to_owned()], vec!["my app".to_owned()])
        );
    }
}
