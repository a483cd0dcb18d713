//! `whydex semantic`, and search by meaning as a part that `setup` turns on.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::context::{Context, Exit, example};
use super::parts::{Check, PartState, SetupPart};
use super::progress::Bar;
use whydex_core::catalog::Catalog;
use whydex_core::engine::{Fresh, SemanticStatus};
use whydex_models::{EMBEDDING_MODELS, EmbeddingModel, MULTILINGUAL, Model, ModelOrigin, Models};
use whydex_text::counted;

/// An error page is shorter than this, and gets only its error message.
const ANNOUNCED_AFTER_BYTES: u64 = 1 << 14;
/// A large archive takes hours, so only the daemon and `whydex index` embed all of it.
pub const TURNS_EMBEDDED_AT_ONCE: usize = 500;

/// Turn search by meaning on or off
#[derive(clap::Args)]
#[command(after_help = example("whydex semantic enable"))]
pub struct SemanticArgs {
    #[command(subcommand)]
    action: SemanticAction,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum SemanticAction {
    /// Download the model, embed the notes, and rank by meaning as well as by words
    ///
    /// Only this download uses the network. HF_ENDPOINT names a mirror of Hugging Face, and HF_TOKEN and
    /// HF_HUB_OFFLINE are honoured.
    #[command(after_help = example(
        "whydex semantic enable\n\
         whydex semantic enable --model multilingual\n\
         whydex semantic enable --model-dir ~/Downloads/models"
    ))]
    Enable {
        /// The embedding model: english (24 MB), or multilingual (223 MB), which finds notes across
        /// languages. The default is the last one chosen, and english at first
        #[arg(long, value_name = "NAME", value_parser = model_by_name(), ignore_case = true)]
        model: Option<&'static EmbeddingModel>,
        /// Take the models' files from this folder, and download nothing
        #[arg(long, value_name = "DIR")]
        model_dir: Option<PathBuf>,
    },
    /// Rank by words alone. The models and the vectors are kept
    #[command(after_help = example("whydex semantic disable"))]
    Disable,
    /// Show whether it is on, with which models, and how many notes are embedded
    #[command(after_help = example("whydex semantic status --json"))]
    Status,
}

#[derive(Serialize)]
struct SemanticReport {
    #[serde(flatten)]
    status: SemanticStatus,
    /// A value for `--model` that would suit the notes better.
    suggested_model: Option<&'static str>,
}

fn model_by_name() -> impl TypedValueParser<Value = &'static EmbeddingModel> {
    PossibleValuesParser::new(EMBEDDING_MODELS.map(|model| model.name))
        .try_map(|name| EmbeddingModel::named(&name).ok_or("no such model"))
}

impl SemanticArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let semantic = &cx.client.engine().semantic;
        let fresh = match &self.action {
            SemanticAction::Enable { model, model_dir } => {
                enable(cx, *model, model_dir.as_deref())?
            }
            SemanticAction::Disable => semantic.models.disable().and_then(|()| cx.refresh())?,
            SemanticAction::Status => cx.refresh()?,
        };
        let mut warnings = fresh.general_warnings();
        let status = semantic.status(&fresh, &mut warnings);
        let foreign_share = semantic.share_calling_for_multilingual(&fresh.catalog);
        cx.report(&warnings);
        if self.json {
            cx.console.json_lines([SemanticReport {
                status,
                suggested_model: foreign_share.map(|_| MULTILINGUAL.name),
            }])?;
            return Ok(Exit::Done);
        }
        let mut lines = vec![format!("Search by meaning is {}", describe(&status))];
        if status.pending_turns > 0 {
            lines.push(format!(
                "{} older turns are found by their words only until the daemon, the plugin or `whydex index` embeds them",
                status.pending_turns
            ));
        }
        if let (Some(share), SemanticAction::Enable { .. } | SemanticAction::Status) =
            (foreign_share, self.action)
        {
            lines.push(multilingual_offer(share));
        }
        for line in lines {
            cx.console.line(cx.console.plain(line));
        }
        Ok(Exit::Done)
    }
}

pub struct SemanticPart;

