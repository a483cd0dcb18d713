//! One row for each project: where it is, what it holds, and who may see it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::catalog::{Access, Catalog, with_author};
use whydex_sources::remote::ProjectTotals;
use whydex_sources::{
    INDEX_FILE, Mark, Place, PlaceRole, Project, ProjectKind, Repository, read_note,
};
use whydex_text::note::Source;
use whydex_text::note::load_limit::Load;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProjectInfo {
    pub project: String,
    pub project_id: String,
    pub project_path: Option<PathBuf>,
    /// Its folder's name under `projects/`. Empty for what is not a repository.
    pub slug: String,
    /// `resolved`, `missing`, `ambiguous` or `unknown`; `None` for what is not a repository.
    pub resolution: Option<String>,
    /// Its folders of notes and its instruction files.
    pub locations: Vec<PathBuf>,
    pub notes: usize,
    pub turns: usize,
    pub types: BTreeMap<String, usize>,
    pub instruction_files: usize,
    pub modified: Option<Timestamp>,
    pub load_share: Option<f64>,
    pub memory_enabled: bool,
    /// With no `marks`, this is only because some of its notes lie in its repository.
    pub private: bool,
    pub excluded: bool,
    /// Why it is private or excluded.
    pub marks: Vec<Mark>,
    /// On a server, the colleague who shares it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
}

impl ProjectInfo {
    /// As [`crate::catalog::DocumentInfo::whose`].
    pub fn whose(&self) -> String {
        with_author(&self.project, self.author.as_deref())
    }
}

/// The indexed projects by name, and then the excluded ones, whose notes are not read or counted.
/// `memory_forced` is what the asker's environment forces.
pub fn projects(
    catalog: &Catalog,
    turns: Option<&Catalog>,
    access: &Access,
    memory_forced: Option<bool>,
) -> Vec<ProjectInfo> {
    let layout = &catalog.layout;
    let mut infos: Vec<ProjectInfo> = layout
        .projects
        .iter()
        .map(|project| empty_info(project, memory_forced))
        .collect();
    for place in layout.places.iter().filter(|place| access.admits(place)) {
        let info = &mut infos[place.project];
        info.locations.push(place.path.clone());
        info.private |= place.is_private() && place.is_memory();
        if let Some(share) = load_share(place, layout.project_of(place)) {
            info.load_share = Some(info.load_share.map_or(share, |other| other.max(share)));
        }
    }
    count_files(catalog, access, &mut infos);
    for (_, row) in turns.iter().flat_map(|turns| turns.snapshot.rows()) {
        if let Some(place) = layout.turn_place(row.place).filter(|it| access.admits(it)) {
            let info = &mut infos[place.project];
            info.turns += 1;
            info.modified = info.modified.max(Timestamp::from_second(row.modified).ok());
        }
    }
    // A folder that withholds another project's turns is listed for the sake of lifting that.
    let holds_back = |it: &Project| it.withholds_turns && it.marks.iter().all(Mark::can_be_lifted);
    let mut projects = layout.projects.iter();
    infos.retain(|info| {
        let is_in_the_way = projects.next().is_some_and(holds_back) && access.is_owners();
        !info.locations.is_empty() || info.turns > 0 || is_in_the_way
    });
    sort_by_name(&mut infos);
    if access.is_owners() {
        let excluded = layout.excluded().map(|it| empty_info(it, memory_forced));
        let mut excluded: Vec<ProjectInfo> = excluded.collect();
        sort_by_name(&mut excluded);
        infos.append(&mut excluded);
    } else {
        // A mark may name another checkout, or a rule about another project.
        infos.iter_mut().for_each(|info| info.marks.clear());
    }
    infos
}

/// Those that `user` may see on a server.
pub fn projects_on_a_server(totals: &[ProjectTotals], user: &str) -> Vec<ProjectInfo> {
    let info = |it: &ProjectTotals| ProjectInfo {
        project: it.project.name.clone(),
        project_id: it.project.id(&it.author),
        notes: it.notes,
        turns: it.turns,
        modified: it.modified,
        memory_enabled: true,
        author: (it.author != user).then(|| it.author.clone()),
        ..ProjectInfo::default()
    };
    let mut infos = Vec::from_iter(totals.iter().map(info));
    sort_by_name(&mut infos);
    infos
}

fn sort_by_name(infos: &mut [ProjectInfo]) {
    infos.sort_by_cached_key(|info| (info.project.to_lowercase(), info.project_id.clone()));
}

fn count_files(catalog: &Catalog, access: &Access, infos: &mut [ProjectInfo]) {
    // The index holds only a hash of each type, so one note of each is read for its name.
    let mut type_names = HashMap::<u64, String>::default();
    for doc in catalog
        .files()
        .filter(|&doc| access.admits(catalog.place(doc)))
    {
        let row = catalog.snapshot.row(doc);
        let info = &mut infos[catalog.place(doc).project];
        if row.is_searchable() && ![Source::MemoryIndex, Source::Adr].contains(&row.source) {
            info.modified = info.modified.max(Timestamp::from_second(row.modified).ok());
        }
        info.instruction_files += usize::from(row.source == Source::Instructions);
        if row.source.is_memory_note() {
            let name = type_names.entry(row.kind).or_insert_with(|| {
                let loaded = catalog.load_file(doc);
                let name = loaded.and_then(|loaded| loaded.document.kind.clone());
                name.unwrap_or_else(|| "untyped".into())
            });
            *info.types.entry(name.clone()).or_default() += 1;
            info.notes += 1;
        }
    }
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
        slug: project.slug.clone(),
        resolution: (project.kind == ProjectKind::Repository).then(|| resolution.into()),
        locations: Vec::new(),
        notes: 0,
        turns: 0,
        types: BTreeMap::new(),
        instruction_files: 0,
        modified: None,
        load_share: None,
        memory_enabled: memory_forced.unwrap_or(project.settings.switched_off().is_none()),
        private: project.is_restricted() && !project.is_excluded(),
        excluded: project.is_excluded(),
        author: None,
        marks: project.marks.clone(),
    }
}

/// How much of what Claude Code loads of a MEMORY.md is used up.
fn load_share(place: &Place, project: &Project) -> Option<f64> {
    let is_its_memory = matches!(place.role, PlaceRole::Memory | PlaceRole::ConfiguredMemory)
        || project.kind == ProjectKind::Agent;
    if !is_its_memory {
        return None;
    }
    let index = read_note(&place.path.join(INDEX_FILE)).ok()?;
    Some(Load::of(&index.text).share())
}
