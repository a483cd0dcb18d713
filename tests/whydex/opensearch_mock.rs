//! Stands in for OpenSearch, with the faults that a real one cannot be made to have. It keeps documents
//! by their versions, and finds all of them for any query. `.ci/cluster` runs the real one.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Json;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::{Map, Value, json};

use crate::world::text;

pub struct MockCluster {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: tokio::runtime::Runtime,
}

#[derive(Default)]
pub struct State {
    pub indexes: BTreeMap<String, Index>,
    /// Every request fails.
    pub is_down: bool,
    /// The header that a request needs.
    pub authorization: Option<&'static str>,
    pub max_request_bytes: Option<usize>,
    /// The next bulk requests with records are refused with these.
    pub bulk_statuses: VecDeque<u16>,
    /// A document with the word is refused with the status and the type, so many times.
    pub refusals: Vec<(&'static str, u16, &'static str, u32)>,
    /// Whether only an index that answers queries takes documents.
    pub stalls_new_indexes: bool,
    /// Fields that replace those of a search's reply.
    pub search_faults: Map<String, Value>,
    /// Every record that was sent, as JSON.
    pub received: Vec<String>,
}

pub struct Index {
    pub definition: Value,
    aliases: Map<String, Value>,
    pub documents: BTreeMap<String, (u64, Value)>,
}

impl MockCluster {
    pub fn new() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let (status, reply) = shared
                .lock()
                .unwrap()
                .answer(&method, &uri, &headers, &body);
            (StatusCode::from_u16(status).unwrap(), Json(reply))
        };
        let routes = (axum::Router::new().fallback(answer)).layer(DefaultBodyLimit::disable());
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"));
        let listener = listener.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self {
            url,
            state,
            _runtime: runtime,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn failure(status: u16, name: &str) -> (u16, Value) {
    let error = json!({ "type": name, "reason": "it quotes the canaryword" });
    (status, json!({ "status": status, "error": error }))
}

impl State {
    pub fn names(&self) -> Vec<String> {
        self.indexes.keys().cloned().collect()
    }

    fn answer(&mut self, method: &Method, uri: &Uri, head: &HeaderMap, body: &str) -> (u16, Value) {
        let given = head.get("authorization").map(|it| it.to_str().unwrap());
        if self.is_down {
            return failure(503, "cluster_manager_not_discovered_exception");
        } else if given != self.authorization {
            return failure(401, "security_exception");
        } else if self.max_request_bytes.is_some_and(|it| body.len() > it) {
            return (413, Value::Null);
        }
        let path = &uri.path()[1..];
        let (target, action) = path.split_once('/').unwrap_or((path, ""));
        let request: Value = serde_json::from_str(body).unwrap_or_default();
        let mut indexes = self.indexes.iter();
        let named = indexes.find(|(name, it)| *name == target || it.aliases.contains_key(target));
        let reply = match (method.as_str(), action, named.map(|it| it.0.clone())) {
            ("GET", "_alias", _) => Value::from_iter(
                (self.indexes.iter()).map(|(name, it)| (name, json!({ "aliases": it.aliases }))),
            ),
            ("PUT", "", None) => self.create(target, request),
            ("POST", "", None) => self.swap(&request["actions"]),
            (_, _, None) => return failure(404, "index_not_found_exception"),
            ("DELETE", _, Some(name)) => json!(self.indexes.remove(&name).is_some()),
            (_, "_mget", Some(name)) => self.indexes[&name].get(&request["ids"]),
            (_, "_search", Some(name)) => self.search(&name, &request),
            (_, "_bulk", Some(name)) => return self.bulk(&name, body),
            _ => json!({ "_shards": { "failed": 0 } }),
        };
        (200, reply)
    }

    fn create(&mut self, name: &str, definition: Value) -> Value {
        let index = Index {
            aliases: definition["aliases"].as_object().unwrap().clone(),
            documents: BTreeMap::new(),
            definition,
        };
        json!(self.indexes.insert(name.into(), index).is_none())
    }

    fn swap(&mut self, actions: &Value) -> Value {
        for action in actions.as_array().unwrap() {
            if let Some(add) = action.get("add") {
                let index = self.indexes.get_mut(text(&add["index"])).unwrap();
                index.aliases.insert(text(&add["alias"]).into(), json!({}));
            } else {
                self.indexes.remove(text(&action["remove_index"]["index"]));
            }
        }
        json!({})
    }

    fn bulk(&mut self, name: &str, body: &str) -> (u16, Value) {
        if self.stalls_new_indexes && self.indexes[name].aliases.len() == 1 {
            return failure(403, "cluster_block_exception");
        } else if !body.contains("cursor")
            && let Some(status) = self.bulk_statuses.pop_front()
        {
            return failure(status, "rejected_execution_exception");
        }
        let lines = Vec::from_iter(body.lines());
        let items = lines
            .chunks(2)
            .map(|it| json!({ "index": self.put(name, it[0], it[1]) }));
        (200, json!({ "items": Value::from_iter(items) }))
    }

    fn put(&mut self, name: &str, action: &str, document: &str) -> Value {
        self.received.push(document.into());
        let mut refusals = self.refusals.iter_mut();
        if let Some((_, status, cause, times)) =
            refusals.find(|(word, .., times)| document.contains(*word) && *times > 0)
        {
            *times -= 1;
            return failure(*status, cause).1;
        }
        let [action, document] = [action, document].map(|it| it.parse::<Value>().unwrap());
        let (id, version) = (text(&action["index"]["_id"]), &action["index"]["version"]);
        let documents = &mut self.indexes.get_mut(name).unwrap().documents;
        if documents.get(id).map(|it| it.0) >= version.as_u64() {
            return failure(409, "version_conflict_engine_exception").1;
        }
        documents.insert(id.into(), (version.as_u64().unwrap(), document));
        json!({ "status": 201 })
    }

    fn search(&self, name: &str, request: &Value) -> Value {
        let documents = self.indexes[name].documents.values();
        let numbers = documents.filter_map(|(_, it)| it.get("number"));
        let tests = request["aggs"]["tests"]["filters"]["filters"].as_array();
        let buckets = vec![json!({ "doc_count": 1 }); tests.map_or(0, Vec::len)];
        let hits = Value::from_iter(numbers.map(|it| json!({ "sort": [1.0, it] })));
        let mut reply = json!({
            "timed_out": false, "_shards": { "failed": 0 },
            "hits": { "total": { "value": 9 }, "hits": hits },
            "aggregations": { "head": { "value": 9 }, "body": { "value": 9 }, "tests": { "buckets": buckets } },
        });
        (reply.as_object_mut().unwrap()).extend(self.search_faults.clone());
        reply
    }
}

impl Index {
    fn get(&self, ids: &Value) -> Value {
        let document = |id| json!({ "_source": self.documents.get(text(id)).map(|it| &it.1) });
        json!({ "docs": Value::from_iter(ids.as_array().unwrap().iter().map(document)) })
    }
}
