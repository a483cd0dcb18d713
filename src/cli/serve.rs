//! `whydex serve`, and the operator's commands for tokens.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::context::{Context, Exit, example};
use crate::agent;
use whydex_server::{Issuer, Layout, Listening, OpenSearch, Service, Site, Store, TlsFiles, Token};
use whydex_text::day;

const DATABASE_VARIABLE: &str = "WHYDEX_DATABASE";

/// Serve one memory to your machines and your team
#[derive(clap::Args)]
#[command(after_help = example("whydex serve token add USER --device laptop\nwhydex serve"))]
pub struct ServeArgs {
    #[command(subcommand)]
    action: Option<ServeAction>,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7439")]
    listen: SocketAddr,
    /// The certificate chain for TLS, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The https:// address of a proxy that does TLS in front of the server
    #[arg(long, value_name = "URL", conflicts_with = "public_url")]
    behind_proxy: Option<String>,
    /// The address by which callers know the server, if it is not the one that it listens on
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Also take the access tokens of this OAuth issuer, at /mcp
    #[arg(long, global = true, value_name = "URL")]
    oauth_issuer: Option<String>,
    /// The audience that those tokens must name, if it is not the URL of /mcp
    #[arg(long, value_name = "AUDIENCE", requires = "oauth_issuer")]
    oauth_audience: Option<String>,
    /// A postgres:// URL, or an SQLite file. The default is $WHYDEX_DATABASE, or else
    /// server/server.db in the data folder
    #[arg(long, global = true, value_name = "URL")]
    database: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Args)]
struct ClusterArgs {
    /// Keep the index in OpenSearch. Name several nodes with commas between
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    opensearch: Vec<String>,
    /// Into how many parts a new index in OpenSearch is split
    #[arg(long, value_name = "N", default_value_t = 4, requires = "opensearch")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    shards: u16,
    /// How many further copies of each part are kept, as far as there are nodes
    #[arg(long, value_name = "N", default_value_t = 1, requires = "opensearch")]
    replicas: u16,
}

#[derive(clap::Subcommand)]
enum ServeAction {
    /// Have the running servers build their index again
    #[command(after_help = example("whydex serve reindex"))]
    Reindex,
    /// Let a device in, or shut it out
    #[command(subcommand, after_help = example("whydex serve token list"))]
    Token(TokenAction),
}

