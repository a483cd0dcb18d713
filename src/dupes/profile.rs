//! What a note is about, as weighted features: its terms, their senses, and pairs of neighbouring terms.

use std::sync::LazyLock;

use foldhash::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::text::{Role, Stemmer, is_stop_word, thesaurus, tokenize};

/// The rest of a long note is its history, and says little of its rule.
const BODY_BYTES: usize = 2400;
const MAX_FEATURES: usize = 112;
const SENSE_OR_PAIR_WORTH: f32 = 0.65;
const SATURATION: f32 = 6.0;
const RARITY_POWER: f32 = 0.3;

/// What every note has, whatever it says.
const TEMPLATE_WORDS: [&str; 2] = ["feedback", "apply"];

pub(super) type Feature = u32;

/// The low bits of a feature tell its kind.
const TERM: Feature = 0;
const SENSE: Feature = 1;
const PAIR: Feature = 2;

pub(super) fn term_feature(term: &str) -> Feature {
    (xxh3_64(term.as_bytes()) as Feature) << 2 | TERM
}

static SENSES: LazyLock<HashMap<Feature, Vec<Feature>>> = LazyLock::new(|| {
    let (mut senses, mut stemmer) = (HashMap::<Feature, Vec<Feature>>::default(), Stemmer::new());
    for (number, words) in (0..).zip(thesaurus::senses()) {
        for word in words.split_ascii_whitespace() {
            let known = senses.entry(term_feature(stemmer.stem(word))).or_default();
            known.extend(Some(number << 2 | SENSE).filter(|sense| known.last() != Some(sense)));
        }
    }
    senses
});

/// Whether two terms are one, or share a sense.
pub(super) fn are_alike(a: Feature, b: Feature) -> bool {
    a == b
        || SENSES
            .get(&a)
            .zip(SENSES.get(&b))
            .is_some_and(|(a, b)| a.iter().any(|sense| b.contains(sense)))
}

/// Heaviest first. After [`weigh`], of length one.
#[derive(Default)]
pub(super) struct Profile(pub Vec<(Feature, f32)>);

/// The parts of a rule's text, from the one that says the most about it to the one that says the least.
#[derive(Default)]
pub(super) struct Wording<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub file_stem: &'a str,
    pub statement: &'a str,
    pub body: &'a str,
}

/// Whether a token says something of a subject.
pub(super) fn is_telling(token: &str, role: Role) -> bool {
    matches!(role, Role::Word | Role::Part | Role::Bigram)
        && !is_stop_word(token)
        && !TEMPLATE_WORDS.contains(&token)
}

pub(super) struct Profiler {
    pub stemmer: Stemmer,
    counts: HashMap<Feature, f32>,
    senses: Vec<(Feature, f32)>,
}

impl Profiler {
    pub fn new(stemmer: Stemmer) -> Self {
        Self {
            stemmer,
            counts: HashMap::default(),
            senses: Vec::new(),
        }
    }

    pub fn profile(&mut self, wording: &Wording<'_>) -> Profile {
        self.count(wording.name, 2.5, true);
        self.count(wording.description, 2.0, true);
        self.count(wording.file_stem, 1.5, true);
        // With no description, the first paragraph is all that states the rule.
        self.count(
            wording.statement,
            if wording.description.is_empty() {
                2.0
            } else {
                0.5
            },
            true,
        );
        self.count(
            &wording.body[..wording.body.floor_char_boundary(BODY_BYTES)],
            0.6,
            false,
        );
        for (term, count) in &self.counts {
            let senses = SENSES.get(term).map_or(&[][..], Vec::as_slice);
            self.senses.extend(
                senses
                    .iter()
                    .map(|&sense| (sense, count / senses.len() as f32)),
            );
        }
        // In a fixed order, so that sums round the same way in every run.
        self.senses
            .sort_unstable_by_key(|&(sense, count)| (sense, count.to_bits()));
        self.senses
            .drain(..)
            .for_each(|(sense, count)| *self.counts.entry(sense).or_default() += count);

        let saturated = |(feature, count): (Feature, f32)| {
            let worth = if feature & 3 == TERM {
                1.0
            } else {
                SENSE_OR_PAIR_WORTH
            };
            (feature, worth * count / (count + SATURATION))
        };
        let mut features: Vec<_> = self.counts.drain().map(saturated).collect();
        if features.len() > MAX_FEATURES {
            features.select_nth_unstable_by_key(MAX_FEATURES, heaviest_first);
        }
        Profile(features[..features.len().min(MAX_FEATURES)].to_vec())
    }

    fn count(&mut self, text: &str, weight: f32, with_pairs: bool) {
        let mut previous = None;
        tokenize(text, |token| {
            if !is_telling(token.text, token.role) {
                return;
            }
            let term = term_feature(self.stemmer.stem(token.text));
            *self.counts.entry(term).or_default() += weight;
            if with_pairs && let Some(before) = previous.replace(term) {
                // The same in either order.
                let pair = (before.wrapping_mul(term >> 2 | 1)
                    ^ term.wrapping_mul(before >> 2 | 1))
                .wrapping_add(before ^ term);
                *self.counts.entry(pair & !3 | PAIR).or_default() += weight;
            }
        });
    }
}

fn heaviest_first(&(feature, weight): &(Feature, f32)) -> u64 {
    u64::from(!weight.to_bits()) << 32 | u64::from(feature)
}

/// Favours rare features, but only a little: rules are made of common words, and rare ones name a project's things.
pub(super) fn weigh(profiles: &mut [Profile]) {
    let mut holders = HashMap::<Feature, u32>::default();
    for (feature, _) in profiles.iter().flat_map(|profile| &profile.0) {
        *holders.entry(*feature).or_default() += 1;
    }
    let all = profiles.len() as f32;
    let rarity: Vec<f32> = (0..=profiles.len())
        .map(|held| (1.0 + all / held as f32).ln().powf(RARITY_POWER))
        .collect();
    profiles
        .par_iter_mut()
        .with_min_len(64)
        .for_each(|Profile(features)| {
            features
                .iter_mut()
                .for_each(|(feature, weight)| *weight *= rarity[holders[feature] as usize]);
            features.sort_unstable_by_key(heaviest_first);
            let length = features
                .iter()
                .map(|(_, weight)| weight * weight)
                .sum::<f32>()
                .sqrt();
            // What no other rule has adds to the length, and to no product.
            features.retain(|(feature, _)| holders[feature] > 1);
            features
                .iter_mut()
                .for_each(|(_, weight)| *weight /= length);
        });
}

/// One profile, made ready to be compared with many.
#[derive(Default)]
pub(super) struct Probe(HashMap<Feature, f32>);

impl Probe {
    pub fn load(&mut self, profile: &Profile) -> &Self {
        self.0.clear();
        self.0.extend(profile.0.iter().copied());
        self
    }

    /// Less half of its largest term: one word in common is a subject, and not yet a rule.
    pub fn cosine(&self, other: &Profile) -> f32 {
        let products = other
            .0
            .iter()
            .filter_map(|(feature, weight)| Some(weight * self.0.get(feature)?));
        let (sum, largest) = products.fold((0.0, 0.0_f32), |(sum, largest), product| {
            (sum + product, largest.max(product))
        });
        sum - largest / 2.0
    }
}
