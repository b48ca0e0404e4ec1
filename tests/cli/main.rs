//! The real binaries, on real git repositories, by topic.

mod augmenting;
mod bad_input;
mod changes;
mod content;
mod experiments;
mod faults;
mod flaky;
mod importing;
mod init;
mod last_pass;
mod main_job;
mod manifests;
mod predicting;
mod ranker;
mod recording;
mod released_formats;
mod remote;
mod replay;
mod report;
mod rigs;
mod status;
mod suites;
#[path = "../support/mod.rs"]
mod support;
mod synthetic;
mod tables;
