//! What there is, unranked: the notes, one note, the projects.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Filter, NoteInfo, Selection};
use crate::index::Doc;
use crate::note::Source;
use crate::note::load_limit::Load;
use crate::sources::{INDEX_FILE, Place, Project, ProjectKind, Repository, Role, read_note};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shown {
    #[serde(flatten)]
    pub note: NoteInfo,
    pub body: String,
    /// The whole file, frontmatter and all.
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectInfo {
    pub project: String,
    pub project_id: String,
    pub project_path: Option<PathBuf>,
    /// `resolved`, `missing`, `ambiguous` or `unknown`; `None` for what is not a repository.
    pub resolution: Option<String>,
    /// Its folders of notes and its instruction files.
    pub locations: Vec<PathBuf>,
    pub notes: usize,
    pub types: BTreeMap<String, usize>,
    pub instruction_files: usize,
    pub modified: Option<Timestamp>,
    pub load_share: Option<f64>,
    pub memory_enabled: bool,
    pub private: bool,
}

/// One row a file, by project and path. A MEMORY.md is no note, and is listed only when asked for.
pub fn list(catalog: &Catalog, filter: &Filter, selection: &Selection) -> Vec<NoteInfo> {
    let is_listed = |&doc: &Doc| {
        let row = catalog.snapshot.row(doc);
        selection.admits(row) && (row.source != Source::MemoryIndex || !filter.sources.is_empty())
    };
    let docs: Vec<Doc> = catalog.files().filter(is_listed).collect();
    let mut notes: Vec<NoteInfo> = docs
        .par_iter()
        .filter_map(|&doc| Some(catalog.info(&catalog.load_file(doc)?)))
        .collect();
    notes.sort_by(|a, b| {
        (&a.project_id, a.path.as_os_str()).cmp(&(&b.project_id, b.path.as_os_str()))
    });
    notes
}

pub fn show(catalog: &Catalog, name: &str, selection: &Selection) -> Result<Option<Shown>> {
    let Some(doc) = catalog.find(name, |doc| {
        selection.admits_place(catalog.snapshot.row(doc).place)
    })?
    else {
        return Ok(None);
    };
    let Some(loaded) = catalog.load_file(doc) else {
        return Ok(None);
    };
    let read = read_note(&loaded.path)?;
    let as_written = read.parse(&loaded.path);
    let note = NoteInfo {
        name: as_written.name,
        description: as_written.description,
        ..catalog.info(&loaded)
    };
    Ok(Some(Shown {
        note,
        body: as_written.body,
        text: read.text,
    }))
}

/// `memory_forced` is what the asker's `CLAUDE_CODE_DISABLE_AUTO_MEMORY` forces, if anything.
pub fn projects(catalog: &Catalog, memory_forced: Option<bool>) -> Vec<ProjectInfo> {
    let layout = &catalog.layout;
    let mut infos: Vec<ProjectInfo> = layout
        .projects
        .iter()
        .map(|project| empty_info(project, memory_forced))
        .collect();
    for place in &layout.places {
        let info = &mut infos[place.project];
        info.locations.push(place.path.clone());
        info.private |= place.is_private && place.role != Role::Instructions;
        info.load_share = load_share(place, layout.project_of(place))
            .into_iter()
            .chain(info.load_share)
            .reduce(f64::max);
    }
    let mut type_names = HashMap::<u64, String>::default();
    for doc in catalog.files() {
        let (row, info) = (
            catalog.snapshot.row(doc),
            &mut infos[catalog.place(doc).project],
        );
        if row.is_note() && row.source != Source::MemoryIndex {
            info.modified = info.modified.max(Timestamp::from_second(row.modified).ok());
        }
        info.instruction_files += usize::from(row.source == Source::Instructions);
        if row.source.is_topic() {
            let read_name = || {
                catalog
                    .load_file(doc)
                    .and_then(|loaded| loaded.note.kind.clone())
                    .unwrap_or_else(|| "untyped".into())
            };
            *info
                .types
                .entry(type_names.entry(row.kind).or_insert_with(read_name).clone())
                .or_default() += 1;
            info.notes += 1;
        }
    }
    infos.retain(|info| !info.locations.is_empty());
    infos.sort_by_cached_key(|info| (info.project.to_lowercase(), info.project_id.clone()));
    infos
}

fn empty_info(project: &Project, memory_forced: Option<bool>) -> ProjectInfo {
    let resolution = match project.repository {
        Repository::Resolved(_) => "resolved",
        Repository::Missing(_) => "missing",
        Repository::Ambiguous(_) => "ambiguous",
        Repository::Unknown => "unknown",
    };
    ProjectInfo {
        project: project.name.clone(),
        project_id: project.id.clone(),
        project_path: project.repository.path().map(Path::to_owned),
        resolution: (project.kind == ProjectKind::Repository).then(|| resolution.into()),
        locations: Vec::new(),
        notes: 0,
        types: BTreeMap::new(),
        instruction_files: 0,
        modified: None,
        load_share: None,
        memory_enabled: memory_forced.unwrap_or(project.settings.switched_off().is_none()),
        private: false,
    }
}

fn load_share(place: &Place, project: &Project) -> Option<f64> {
    let is_its_memory = matches!(place.role, Role::Memory | Role::ConfiguredMemory)
        || project.kind == ProjectKind::Agent;
    let index = is_its_memory.then(|| read_note(&place.path.join(INDEX_FILE)).ok())??;
    Some(Load::of(&index.text).share())
}
