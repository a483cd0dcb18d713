//! Search by meaning, as a part.

use anyhow::Result;

use super::part::{Check, Part, State};
use crate::cli::context::Context;
use crate::cli::semantic::{
    TURNS_EMBEDDED_AT_ONCE, embed_backlog, enable, megabytes, suggest_multilingual,
};
use whydex_models::{Models, READER};

pub struct Semantic;

impl Part for Semantic {
    fn name(&self) -> &'static str {
        "semantic"
    }

    fn check(&self, cx: &mut Context) -> Result<Check> {
        let models = Models::new(&cx.client.setup);
        let mut warnings = Vec::new();
        let embedder = models.embedder(&mut warnings);
        let problem = |message| Ok(Check::new(State::Problem, message).mended_by_setup(self));
        if let Some(warning) = warnings.first() {
            return problem(format!("Search by meaning is off: {warning}."));
        }
        let Some(embedder) = embedder else {
            return Ok(Check::new(State::Off, "Search by meaning is off.").mended_by_setup(self));
        };
        let on = format!(
            "Search by meaning is on, with the {} model",
            embedder.model().name
        );
        match embedder.load().and_then(|()| models.reader()) {
            Err(error) => problem(format!("Search by meaning is on, but {error:#}.")),
            // It is whole without the reader, which some leave out on purpose.
            Ok(None) => {
                Ok(Check::new(State::Ok, format!("{on} and no reader.")).mended_by_setup(self))
            }
            Ok(Some(_)) => Ok(Check::new(State::Ok, format!("{on} and the reader."))),
        }
    }

    fn offer(&self, cx: &Context) -> String {
        let chosen = Models::new(&cx.client.setup).chosen().model();
        let bytes = chosen.model.download_bytes() + READER.download_bytes();
        format!(
            "Download two models from Hugging Face, at most {}, to find notes by meaning and to \
             answer `why` better",
            megabytes(bytes)
        )
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        enable(cx, None, None)?;
        let fresh = cx.refresh()?;
        embed_backlog(cx, &fresh, TURNS_EMBEDDED_AT_ONCE)?;
        suggest_multilingual(cx, &fresh.catalog);
        Ok("Turned search by meaning on.".into())
    }

    fn offer_removal(&self) -> String {
        "Turn search by meaning off".into()
    }

    fn turn_off(&self, cx: &mut Context) -> Result<String> {
        let models = Models::new(&cx.client.setup);
        models.disable()?;
        Ok(format!(
            "Turned search by meaning off. The models stay in {}.",
            cx.console.path(models.folder())
        ))
    }
}
