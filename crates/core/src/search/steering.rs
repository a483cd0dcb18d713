//! Where and when the asker expects the answer to be. It reorders documents and hides none.

use foldhash::HashSet;

use crate::catalog::Dates;
use crate::index::Row;

#[derive(Clone, Default)]
pub struct Steering {
    /// The places of the project that the question names.
    pub named: HashSet<u64>,
    /// The places of the repository that the asker is in.
    pub own: HashSet<u64>,
    /// The time that the question names.
    pub period: Option<Dates>,
}

impl Steering {
    /// These are policy, and are not fitted: a named project all but decides, a time decides among
    /// notes that are somewhat alike, and the asker's repository only among very like ones.
    const NAMED_BOOST: f32 = 2.0;
    const PERIOD_BOOST: f32 = 0.6;
    const OWN_BOOST: f32 = 0.15;

    pub fn factor(&self, row: &Row) -> f32 {
        let mut factor = 1.0 + Self::PERIOD_BOOST * self.nearness_in_time(row);
        if self.named.contains(&row.place) {
            factor *= 1.0 + Self::NAMED_BOOST;
        } else if self.own.contains(&row.place) {
            factor *= 1.0 + Self::OWN_BOOST;
        }
        factor
    }

    pub(super) fn max_factor(&self) -> f32 {
        let by_time = self.period.as_ref().map_or(0.0, |_| Self::PERIOD_BOOST);
        let by_place = match (self.named.is_empty(), self.own.is_empty()) {
            (false, _) => Self::NAMED_BOOST,
            (true, false) => Self::OWN_BOOST,
            (true, true) => 0.0,
        };
        (1.0 + by_time) * (1.0 + by_place)
    }

    /// One within the period, and a half at one period's length from it. People misremember dates.
    pub fn nearness_in_time(&self, row: &Row) -> f32 {
        let Some(period) = self.period.as_ref().map(|dates| dates.for_row(row)) else {
            return 0.0;
        };
        let (start, end) = (*period.start(), *period.end());
        let distance = (start - row.modified).max(row.modified - end).max(0) as f32;
        let length = (end - start).max(1) as f32;
        if distance == 0.0 {
            1.0
        } else {
            0.5 * length / (length + distance)
        }
    }
}
