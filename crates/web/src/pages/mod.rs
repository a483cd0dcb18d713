//! A file for each page. It asks, and hands the reply to the template of the same name.

pub mod ask;
pub mod forget;
pub mod note;
pub mod project;
pub mod session;
pub mod timeline;

use jiff::Timestamp;

use whydex_text::local;

/// As "4 May 2026", in the zone of the machine that serves the page.
fn date(time: &Timestamp) -> String {
    local(*time).strftime("%-d %b %Y").to_string()
}

fn time_of_day(time: &Timestamp) -> String {
    local(*time).strftime("%H:%M").to_string()
}

fn counted(count: &usize, noun: &str) -> String {
    whydex_text::counted(*count, noun)
}
