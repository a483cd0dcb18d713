//! Imports point strictly down the floors of docs/architecture.md, and never go in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::world::*;

/// Each source file's code, without its comments and its tests.
fn sources() -> BTreeMap<PathBuf, String> {
    let (root, comment) = (Path::new(PACKAGE).join("src"), Regex::new("//.*").unwrap());
    let mut sources = BTreeMap::new();
    for file in files_in(&root) {
        if file.extension().unwrap() == "rs" && file.file_stem().unwrap() != "tests" {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let path = file.strip_prefix(&root).unwrap().to_owned();
            sources.insert(path, comment.replace_all(code, "").into_owned());
        }
    }
    sources
}

/// The first name of each path that follows `prefix::`, also within braces.
fn names_after(prefix: &str, code: &str) -> BTreeSet<String> {
    let path = Regex::new(&format!(r"\b{prefix}::(\w+|\{{[^;]*\}};)")).unwrap();
    let rest_of_path = Regex::new(r"::(\w+|\{[^}]*\})").unwrap();
    let mut names = BTreeSet::new();
    for found in path.captures_iter(code) {
        let firsts = rest_of_path.replace_all(&found[1], "");
        let words = firsts.split(|c: char| !c.is_alphanumeric() && c != '_');
        names.extend(words.filter(|word| !word.is_empty()).map(str::to_owned));
    }
    names
}

#[test]
fn a_module_imports_only_from_the_floors_below_it() {
    let page = fs::read_to_string(format!("{PACKAGE}/docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| (\d+) \|([^|]*)\|").unwrap();
    let quoted = Regex::new(r"`(\w+)(?:/|\.rs)`").unwrap();
    let mut floors = BTreeMap::new();
    for row in row.captures_iter(&page) {
        for name in quoted.captures_iter(&row[2]) {
            floors.insert(name[1].to_owned(), row[1].parse::<u8>().unwrap());
        }
    }
    let mut imports = 0;
    for (file, code) in sources() {
        let module = file.iter().next().unwrap().to_str().unwrap();
        let module = module.trim_end_matches(".rs");
        if ["main", "lib"].contains(&module) {
            continue;
        }
        assert!(floors.contains_key(module), "{module} is not on the page");
        for other in names_after("crate", &code) {
            imports += 1;
            let is_allowed = other == module || floors[&other] < floors[module];
            assert!(is_allowed, "{file:?} imports {other}");
        }
    }
    assert!(imports > 100, "the imports were not found");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let sources = sources();
    let child = |folder: &Path, name: &str| {
        let files = [format!("{name}.rs"), format!("{name}/mod.rs")].map(|file| folder.join(file));
        files.into_iter().find(|file| sources.contains_key(file))
    };
    let export = Regex::new(r"pub(?:\(\w+\))? use (\w+)::([^;]*);").unwrap();
    let path_start = Regex::new(r"[^:\w](\w+)::").unwrap();
    // An item that a folder's mod.rs only passes on belongs to the file that it comes from.
    let home_of = |folder: &Path, name: &str| {
        let parent = folder.join("mod.rs");
        let mut exports = export.captures_iter(sources.get(&parent)?);
        let is_named = |items: &str| items.split([' ', ',', '{', '}', '\n']).any(|it| it == name);
        let exporter = exports.find(|export| is_named(&export[2]));
        let exporter = exporter.and_then(|export| child(folder, &export[1]));
        child(folder, name).or(exporter).or(Some(parent))
    };

    let mut imports: BTreeMap<&PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for (file, code) in &sources {
        let (mut folder, mut used) = (file.parent().unwrap(), Vec::new());
        if file.ends_with("mod.rs") {
            let own_code = export.replace_all(code, "");
            let starts = path_start.captures_iter(&own_code);
            used.extend(starts.filter_map(|start| child(folder, &start[1])));
            folder = folder.parent().unwrap();
        }
        let siblings = names_after("super", code);
        used.extend(siblings.iter().filter_map(|name| home_of(folder, name)));
        imports.insert(file, used);
    }
    assert!(imports.values().flatten().count() > 100);

    // Files that import nothing that is left are taken away, until only circles remain.
    loop {
        let left: BTreeSet<&PathBuf> = imports.keys().copied().collect();
        imports.retain(|_, used| used.iter().any(|other| left.contains(other)));
        if imports.len() == left.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{:#?}", imports.keys());
}
