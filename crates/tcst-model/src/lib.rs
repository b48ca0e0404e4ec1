//! What training and inference share: the two networks, and the file that stores either.
//!
//! ```
//! use tcst_core::{BuildInfo, Change, Query, TestIdInterner};
//! use tcst_features::FeatureState;
//! use tcst_model::Model;
//!
//! let mut test_ids = TestIdInterner::default();
//! let tests = test_ids.intern_all(["tests/test_login.py::test_empty", "tests/test_cart.py::test_empty"]);
//! let change = Change::from_paths(["shop/cart.py"]);
//! let query = Query { test_ids: &test_ids, build: &BuildInfo::default(), change: Some(&change), tests: &tests };
//! let order = Model::load_prior().rank_tests(&FeatureState::default().compute_features(&query));
//! assert_eq!(order[0].test, tests[1]);
//! ```

mod activation;
mod attribution;
mod file;
mod model;
pub mod network;
pub mod order;
mod pom;
mod provenance;
pub mod ranker;

pub use activation::Activation;
pub use file::{FORMAT_VERSION, ModelError};
pub use model::{Model, ModelKind, ModelScorer};
pub use pom::{Pom, forward_pom};
pub use provenance::{BuildRange, EpochLoss, Provenance, TrainingRecord};
pub use ranker::{Calibration, Ranker};
