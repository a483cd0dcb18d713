//! Each rule's nearest neighbours, at a cost per rule that does not grow with their number.
//!
//! A rule's heaviest features lead to the rules in which those features weigh most. The likeliest
//! of these are then compared in full.

use foldhash::HashMap;
use rayon::prelude::*;

use super::profile::{Feature, Probe, Profile};

const FEATURES_FOLLOWED: usize = 24;
const HOLDERS_VISITED: usize = 80;
const COMPARED_IN_FULL: usize = 28;

/// For each profile, others with their cosine, in no order.
pub(super) fn nearest(profiles: &[Profile]) -> Vec<Vec<(u32, f32)>> {
    let leading = |profile: &Profile| profile.0.len().min(FEATURES_FOLLOWED);
    let mut holdings: Vec<(Feature, u32, u32)> =
        Vec::with_capacity(profiles.iter().map(leading).sum());
    for (at, profile) in (0..).zip(profiles) {
        holdings.extend(
            profile.0[..leading(profile)]
                .iter()
                .map(|&(feature, weight)| (feature, !weight.to_bits(), at)),
        );
    }
    holdings.par_sort_unstable();
    let holders: HashMap<Feature, &[(Feature, u32, u32)]> = holdings
        .chunk_by(|a, b| a.0 == b.0)
        .map(|all| (all[0].0, &all[..all.len().min(HOLDERS_VISITED)]))
        .collect();

    let search = |(sums, met, probe): &mut (Vec<f32>, Vec<u32>, Probe),
                  (at, profile): (usize, &Profile)| {
        for (feature, weight) in &profile.0[..leading(profile)] {
            for &(_, their_weight, other) in holders[feature] {
                let sum = &mut sums[other as usize];
                if *sum == 0.0 {
                    met.push(other);
                }
                *sum += weight * f32::from_bits(!their_weight);
            }
        }
        let ordered = |other: u32| {
            u64::from(!std::mem::take(&mut sums[other as usize]).to_bits()) << 32 | u64::from(other)
        };
        let mut likely: Vec<u64> = met
            .drain(..)
            .map(ordered)
            .filter(|&key| key as u32 as usize != at)
            .collect();
        if likely.len() > COMPARED_IN_FULL {
            likely.select_nth_unstable(COMPARED_IN_FULL);
        }
        let probe = probe.load(profile);
        likely
            .iter()
            .take(COMPARED_IN_FULL)
            .map(|&key| (key as u32, probe.cosine(&profiles[key as u32 as usize])))
            .collect()
    };
    let scratch = || (vec![0.0; profiles.len()], Vec::new(), Probe::default());
    profiles
        .par_iter()
        .enumerate()
        .with_min_len(512)
        .map_init(scratch, search)
        .collect()
}
