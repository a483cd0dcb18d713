//! A running server, apart from HTTP.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::http::StatusCode;

use crate::index::{Embedded, Follower, OpenSearch, Retriever};
use crate::{Caller, Refused, Store};
use whydex_core::engine::{Answer, Asker, Engine, Request};
use whydex_sources::Setup;
use whydex_text::sha256;

const TENDING_INTERVAL: Duration = Duration::from_secs(1);

pub struct Service {
    pub store: Store,
    pub setup: Setup,
    pub(crate) retriever: Box<dyn Retriever>,
    pub(crate) follower: Follower,
}

struct UserAsker {
    service: Arc<Service>,
    user: String,
}

impl Service {
    /// Its index follows the log until it is stopped, and is in the cache folder unless there is a
    /// `cluster`.
    pub fn start(store: Store, setup: Setup, cluster: Option<OpenSearch>) -> Result<Arc<Self>> {
        let setup = Setup {
            cache_dir: setup.cache_dir.join(format!("server-{}", store.id)),
            ..setup
        };
        let service = Arc::new(Self {
            retriever: match cluster {
                Some(cluster) => Box::new(cluster),
                None => Box::new(Embedded::new(setup.cache_dir.join("index"))),
            },
            follower: Follower::default(),
            store,
            setup,
        });
        let own = service.clone();
        let follow = move || own.follower.run(&*own.retriever, &own.store);
        std::thread::Builder::new().spawn(follow)?;
        let own = service.clone();
        std::thread::Builder::new().spawn(move || own.tend_store())?;
        Ok(service)
    }

    fn tend_store(&self) {
        let mut was_well = true;
        loop {
            std::thread::sleep(TENDING_INTERVAL);
            let outcome = self.store.tend();
            match &outcome {
                Ok(()) if !was_well => log::info!("the store works again"),
                Err(error) if was_well => log::error!("the store fails: {error:#}"),
                _ => {}
            }
            was_well = outcome.is_ok();
        }
    }

    /// It answers from what the caller may see at the time of each request.
    pub fn asker(self: &Arc<Self>, caller: &Caller) -> Arc<dyn Asker> {
        Arc::new(UserAsker {
            service: self.clone(),
            user: caller.user.clone(),
        })
    }

    /// An error that a caller may be given. The cause of any other is only logged.
    pub fn for_a_caller(error: anyhow::Error) -> Refused {
        error.downcast().unwrap_or_else(|error| {
            log::error!("a call failed: {error:#}");
            Refused {
                status: StatusCode::INTERNAL_SERVER_ERROR,
                message: "the server failed, and its log says why".into(),
            }
        })
    }
}

impl Asker for UserAsker {
    /// The engine is given nothing but the extract, so its own errors can tell of nothing else.
    fn answer(&self, request: &Request) -> Result<Answer> {
        let Self { service, user } = self;
        let own_folder = service
            .setup
            .cache_dir
            .join("users")
            .join(&sha256(user)[..32]);
        let engine = Engine::new(service.setup.clone().with_own_files_in(&own_folder));
        engine.answer_from_extract(user, request, |wanted| {
            Ok(service
                .gather(user, wanted)
                .map_err(Service::for_a_caller)?)
        })
    }
}
