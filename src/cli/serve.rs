//! `whydex serve`, and the operator's commands for tokens.

use std::net::SocketAddr;

use anyhow::Result;

use super::context::{Context, Exit, example};
use whydex_server::{Layout, OpenSearch, Service, Store};
use whydex_text::day;

/// Serve one memory to your machines and your team
#[derive(clap::Args)]
#[command(after_help = example("whydex serve token add USER --device laptop\nwhydex serve"))]
pub struct ServeArgs {
    #[command(subcommand)]
    action: Option<ServeAction>,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7439")]
    listen: SocketAddr,
    /// A postgres:// URL, or an SQLite file. The default is server/server.db in the data folder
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
    },
    /// List the tokens, with their ids
    #[command(after_help = example("whydex serve token list --json"))]
    List,
    /// Make a token useless at once
    #[command(after_help = example("whydex serve token revoke 3fa9c1d207"))]
    Revoke { id: String },
}

impl ClusterArgs {
    fn cluster(&self) -> Result<Option<OpenSearch>> {
        let (shards, replicas) = (self.shards, self.replicas);
        let new = || OpenSearch::new(&self.opensearch, Layout { shards, replicas });
        (!self.opensearch.is_empty()).then(new).transpose()
    }
}

impl ServeArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let setup = cx.client.setup.clone();
        let cluster = self.cluster.cluster()?;
        let store = Store::open(self.database.as_deref(), &setup)?;
        match self.action {
            None => whydex_server::serve(Service::start(store, setup, cluster)?, self.listen)?,
            Some(ServeAction::Reindex) => {
                store.ask_for_a_rebuild()?;
                (cx.console).line("The servers will build a new index.");
            }
            Some(ServeAction::Token(TokenAction::Add { user, device })) => {
                let token = store.add_token(&user, device.as_deref(), setup.clock.now())?;
                cx.console.line(token);
            }
            Some(ServeAction::Token(TokenAction::List)) if self.json => {
                cx.console.json_lines(store.tokens()?)?;
            }
            Some(ServeAction::Token(TokenAction::List)) => {
                let rows = store.tokens()?.into_iter().map(|it| {
                    let state = if it.revoked { "revoked" } else { "valid" };
                    let device = it.device.unwrap_or_default();
                    vec![it.id, it.user, device, day(it.created), state.into()]
                });
                (cx.console).table(&["id", "user", "device", "created", "state"], &[], rows);
            }
            Some(ServeAction::Token(TokenAction::Revoke { id })) => store.revoke_token(&id)?,
        }
        Ok(Exit::Done)
    }
}
