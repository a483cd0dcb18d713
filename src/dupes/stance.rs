//! What a note is for and against. "Always squash" and "never squash" share all their telling words.

use foldhash::HashMap;

use super::profile::{Feature, Wording, is_telling, term_feature};
use crate::text::{Role, Stemmer, tokenize};

/// Stands for asking first, in any words.
const ASKING: Feature = Feature::MAX;
const MAX_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cue {
    /// What follows is forbidden.
    Not,
    /// What follows is the thing to do, or is told of afresh.
    Do,
    /// "Without": what follows has the other sign.
    Without,
    /// What follows is when the rule applies, and is neither for nor against.
    Aside,
    Ask,
    Unasked,
    /// A verb that leaves the meaning to its object.
    Light,
}

fn cue(word: &str) -> Option<Cue> {
    Some(match word {
        "never" | "not" | "no" | "dont" | "shouldnt" | "mustnt" | "avoid" | "neither" | "nor"
        | "instead" | "rather" | "over" | "nicht" | "nie" | "niemals" | "kein" | "keine"
        | "jamais" | "pas" | "nunca" | "не" | "никогда" | "不" | "别" | "別" | "禁" | "勿" => {
            Cue::Not
        }
        "always" | "but" | "just" | "immer" | "toujours" | "siempre" | "всегда" => Cue::Do,
        "without" | "unless" | "until" | "ohne" | "sans" => Cue::Without,
        "when" | "whenever" | "if" | "because" | "after" | "since" | "so" | "for" | "in"
        | "before" => Cue::Aside,
        "ask" | "asks" | "asked" | "asking" | "approval" | "approve" | "approves" | "approved"
        | "permission" | "confirm" | "confirms" | "confirmation" | "consent" | "told" => Cue::Ask,
        "auto" | "automatically" | "autonomous" | "autonomously" | "proactive" | "proactively"
        | "unprompted" | "unasked" => Cue::Unasked,
        "use" | "uses" | "using" | "make" | "prefer" | "prefers" | "must" | "only" | "need"
        | "needs" | "user" | "claude" | "explicit" | "explicitly" | "wait" | "first" => Cue::Light,
        _ => return None,
    })
}

#[derive(Default)]
pub(super) struct Stance {
    /// Sorted. Above zero for what the note wants, and below for what it forbids.
    leanings: Vec<(Feature, f32)>,
    clauses: Vec<Clause>,
}

struct Clause {
    /// The first is the action.
    terms: Vec<Feature>,
    is_against: bool,
    /// Whether it turns on asking first.
    is_about_asking: bool,
    /// Whether it is worded as an order, and could not be a mere topic.
    is_order: bool,
    /// Whether it is in the note's first paragraph, and not in its name or description.
    is_in_statement: bool,
}

impl Stance {
    pub fn of(wording: &Wording<'_>, stemmer: &mut Stemmer) -> Self {
        let (mut leanings, mut clauses) = (HashMap::<Feature, f32>::default(), Vec::new());
        for (nth, (text, weight)) in [
            (wording.name, 1.0),
            (wording.description, 2.0),
            (wording.statement, 1.0),
        ]
        .into_iter()
        .enumerate()
        {
            let (is_title, is_statement) = (nth == 0, nth == 2);
            let mut reader = ClauseReader::default();
            let mut finish = |reader: &mut ClauseReader| {
                let read = std::mem::take(reader);
                read.leanings()
                    .for_each(|(term, sign)| *leanings.entry(term).or_default() += weight * sign);
                clauses.extend(
                    read.clauses(is_statement)
                        .filter(|clause| clause.is_order || !is_title),
                );
            };
            let text = &text[..text.floor_char_boundary(MAX_BYTES)];
            let mut read_to = 0;
            tokenize(text, |token| {
                let cue =
                    cue(token.text).filter(|_| matches!(token.role, Role::Word | Role::Character));
                let gap = text.get(read_to..token.span.start).unwrap_or_default();
                read_to = read_to.max(token.span.end);
                let has_said_nothing =
                    reader.terms.iter().all(|(_, sign)| *sign == 0.0) && reader.asks.is_none();
                let turns = cue == Some(Cue::Do)
                    || gap.contains(',')
                        && (has_said_nothing || matches!(cue, Some(Cue::Not | Cue::Light)));
                if ends_clause(gap) || turns {
                    finish(&mut reader);
                }
                match cue {
                    Some(cue) => reader.take_cue(cue, token.text),
                    None if token.role != Role::Part
                        && is_telling(token.text, token.role)
                        && !token.text.contains(['不', '别', '別', '禁', '勿']) =>
                    {
                        reader
                            .terms
                            .push((term_feature(stemmer.stem(token.text)), reader.sign()));
                    }
                    None => {}
                }
            });
            finish(&mut reader);
        }
        let mut leanings: Vec<_> = leanings
            .into_iter()
            .filter(|(_, leaning)| *leaning != 0.0)
            .collect();
        leanings.sort_unstable_by_key(|(term, _)| *term);
        Self { leanings, clauses }
    }

