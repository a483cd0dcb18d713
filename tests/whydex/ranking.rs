//! Golden rankings of the sample tree. After a deliberate change, run with `UPDATE_GOLDEN=1` and
//! read the diff.

use crate::world::*;

#[test]
fn the_sample_ranks_as_recorded() {
    let (world, file) = (
        World::sample(),
        format!("{PACKAGE}/tests/fixtures/rankings.txt"),
    );
    let recorded = std::fs::read_to_string(&file).unwrap();
    let line = |line: &str| {
        let query = line.split(" => ").next().unwrap();
        format!(
            "{query} => {}\n",
            stems(&world.rows(&["search", "--limit", "3", "--", query])).join(", ")
        )
    };
    let now: String = recorded.lines().map(line).collect();
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(file, &now).unwrap();
    }
    assert_eq!(now, recorded);
}