impl SetupPart for SemanticPart {
    fn name(&self) -> &'static str {
        "semantic"
    }

    fn check(&self, cx: &mut Context) -> Result<Check> {
        let models = Models::new(&cx.client.setup);
        let mut warnings = Vec::new();
        let embedder = models.embedder(&mut warnings);
        let problem = |message| Ok(Check::new(PartState::Problem, message).mended_by_setup(self));
        if let Some(warning) = warnings.first() {
            return problem(format!("Search by meaning is off: {warning}."));
        }
        let Some(embedder) = embedder else {
            return Ok(
                Check::new(PartState::Off, "Search by meaning is off.").mended_by_setup(self)
            );
        };
        let name = embedder.model().name;
        match embedder.load() {
            Err(error) => problem(format!("Search by meaning is on, but {error:#}.")),
            Ok(()) => Ok(Check::new(
                PartState::Ok,
                format!("Search by meaning is on, with the {name} model."),
            )),
        }
    }

    fn offer(&self, cx: &Context) -> String {
        let chosen = Models::new(&cx.client.setup).chosen().model();
        let size = megabytes(chosen.model.download_bytes());
        format!("Download a model of {size} from Hugging Face, to find notes by meaning")
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        let fresh = enable(cx, None, None)?;
        suggest_multilingual(cx, &fresh.catalog);
        Ok("Turned search by meaning on.".into())
    }

    fn offer_removal(&self) -> String {
        "Turn search by meaning off".into()
    }

    fn turn_off(&self, cx: &mut Context) -> Result<String> {
        let models = Models::new(&cx.client.setup);
        models.disable()?;
        let folder = cx.console.path(models.folder());
        Ok(format!(
            "Turned search by meaning off. The models stay in {folder}."
        ))
    }
}

/// Installs the model and embeds the notes. It is on before they are embedded, so `index` and the
/// daemon carry on after an interruption.
fn enable(
    cx: &Context,
    model: Option<&'static EmbeddingModel>,
    model_dir: Option<&Path>,
) -> Result<Fresh> {
    let models = &cx.client.engine().semantic.models;
    let model = model.unwrap_or_else(|| models.chosen().model());
    let origin = model_dir.map_or(ModelOrigin::Hub, ModelOrigin::Folder);
    models.enable(model, origin, &progress_of(cx, &model.model, origin))?;
    let fresh = cx.refresh()?;
    embed_backlog(cx, &fresh, TURNS_EMBEDDED_AT_ONCE)?;
    Ok(fresh)
}

/// Says what is being downloaded once its bytes begin to arrive, and then shows a bar.
fn progress_of(cx: &Context, model: &Model, origin: ModelOrigin<'_>) -> impl Fn(u64, u64) {
    let is_download = matches!(origin, ModelOrigin::Hub);
    let action = if is_download {
        "Downloading"
    } else {
        "Copying"
    };
    let bar = Bar::bytes(action).updater();
    let is_announced = Cell::new(false);
    move |done, total| {
        if is_download && done >= ANNOUNCED_AFTER_BYTES && !is_announced.replace(true) {
            let (repository, size) = (model.repository, megabytes(total));
            cx.console
                .remark(&format!("Downloading {repository} ({size})"));
        }
        bar(done, total);
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{:.0}", ByteSize::b(bytes).display().si())
}

fn multilingual_offer(foreign_share: f32) -> String {
    format!(
        "About {:.0}% of the notes are not in English: `whydex semantic enable --model {}` ({}) \
         finds notes across languages",
        100.0 * foreign_share,
        MULTILINGUAL.name,
        megabytes(MULTILINGUAL.model.download_bytes())
    )
}

pub fn suggest_multilingual(cx: &Context, catalog: &Catalog) {
    let semantic = &cx.client.engine().semantic;
    if let Some(share) = semantic.share_calling_for_multilingual(catalog) {
        cx.console
            .remark(&format!("{}.", multilingual_offer(share)));
    }
}

pub fn describe(status: &SemanticStatus) -> String {
    if !status.enabled {
        return "off; `whydex semantic enable` turns it on".into();
    }
    match &status.problem {
        Some(problem) => format!("on, but {problem}"),
        None => format!(
            "on, with {}: {} embedded, {} waiting",
            status.model,
            counted(status.embedded, "note"),
            status.pending
        ),
    }
}

/// Returns how many more texts can now be found by meaning.
pub fn embed_backlog(cx: &Context, fresh: &Fresh, most_turns: usize) -> Result<usize> {
    let semantic = &cx.client.engine().semantic;
    semantic.warm_up()?;
    let mut embedded = 0;
    for catalog in fresh.catalogs() {
        let mut backlog = semantic.backlog(catalog);
        if catalog.holds_turns() {
            backlog.truncate(most_turns);
        }
        embedded += semantic.count_unembedded(catalog, &backlog);
        let threads = rayon::current_num_threads().min(8);
        let bar = Bar::files("Embedding").updater();
        semantic.embed_documents(catalog, &backlog, threads, &bar)?;
        semantic.compact(catalog)?;
    }
    Ok(embedded)
}
