//! What one viewer may be given of one layout.

use std::path::{Path, PathBuf};

use whydex_sources::platform::real_path;
use whydex_sources::{Layout, Place, Viewer};

#[derive(Clone)]
pub struct Access {
    /// The projects that an agent works in. `None` for the owner.
    own: Option<Vec<usize>>,
    /// The real path of the folder where an agent works.
    folder: Option<PathBuf>,
}

impl Access {
    pub fn of(viewer: &Viewer, layout: &Layout) -> Self {
        let (own, folder) = match viewer {
            Viewer::Owner => (None, None),
            Viewer::Agent(folder) => (Some(layout.projects_at(folder)), real_path(folder).ok()),
            Viewer::User(_) => (Some(Vec::new()), None),
        };
        Self { own, folder }
    }

    pub fn is_owners(&self) -> bool {
        self.own.is_none()
    }

    /// The owner works in none.
    pub fn works_in(&self, project: usize) -> bool {
        self.own.as_ref().is_some_and(|own| own.contains(&project))
    }

    pub fn admits(&self, place: &Place) -> bool {
        self.is_owners()
            || place.private_to.iter().all(|&it| self.works_in(it))
            || self.inherits(place)
    }

    /// Whether the place holds the instructions of a folder that an agent works in or below.
    pub fn inherits(&self, place: &Place) -> bool {
        let both = self.folder.as_ref().zip(place.instructs.as_ref());
        place.is_inherited && both.is_some_and(|(own, above)| own.starts_with(above))
    }

    /// Other repositories' commits do not count, as nobody expects to be given those.
    pub fn withholds_any(&self, layout: &Layout) -> bool {
        let mut places = layout.places.iter().chain(&layout.turn_places);
        !places.all(|place| self.admits(place))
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
