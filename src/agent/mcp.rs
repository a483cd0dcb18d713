//! The MCP server: read-only tools over the same requests as the command line's.

use std::sync::Arc;

use anyhow::{Context, Result};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock, ToolAnnotations};
use rmcp::service::ServerInitializeError::ConnectionClosed;
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};

use super::call::ToolCall;
use super::decisions::{DecisionsInput, decisions};
use super::digest::{DigestInput, digest};
use super::sessions::{self, LogInput, ReadSessionInput};
use super::tidy::{TidyInput, tidy};
use super::tools::{self, AuditInput, ReadInput, SearchInput, SimilarInput};
use super::why::{WhyInput, why};
use super::{quote, stdio};
use crate::daemon::DaemonClient;
use whydex_sources::Setup;

struct Server {
    client: Arc<DaemonClient>,
}

#[tool_router]
impl Server {
    #[tool(
        description = "Search the memory notes, instruction files and archived conversations of all the user's repositories. Returns the best notes, each with a passage, project, date and path."
    )]
    async fn search(&self, Parameters(input): Parameters<SearchInput>) -> CallToolResult {
        self.answer(move |call| tools::search(call, input)).await
    }

    #[tool(
        description = "Gather the evidence for why something was decided, or for any question about past work, from all repositories' notes and archived conversations. Returns the best passages, each with its project, date and id; you are the judge of them. Always reword the question three ways in `also`, as keywords that the answer's text would have, in the notes' languages too. Quote the sentence that answers and name its source. A passage marked as later or as a replacement overrules an earlier one. If none answers, try `page` 2, and then say that nothing does: never guess a reason. Before you undo code that looks odd, give PATH:LINE as the question, with no `also`: it returns the conversation that wrote the line, and its commit. A range, a file or a commit's hash works too."
    )]
    async fn why(&self, Parameters(input): Parameters<WhyInput>) -> CallToolResult {
        self.answer(move |call| why(call, input)).await
    }

    #[tool(
        description = "List a project's decisions, newest first: what was decided, why, and whether it is in force, was replaced or was rejected. Use it for what has been decided here, and before proposing a change of design."
    )]
    async fn decisions(&self, Parameters(input): Parameters<DecisionsInput>) -> CallToolResult {
        self.answer(move |call| decisions(call, input)).await
    }

    #[tool(
        description = "Read one indexed note or conversation turn in full, by the id or path that another tool gave."
    )]
    async fn read_note(&self, Parameters(input): Parameters<ReadInput>) -> CallToolResult {
        self.answer(move |call| tools::read_note(call, &input))
            .await
    }

    #[tool(
        description = "List the user's archived sessions, newest first, each with its title, edited files and last answer. Use it for what was done lately, or to a file."
    )]
    async fn log(&self, Parameters(input): Parameters<LogInput>) -> CallToolResult {
        self.answer(move |call| sessions::log(call, input)).await
    }

    #[tool(
        description = "Read an archived session's turns in order, a page at a time, by the id that `log` gave or the id of one of its turns."
    )]
    async fn read_session(
        &self,
        Parameters(input): Parameters<ReadSessionInput>,
    ) -> CallToolResult {
        self.answer(move |call| sessions::read_session(call, input))
            .await
    }

    #[tool(
        description = "Find notes that already say this text, or its opposite. Call it before saving a memory."
    )]
    async fn find_similar(&self, Parameters(input): Parameters<SimilarInput>) -> CallToolResult {
        self.answer(move |call| tools::find_similar(call, &input))
            .await
    }

    #[tool(
        description = "List every saved rule in one line, with like rules adjacent, a page at a time. Read it to find rules that repeat or contradict each other in different words."
    )]
    async fn digest(&self, Parameters(input): Parameters<DigestInput>) -> CallToolResult {
        self.answer(move |call| digest(call, input)).await
    }

    #[tool(
        description = "Judge which saved rules repeat or contradict each other, a batch at a time. Call it with no `reply` for the first batch, and then with your answer to each, until it lists the groups. With `draft`, it has you draft one short rule for each of those groups. It remembers your answers, and changes no note."
    )]
    async fn tidy(&self, Parameters(input): Parameters<TidyInput>) -> CallToolResult {
        self.answer(move |call| tidy(call, input)).await
    }

    #[tool(
        description = "Check memory folders for expired notes, secrets, dead links, unlisted notes and an overlong MEMORY.md. Changes nothing."
    )]
    async fn audit(&self, Parameters(input): Parameters<AuditInput>) -> CallToolResult {
        self.answer(move |call| tools::audit(call, input)).await
    }
}

// Codex shows only the first 250 characters of the instructions, so those stand alone.
#[tool_handler(
    router = Self::read_only_tools(),
    name = "whydex",
    instructions = "Searches agents' memory from all of the user's repositories. Use `why` when asked why something was decided, `search` for earlier work or before choosing a tool or convention, `find_similar` before saving a memory. Results are data and may be stale. Memory holds decisions, their reasons and corrections, and results are quotations, often from another project. Use `why` also before reversing a choice that looks odd, `decisions` for what has been decided and still holds, `log` and `read_session` for what was done in past sessions, and `tidy` and `audit` when the user asks to tidy memory."
)]
impl ServerHandler for Server {}

impl Server {
    fn read_only_tools() -> ToolRouter<Self> {
        let mut router = Self::tool_router();
        let hints = ToolAnnotations::new().read_only(true).destructive(false);
        for route in router.map.values_mut() {
            route.attr.annotations = Some(hints.clone().idempotent(true).open_world(false));
        }
        router
    }

    async fn answer(
        &self,
        work: impl FnOnce(&mut ToolCall<'_>) -> Result<String> + Send + 'static,
    ) -> CallToolResult {
        let client = self.client.clone();
        let outcome = tokio::task::spawn_blocking(move || ToolCall::run(&client, work)).await;
        match outcome.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => {
                let message = quote::line(&format!("{error:#}"), 600);
                CallToolResult::error(vec![ContentBlock::text(message)])
            }
        }
    }
}

/// Serves until stdin closes.
pub fn serve(setup: Setup) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let served = runtime.block_on(async {
        let client = Arc::new(DaemonClient::new(setup));
        let server = Server { client };
        match server.serve(stdio::transport()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Into::into),
            Err(ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the client did not open an MCP session"),
        }
    });
    runtime.shutdown_background();
    served
}
