//! `whydex web`: the owner's own memory in a browser.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result, ensure};
use axum::http::request::Parts;
use clap::ColorChoice;
use tempfile::NamedTempFile;

use super::archive::{erase_turns, turns_to_erase};
use super::context::{Context, Exit, example};
use super::forget::ONLY_FORGOTTEN_HERE;
use super::remote::sync_if_there_is_a_remote;
use super::why::verdict;
use crate::daemon::DaemonClient;
use crate::judge::Judge;
use whydex_core::catalog::Filter;
use whydex_core::engine::{Answer, Asker, CatchUp, ProjectNames, Refresh, Request};
use whydex_core::why::{Inquiry, Verdict};
use whydex_sources::Viewer;
use whydex_sources::remote::{Customs, Remote, Share, random_secret};
use whydex_text::sha256;
use whydex_web::{Host, Location, Visitor};

/// Read your memory in a browser
///
/// It listens on loopback until Ctrl-C. The link that it prints signs in one browser, once.
#[derive(clap::Args)]
#[command(after_help = example("whydex web\nwhydex web --no-open --listen 127.0.0.1:7440"))]
pub struct WebArgs {
    /// The loopback address to listen on. Port 0 is any that is free
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

struct Owner(DaemonClient);

struct OwnMachine {
    owner: Arc<Owner>,
    url: String,
    door: Mutex<Door>,
}

/// Secrets are held as hashes, so that the time of a comparison tells nothing of them.
#[derive(Default)]
struct Door {
    secret: String,
    /// The page by which the browser is given the secret. It is removed once that has been used.
    opener: Option<NamedTempFile>,
    tickets: Vec<String>,
}

impl WebArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        cx.viewer.ensure_owner("`web`")?;
        ensure!(
            self.listen.ip().is_loopback(),
            "`web` listens on loopback only; `whydex serve` shows the same pages to others"
        );
        // A first build shows its progress here, and does not keep the first page waiting.
        cx.ask(CatchUp {})?;
        let listener = TcpListener::bind(self.listen)
            .with_context(|| format!("cannot listen on {}", self.listen))?;
        listener.set_nonblocking(true)?;
        let (setup, url) = (
            cx.client.setup.clone(),
            format!("http://{}", listener.local_addr()?),
        );
        let mut door = Door::default();
        let link = door.print_a_new_link(&url)?;
        if !self.no_open
            && let Err(error) = door.open_in_a_browser(&link)
        {
            cx.console.warn(&format!("cannot open a browser: {error}"));
        }
        cx.console
            .remark("That link signs in one browser. Ctrl-C stops the pages.");
        let location = Location::Machine {
            key: random_secret()?[..32].to_owned(),
            folder: std::env::current_dir().ok(),
        };
        let (clock, client) = (setup.clock, DaemonClient::new(setup));
        // The engine that has just caught up must not keep an index open that is to be erased.
        let owner = Arc::new(Owner(std::mem::replace(&mut cx.client, client)));
        let host = OwnMachine {
            owner,
            url: url.clone(),
            door: door.into(),
        };
        let routes = whydex_web::routes(host, location, &url, clock);
        tokio::runtime::Runtime::new()?.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
        })?;
        Ok(Exit::Done)
    }
}

impl Door {
    fn print_a_new_link(&mut self, url: &str) -> Result<String> {
        let secret = random_secret()?;
        (self.secret, self.opener) = (sha256(&secret), None);
        let link = format!("{url}/sign-in?token={secret}");
        // Whoever read the first link may have closed the pipe.
        let _ = writeln!(std::io::stdout(), "{link}");
        Ok(link)
    }

    /// Any user can read a command's arguments, so the link goes through a file that only this one can.
    fn open_in_a_browser(&mut self, link: &str) -> std::io::Result<()> {
        let mut page = tempfile::Builder::new()
            .prefix("whydex-")
            .suffix(".html")
            .tempfile()?;
        write!(
            page,
            "<!doctype html><meta http-equiv=refresh content='0;url={link}'>"
        )?;
        open::that_detached(self.opener.insert(page).path())
    }
}

impl Asker for Owner {
    fn answer(&self, request: &Request) -> Result<Answer> {
        self.0.answer(&Viewer::Owner, request, &|_, _| {})
    }
}

impl OwnMachine {
    /// For what is done as a command does it.
    fn context(&self) -> Context {
        Context::new(self.owner.0.setup.clone(), ColorChoice::Never)
    }

    fn door(&self) -> MutexGuard<'_, Door> {
        self.door.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host for OwnMachine {
    fn sign_in(&self, secret: &str, _: &Parts) -> Result<Option<String>> {
        let (mut door, ticket) = (self.door(), random_secret()?);
        if door.secret != sha256(secret) {
            return Ok(None);
        }
        door.print_a_new_link(&self.url)?;
        door.tickets.push(sha256(&ticket));
        Ok(Some(ticket))
    }

    fn visitor_with(&self, ticket: &str, _: &Parts) -> Result<Option<Visitor>> {
        let is_known = self.door().tickets.contains(&sha256(ticket));
        Ok(is_known.then(|| Visitor {
            user: None,
            asker: self.owner.clone(),
        }))
    }

    fn sign_out(&self, ticket: &str) -> Result<()> {
        self.door().tickets.retain(|it| *it != sha256(ticket));
        Ok(())
    }

    fn forget(&self, _: &Visitor, id: &str) -> Result<()> {
        let client = &self.owner.0;
        let fresh = client.engine().refresh(Refresh::Scan, &|_, _| {})?;
        let (turns, named) =
            turns_to_erase(fresh, &[id.to_owned()], &Filter::default(), &Viewer::Owner)?;
        erase_turns(client, turns, &named, &Viewer::Owner)?;
        sync_if_there_is_a_remote(&mut self.context()).context(ONLY_FORGOTTEN_HERE)
    }

    fn projects(&self, visitor: &Visitor) -> Result<Vec<(String, String)>> {
        let names = visitor.asker.ask(ProjectNames {})?.reply;
        Ok(names.into_iter().map(|it| (it.clone(), it)).collect())
    }

    fn share(&self, _: &Visitor, project_id: &str) -> Result<Option<Share>> {
        let client = self.context().client;
        let remote = Remote::load(&client.setup)?;
        let Some(remote) = remote.filter(|it| it.account.own_shares().next().is_some()) else {
            return Ok(None);
        };
        let fresh = client.engine().refresh(Refresh::Scan, &|_, _| {})?;
        let layout = &*fresh.catalog.layout;
        let customs = Customs::new(layout, &client.setup, &remote.agent_accounts);
        let mut open = layout.projects.iter().filter(|it| !it.is_restricted());
        let key = open
            .find(|it| it.id == project_id)
            .map(|it| customs.synced(it).key);
        let mut shares = remote.account.own_shares();
        Ok(shares
            .find(|it| Some(&it.project.key) == key.as_ref())
            .cloned())
    }

    fn judge_name(&self) -> Option<String> {
        Some(Judge::configured(&self.owner.0.setup).ok()??.name())
    }

    fn judge(&self, inquiry: &mut Inquiry) -> Result<Option<Verdict>> {
        let cx = self.context();
        let judge = Judge::configured(&cx.client.setup)?
            .context("there is no judge; `whydex judge enable` sets one up")?;
        verdict(&cx, &judge, inquiry)?
    }
}
