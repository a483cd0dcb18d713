//! Drives the real executable on real files, each test in a home folder of its own.

mod audit;
mod audit_fix;
mod bench;
mod browse;
mod daemon;
mod disk_model;
mod dupes;
mod faults;
mod freshness;
mod hook;
mod manual;
mod mcp;
mod output;
mod privacy;
mod ranking;
mod reading;
mod searching;
mod secrets;
mod semantic;
mod sources;
mod terminal;
mod tidy;
mod tidy_faults;
mod unprivileged;
mod why;
mod world;