#[derive(clap::Subcommand)]
enum TokenAction {
    /// Print a new token for one device of a user. It is never shown again
    #[command(after_help = example("whydex serve token add USER --device laptop"))]
    Add {
        user: String,
        /// What the device is called in listings, and beside its notes
        #[arg(long, value_name = "NAME")]
        device: Option<String>,
        /// Print no token, and let in whoever has this `sub` at --oauth-issuer
        #[arg(long, value_name = "SUB")]
        oauth_subject: Option<String>,
    },
    /// List the tokens, with their ids
    #[command(after_help = example("whydex serve token list --json"))]
    List,
    /// Make a token useless at once
    #[command(after_help = example("whydex serve token revoke 3fa9c1d207"))]
    Revoke { id: String },
    /// Let a token read again that is held after a restore
    #[command(after_help = example("whydex serve token confirm 3fa9c1d207"))]
    Confirm {
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Every token that is held. Revoke first those that should not be valid
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}

impl ClusterArgs {
    fn cluster(&self) -> Result<Option<OpenSearch>> {
        let (shards, replicas) = (self.shards, self.replicas);
        let new = || OpenSearch::new(&self.opensearch, Layout { shards, replicas });
        (!self.opensearch.is_empty()).then(new).transpose()
    }
}

impl ServeArgs {
    fn listening(&self) -> Result<Listening> {
        let tls = self.tls_cert.clone().zip(self.tls_key.clone());
        let public_url = self.behind_proxy.as_ref().or(self.public_url.as_ref());
        let listening = Listening {
            address: self.listen,
            tls: tls.map(|(certificate, key)| TlsFiles { certificate, key }),
            is_behind_proxy: self.behind_proxy.is_some(),
            public_url: public_url.map(|it| Site::parse(it)).transpose()?,
        };
        listening.check().map(|()| listening)
    }

    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let setup = cx.client.setup.clone();
        let listening = self.listening()?;
        let cluster = self.cluster.cluster()?;
        let from_environment = || {
            std::env::var(DATABASE_VARIABLE)
                .ok()
                .filter(|it| !it.is_empty())
        };
        let database = self.database.clone().or_else(from_environment);
        let store = Store::open(database.as_deref(), &setup)?;
        match self.action {
            None => {
                let service = Service::start(store, setup, cluster)?;
                whydex_server::serve(&service, &listening, |site| {
                    let audience = self
                        .oauth_audience
                        .unwrap_or_else(|| agent::http::resource(site));
                    let issuer = self.oauth_issuer.map(|url| Issuer::new(&url, audience));
                    Ok(agent::http::routes(site, issuer.transpose()?))
                })?;
            }
            Some(ServeAction::Reindex) => {
                store.ask_for_a_rebuild()?;
                (cx.console).line("The servers will build a new index.");
            }
            Some(ServeAction::Token(TokenAction::Add {
                user,
                device,
                oauth_subject: Some(subject),
            })) => {
                let issuer = self
                    .oauth_issuer
                    .context("--oauth-subject needs --oauth-issuer")?;
                Issuer::check_url(&issuer)?;
                let device = device.as_deref().unwrap_or("oauth");
                let added =
                    store.add_subject(&user, device, (&issuer, &subject), setup.clock.now())?;
                report(cx, self.json, &added, "now stands for that subject at /mcp")?;
            }
            Some(ServeAction::Token(TokenAction::Add { user, device, .. })) => {
                let token = store.add_token(&user, device.as_deref(), setup.clock.now())?;
                let added = store.token(&Token::id_of(&token))?;
                if self.json {
                    let mut row = serde_json::to_value(added)?;
                    row["token"] = token.into();
                    cx.console.json_lines([row])?;
                } else {
                    cx.console.remark(&format!(
                        "{} is not shown again. `whydex remote add URL` reads it on the device.",
                        described(&added)
                    ));
                    cx.console.line(token);
                }
            }
            Some(ServeAction::Token(TokenAction::List)) if self.json => {
                cx.console.json_lines(store.tokens()?)?;
            }
            Some(ServeAction::Token(TokenAction::List)) => {
                let rows = store.tokens()?.into_iter().map(|it| {
                    let state = match (it.revoked, it.held) {
                        (true, _) => "revoked",
                        (_, true) => "held",
                        _ => "valid",
                    };
                    let device = it.device.unwrap_or_default();
                    vec![it.id, it.user, device, day(it.created), state.into()]
                });
                (cx.console).table(&["id", "user", "device", "created", "state"], &[], rows);
            }
            Some(ServeAction::Token(TokenAction::Revoke { id })) => {
                store.revoke_token(&store.token(&id)?)?;
                report(cx, self.json, &store.token(&id)?, "is revoked")?;
            }
            Some(ServeAction::Token(TokenAction::Confirm { id, .. })) => {
                let chosen = match id {
                    Some(id) => vec![store.token(&id)?],
                    None => store.tokens()?.into_iter().filter(|it| it.held).collect(),
                };
                if chosen.is_empty() {
                    cx.console.remark("No token is held.");
                }
                for token in chosen {
                    store.confirm_token(&token)?;
                    report(cx, self.json, &store.token(&token.id)?, "is valid")?;
                }
            }
        }
        Ok(Exit::Done)
    }
}

fn report(cx: &mut Context, is_json: bool, token: &Token, state: &str) -> Result<()> {
    if is_json {
        return cx.console.json_lines([token]);
    }
    cx.console.line(format!("{} {state}.", described(token)));
    Ok(())
}

fn described(
    Token {
        id, user, device, ..
    }: &Token,
) -> String {
    let device = device.as_ref().map(|it| format!(" on {it}"));
    format!("Token {id}, of {user}{},", device.unwrap_or_default())
}
