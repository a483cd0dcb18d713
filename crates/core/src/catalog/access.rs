//! What one viewer may be given of one layout.

use std::path::Path;

use whydex_sources::{Layout, Place, Viewer};

#[derive(Clone)]
pub struct Access {
    /// The projects that an agent works in. `None` for the owner.
    own: Option<Vec<usize>>,
}

impl Access {
    pub fn of(viewer: &Viewer, layout: &Layout) -> Self {
        let own = match viewer {
            Viewer::Owner => None,
            Viewer::Agent(folder) => Some(layout.projects_at(folder)),
        };
        Self { own }
    }

    pub fn is_owners(&self) -> bool {
        self.own.is_none()
    }

    /// The owner works in none.
    pub fn works_in(&self, project: usize) -> bool {
        self.own.as_ref().is_some_and(|own| own.contains(&project))
    }

    pub fn admits(&self, place: &Place) -> bool {
        self.is_owners() || place.private_to.iter().all(|&it| self.works_in(it))
    }

    pub fn withholds_any(&self, layout: &Layout) -> bool {
        !layout.all_places().all(|place| self.admits(place))
    }

    /// Whether a file may be named or changed, whether or not it is indexed or exists.
    pub fn shows(&self, path: &Path, layout: &Layout) -> bool {
        let Some(own) = &self.own else {
            return true;
        };
        let holding = layout.places.iter().filter(|it| path.starts_with(&it.path));
        match holding.max_by_key(|place| place.path.as_os_str().len()) {
            Some(place) if place.is_private() => self.admits(place),
            _ => !layout.is_restricted_path(path, own),
        }
    }
}
