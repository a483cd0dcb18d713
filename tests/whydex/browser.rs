//! `whydex web`, and as much of a browser as its pages need. `.ci/browser` drives a real one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{ChildStdout, Command, Stdio};

use regex::Regex;

use crate::world::*;

pub struct Web {
    _process: Daemon,
    links: BufReader<ChildStdout>,
}

#[derive(Clone, Default)]
pub struct Browser {
    pub url: String,
    /// What the path of each page begins with.
    pub root: String,
    pub cookie: String,
}

pub struct Page {
    pub status: u16,
    pub head: String,
    pub html: String,
}

impl Web {
    pub fn new(world: &World) -> Self {
        Self::of(world.command(&["web", "--no-open"]))
    }

    pub fn of(mut command: Command) -> Self {
        let command = command.stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        Self {
            links: BufReader::new(process.stdout.take().unwrap()),
            _process: Daemon(process),
        }
    }

    /// A browser that is not signed in, and the path of the next link that is printed.
    pub fn link(&mut self) -> (Browser, String) {
        let mut link = String::new();
        self.links.read_line(&mut link).unwrap();
        let (url, path) = link.trim().split_at(link.find("/sign-in").unwrap());
        (Browser::at(url), path.to_owned())
    }

    pub fn browser(&mut self) -> Browser {
        let (browser, link) = self.link();
        let entered = browser.get(&link);
        let root = entered.header("location").trim_end_matches('/').to_owned();
        Browser {
            root,
            cookie: entered.cookie(),
            ..browser
        }
    }
}

impl Browser {
    pub fn at(url: &str) -> Self {
        Self {
            url: url.into(),
            ..Self::default()
        }
    }

    pub fn with_token(url: &str, token: &str) -> Self {
        let browser = Self::at(url);
        Self {
            cookie: browser.post("/sign-in", &format!("token={token}")).cookie(),
            ..browser
        }
    }

    pub fn get(&self, path: &str) -> Page {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, form: &str) -> Page {
        self.send("POST", path, &[("Origin", &self.url)], form)
    }

    /// `path` may lack the root.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Page {
        let (address, length) = (
            self.url.trim_start_matches("http://"),
            body.len().to_string(),
        );
        let usual = [
            ("Host", address),
            ("Cookie", &self.cookie),
            ("Connection", "close"),
            ("Content-Type", "application/x-www-form-urlencoded"),
            ("Content-Length", &length),
        ];
        let all = std::collections::BTreeMap::from_iter(usual.iter().chain(headers).copied());
        let lines = String::from_iter(
            all.iter()
                .map(|(name, value)| format!("{name}: {value}\r\n")),
        );
        let path = path
            .trim_start_matches(&self.root)
            .split('#')
            .next()
            .unwrap();
        let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
        let request = format!("{method} {}{path} HTTP/1.1\r\n{lines}\r\n{body}", self.root);
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, html) = reply.split_once("\r\n\r\n").unwrap();
        Page {
            status: head[9..12].parse().unwrap(),
            head: head.into(),
            html: html.into(),
        }
    }
}

impl Page {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{}", self.html);
        self
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let mut values = self
            .head
            .lines()
            .filter_map(|it| it.strip_prefix(name)?.strip_prefix(": "));
        values
            .next()
            .unwrap_or_else(|| panic!("no {name} in {}", self.head))
    }

    pub fn cookie(&self) -> String {
        self.header("set-cookie").split(';').next().unwrap().into()
    }

    /// What the group of the pattern matches, each time.
    pub fn all(&self, pattern: &str) -> Vec<String> {
        let pattern = Regex::new(pattern).unwrap();
        pattern
            .captures_iter(&self.html)
            .map(|it| it[1].replace("&#38;", "&"))
            .collect()
    }

    /// The address of the first link whose text holds `text`.
    #[track_caller]
    pub fn link(&self, text: &str) -> String {
        let unmarked = Self {
            html: self.html.replace("<mark>", "").replace("</mark>", ""),
            head: String::new(),
            status: 0,
        };
        let mut links = unmarked
            .all(&format!("href=\"([^\"]*)\"[^>]*>[^<]*{text}"))
            .into_iter();
        links
            .next()
            .unwrap_or_else(|| panic!("no link {text} in {}", self.html))
    }

    /// Without tags, and with each run of white space as one space.
    pub fn text(&self) -> String {
        whydex_text::one_line(&Regex::new("<[^>]*>").unwrap().replace_all(&self.html, ""))
    }
}