    /// From 0 to 1: the share of their common subjects on which the two lean opposite ways.
    pub fn discord(&self, other: &Self) -> f32 {
        let (mut opposed, mut all) = (0.0, 2.0);
        for (term, leaning) in &self.leanings {
            if let Ok(at) = other.leanings.binary_search_by_key(term, |(term, _)| *term) {
                let product = leaning * other.leanings[at].1;
                opposed += (-product).max(0.0).sqrt();
                all += product.abs().sqrt();
            }
        }
        opposed / all
    }

    /// How exactly one of the two orders something that the other forbids.
    pub fn contradiction(&self, other: &Self) -> Contradiction {
        let (ours, mut theirs) = (self.forbids_in(other), other.forbids_in(self));
        theirs.is_in_statements.reverse();
        Contradiction {
            is_flat: ours.is_flat || theirs.is_flat,
            ..if ours.closest >= theirs.closest {
                ours
            } else {
                theirs
            }
        }
    }

    fn forbids_in(&self, other: &Self) -> Contradiction {
        let mut found = Contradiction::default();
        for ban in self.clauses.iter().filter(|clause| clause.is_against) {
            let best = |stance: &Self, is_against: bool| {
                let alike = stance
                    .clauses
                    .iter()
                    .filter(|clause| clause.is_against == is_against && clause.is_order);
                alike.map(|clause| ban.share_in(clause)).fold(0.0, f32::max)
            };
            // A note that also forbids it, or one that also orders it, is drawing a finer line.
            let excused = best(other, true).max(best(self, false));
            // Doing a thing is no quarrel with asking first. Doing it unasked is, and so is doing all of it always.
            let quarrels = |clause: &Clause| {
                !ban.is_about_asking
                    || clause.is_about_asking
                    || clause.is_order && ban.share_in(clause) == 1.0
            };
            let orders = other
                .clauses
                .iter()
                .filter(|clause| !clause.is_against && quarrels(clause));
            for order in orders {
                let share = ban.share_in(order);
                // What is not worded as an order may only describe, unless it says the very same thing.
                let is_same_action = ban.terms[0] == order.terms[0];
                if share > excused
                    && (order.is_order || is_same_action && order.share_in(ban) >= 0.6)
                {
                    if share > found.closest {
                        (found.closest, found.is_in_statements) =
                            (share, [ban.is_in_statement, order.is_in_statement]);
                    }
                    found.is_flat |=
                        order.is_order && is_same_action && share.min(order.share_in(ban)) > 0.6;
                }
            }
        }
        found
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Contradiction {
    /// From 0 to 1.
    pub closest: f32,
    /// For each of the two, whether the closest clause is in its first paragraph.
    pub is_in_statements: [bool; 2],
    /// Whether the two have one order in nearly the same words, with the sign changed.
    pub is_flat: bool,
}

impl Clause {
    /// The share of this clause's first few terms that `other` has, provided it has the action.
    fn share_in(&self, other: &Self) -> f32 {
        let leading = &self.terms[..self.terms.len().min(4)];
        let shared = leading
            .iter()
            .filter(|term| other.terms.contains(term))
            .count();
        // One word in common is a quarrel only between two orders.
        let is_same_action = if shared >= 2 {
            other.terms.contains(&self.terms[0])
        } else {
            other.is_order && other.terms[0] == self.terms[0]
        };
        if is_same_action {
            shared as f32 / leading.len() as f32
        } else {
            0.0
        }
    }
}

fn ends_clause(gap: &str) -> bool {
    gap.contains(['—', '(', ')', ';', '。', '；', '，', '：'])
        || gap.contains(char::is_whitespace)
            && (gap.contains(['.', ':', '!', '?']) || gap.contains("- ") || gap.contains('–'))
}

#[derive(Default)]
struct ClauseReader {
    terms: Vec<(Feature, f32)>,
    is_negated: bool,
    is_aside: bool,
    is_order: bool,
    /// Set once a "without" has been read: what follows is a condition.
    is_conditional: bool,
    asks: Option<bool>,
}

impl ClauseReader {
    fn sign(&self) -> f32 {
        match () {
            () if self.is_aside || self.is_conditional => 0.0,
            () if self.is_negated => -1.0,
            () => 1.0,
        }
    }

    fn take_cue(&mut self, cue: Cue, word: &str) {
        match cue {
            Cue::Not => (self.is_negated, self.is_aside, self.is_order) = (true, false, true),
            Cue::Do => self.is_order = word != "but",
            Cue::Without => (self.is_negated, self.is_conditional) = (!self.is_negated, true),
            // "Ask before pushing" is about pushing.
            Cue::Aside if self.asks.is_some() => {}
            Cue::Aside if self.terms.is_empty() => {
                self.is_aside =
                    !self.is_negated && !self.is_order && matches!(word, "when" | "whenever" | "if")
            }
            Cue::Aside => self.is_aside |= self.is_negated,
            Cue::Ask => drop(self.asks.get_or_insert(!self.is_negated)),
            Cue::Unasked => drop(self.asks.get_or_insert(self.is_negated)),
            Cue::Light => self.is_order |= matches!(word, "use" | "must" | "prefer" | "prefers"),
        }
    }

    /// What needs asking for is as good as forbidden, and what needs none is wanted.
    fn leanings(&self) -> impl Iterator<Item = (Feature, f32)> {
        let of_asking = self.asks.map(|asks| if asks { 1.0_f32 } else { -1.0 });
        let signed = move |&(term, sign): &(Feature, f32)| match of_asking {
            Some(asking) => (term, -asking * sign.abs()),
            // "Never merge without tests" is not against merging.
            None => (
                term,
                if self.is_conditional {
                    sign.max(0.0)
                } else {
                    sign
                },
            ),
        };
        self.terms
            .iter()
            .map(signed)
            .chain(of_asking.map(|sign| (ASKING, sign)))
    }

    fn clauses(&self, is_in_statement: bool) -> impl Iterator<Item = Clause> {
        [false, true].into_iter().filter_map(move |is_against| {
            let belongs = |&(term, sign): &(Feature, f32)| {
                term != ASKING && sign != 0.0 && (sign < 0.0) == is_against
            };
            let terms: Vec<Feature> = self
                .leanings()
                .filter(belongs)
                .map(|(term, _)| term)
                .collect();
            let is_about_asking = self.asks.is_some();
            (!terms.is_empty()).then_some(Clause {
                terms,
                is_against,
                is_about_asking,
                is_order: self.is_order || is_about_asking,
                is_in_statement,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contradict(a: &str, b: &str) -> bool {
        let stance = |description| {
            Stance::of(
                &Wording {
                    description,
                    ..Wording::default()
                },
                &mut Stemmer::new(),
            )
        };
        stance(a).contradiction(&stance(b)).closest >= 0.5
    }

    #[test]
    fn opposite_orders_contradict() {
        for (a, b) in [
            (
                "Always squash commits when merging",
                "Never squash commits when merging",
            ),
            ("Use tabs, not spaces", "Use spaces, not tabs"),
            ("Ask before pushing", "Push without asking"),
            ("Never push without approval", "Don't ask before pushing"),
            (
                "Mock the database in tests",
                "Do not mock the database in tests",
            ),
            ("合并时压缩提交", "不合并时压缩提交"),
        ] {
            assert!(contradict(a, b), "{a} / {b}");
        }
    }

    #[test]
    fn one_order_worded_for_and_against_does_not() {
        for (a, b) in [
            ("Ask before pushing", "Never push without approval"),
            ("Pushing needs approval", "Don't push unless told to"),
            (
                "Don't mock the database in tests",
                "Tests must hit a real database",
            ),
            (
                "Always run tests before merging",
                "Never merge without running tests",
            ),
            ("Use pnpm, not npm", "Never use npm; always pnpm"),
        ] {
            assert!(!contradict(a, b), "{a} / {b}");
        }
    }
}
