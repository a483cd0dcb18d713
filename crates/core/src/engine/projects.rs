//! Keeps the layout in step with the workplaces that come up in one refresh.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashSet;

pub use whydex_sources::change_privacy_records;
use whydex_sources::{Disk, Layout, Setup, Workplace, discover};

/// The layout of one refresh. It is discovered anew whenever a workplace comes up that it lacks.
pub(super) struct Locator<'a> {
    setup: &'a Setup,
    pub disk: Disk<'a>,
    layout: Option<Arc<Layout>>,
    pub warnings: Vec<String>,
}

impl<'a> Locator<'a> {
    /// `known` is an earlier layout that still holds.
    pub fn new(setup: &'a Setup, disk: Disk<'a>, known: Option<Arc<Layout>>) -> Self {
        Self {
            setup,
            disk,
            layout: known,
            warnings: Vec::new(),
        }
    }

    pub fn layout_with(&mut self, workplaces: &[Workplace]) -> Result<Arc<Layout>> {
        let mut all = BTreeSet::new();
        if let Some(layout) = &self.layout {
            if workplaces
                .iter()
                .all(|it| layout.workplaces.contains_key(&it.id()))
            {
                return Ok(layout.clone());
            }
            all.extend(layout.workplaces.values().cloned());
        }
        all.extend(workplaces.iter().cloned());
        let mut warnings = Vec::new();
        let layout = discover(self.setup, &all, self.disk, &mut warnings)?;
        warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.extend(warnings);
        Ok(self.layout.insert(layout.into()).clone())
    }

    /// By their ids.
    pub fn excluded_among(&mut self, workplaces: &[Workplace]) -> Result<HashSet<u64>> {
        let layout = self.layout_with(workplaces)?;
        let ids = workplaces.iter().map(Workplace::id);
        Ok(ids.filter(|&id| layout.turn_place(id).is_none()).collect())
    }
}
