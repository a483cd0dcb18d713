//! Faults that tests cannot cause from outside. A release build has none.

/// The argument of the fault `name`, given as `WHYDEX_FAULT=name` or `WHYDEX_FAULT=name:argument`.
pub fn injected(name: &str) -> Option<String> {
    let fault = cfg!(debug_assertions).then(|| std::env::var("WHYDEX_FAULT").ok())??;
    let (given, argument) = fault.split_once(':').unwrap_or((&fault, ""));
    (given == name).then(|| argument.to_owned())
}
