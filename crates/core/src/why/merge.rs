//! One reply from that of the notes and that of the turns.

use super::reply::{Connection, Role, WhyHit};
use crate::search::Results;

/// A weak match from the collection that is behind is worth its lines from this probability.
const MIN_CONFIDENCE_OF_A_RUNNER_UP: f32 = 0.05;

/// An answer leads a weak match. Between equals the notes lead, unless the turns are ahead by
/// `margin` in log-odds. Only the best hit of the others is added.
pub fn merge(notes: Results<WhyHit>, turns: Results<WhyHit>, margin: f32) -> Results<WhyHit> {
    let claim = |results: &Results<WhyHit>, advantage: f32| {
        let best = results.hits.first()?;
        let probability = best.confidence.unwrap_or(0.0);
        let log_odds = (probability / (1.0 - probability)).ln();
        Some((best.role == Role::Answer, log_odds + advantage))
    };
    let (mut leading, behind) = if claim(&turns, 0.0) > claim(&notes, margin) {
        (turns, notes)
    } else {
        (notes, turns)
    };
    leading.reconcile_with(&behind);
    let has_answer = leading
        .hits
        .first()
        .is_some_and(|best| best.role == Role::Answer);
    let Some(mut runner_up) = behind.hits.into_iter().next() else {
        return leading;
    };
    let is_worth_it = match runner_up.role {
        Role::Answer => true,
        _ => !has_answer && runner_up.confidence >= Some(MIN_CONFIDENCE_OF_A_RUNNER_UP),
    };
    if has_answer {
        runner_up.role = Role::Related;
        runner_up.connection = Some(Connection::SameSubject);
    }
    runner_up.passages.truncate(1);
    if is_worth_it {
        let is_less_likely = |hit: &WhyHit| !has_answer && hit.confidence < runner_up.confidence;
        let place = leading.hits.iter().skip(1).position(is_less_likely);
        let place = place.map_or(leading.hits.len(), |at| at + 1);
        leading.hits.insert(place, runner_up);
    }
    leading
}
