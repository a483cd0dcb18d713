//! A progress bar on stderr, which appears only in a terminal and only for work that lasts.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(250);

pub struct Bar {
    action: &'static str,
    amounts: &'static str,
}

impl Bar {
    pub fn files(action: &'static str) -> Self {
        Self {
            action,
            amounts: "{human_pos}/{human_len}",
        }
    }

    pub fn bytes(action: &'static str) -> Self {
        Self {
            action,
            amounts: "{bytes}/{total_bytes}",
        }
    }

    /// For work whose stages count different things.
    pub fn percent(action: &'static str) -> Self {
        Self {
            action,
            amounts: "{percent}%",
        }
    }

    /// For work whose end is not known. It is cleared when the function is dropped.
    pub fn count(action: &'static str) -> impl Fn(u64) {
        let (started, line) = (Instant::now(), OnceLock::new());
        let show = || ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        move |done| {
            if started.elapsed() > QUIET_FOR {
                (line.get_or_init(show)).set_message(format!("{action} {done}"));
            }
        }
    }

    /// The bar is cleared when the function is dropped.
    pub fn updater(self) -> impl Fn(u64, u64) + Sync {
        let (started, bar) = (Instant::now(), OnceLock::new());
        let show = move |total| {
            let template = format!("{} {{bar:30}} {}, {{eta}} left", self.action, self.amounts);
            let style = ProgressStyle::with_template(&template)
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(total)
                .with_style(style)
                .with_finish(ProgressFinish::AndClear)
        };
        move |done, total| {
            if started.elapsed() > QUIET_FOR {
                let bar = bar.get_or_init(|| show(total));
                // One refresh has several stages, each with its own total.
                bar.set_length(total);
                bar.set_position(done);
            }
        }
    }
}
