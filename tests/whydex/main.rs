//! Drives the real executable on real files, each test in a home folder of its own.

mod advice;
mod agents;
mod archive;
mod archive_damage;
mod audit;
mod audit_fix;
mod audit_screen;
mod bench;
mod browse;
mod browser;
mod chats;
mod clean_up;
mod combining;
mod compatibility;
mod conversations;
mod daemon;
#[cfg(not(wine))]
mod databases;
mod dates;
mod decisions;
// It changes permissions, which Windows keeps in another way.
#[cfg(unix)]
mod disk_model;
mod dupes;
mod evidence;
mod faults;
mod freshness;
#[cfg(unix)]
mod freshness_model;
#[cfg(not(wine))]
mod git;
mod hook;
mod hub;
#[cfg(not(wine))]
mod identity;
#[cfg(not(wine))]
mod instructions;
mod judge;
mod judging;
mod keep;
#[cfg(not(wine))]
mod lines;
mod manners;
mod manual;
mod mcp;
mod oauth;
mod opensearch;
mod opensearch_mock;
mod output;
mod picking;
mod platforms;
mod privacy;
#[cfg(not(wine))]
mod privacy_model;
mod ranking;
mod reading;
#[cfg(not(wine))]
mod recorded;
mod remote_mcp;
mod searching;
mod secrets;
mod semantic;
mod served;
mod server_access;
mod server_restore;
mod server_running;
mod sessions;
mod setup;
mod small_inputs;
mod sources;
mod stand_in;
#[cfg(not(wine))]
mod sync_model;
#[cfg(not(wine))]
mod syncing;
mod system;
mod talk;
#[cfg(not(wine))]
mod team;
#[cfg(not(wine))]
mod team_writing;
mod terminal;
mod tidy;
mod tidy_faults;
#[cfg(unix)]
mod unprivileged;
mod viewer;
mod web;
mod web_served;
mod whose_turn;
mod why;
#[cfg(windows)]
mod windows;
mod world;
