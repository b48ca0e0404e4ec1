//! A project's settings and state, and the operations that the commands perform on them.
//!
//! Options are plain structs, errors are typed, messages go through [`log`], and long operations
//! report through a [`progress::StartProgress`] callback.
//!
//! ```no_run
//! use tcst_core::SuiteKey;
//! use tcst_project::project::{Project, ProjectOptions};
//! use tcst_project::ranking::PredictionContext;
//!
//! let project = Project::open(&ProjectOptions::default())?;
//! let context = PredictionContext::load(&project, SuiteKey::default())?;
//! println!("{} tests", context.get_current_tests(&project)?.len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod budget;
pub mod changes;
pub mod collect;
pub mod confidence;
pub mod coverage;
pub mod flaky;
pub mod impact;
pub mod init;
pub mod multi_suite;
pub mod plans;
pub mod prediction;
pub mod progress;
pub mod project;
pub mod ranking;
pub mod recording;
pub mod remote;
pub mod risk;
pub mod run;
pub mod settings;
pub mod settings_file;
pub mod setup;
pub mod source;
pub mod status;
pub mod suites;
pub mod sync;
pub mod text;
pub mod training;
pub mod units;
