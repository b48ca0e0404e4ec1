//! The import graph: which tests import a changed file, directly or transitively. It covers Python,
//! JavaScript, TypeScript, Go packages and Cargo crates, and needs no run of the tests.
//!
//! ```
//! use tcst_core::ChangedFile;
//! use tcst_impact::FileDiff;
//! use tcst_impact::imports::{Checkout, ImportDistance, ImportGraph};
//!
//! let project = tempfile::tempdir()?;
//! std::fs::write(project.path().join("test_cart.py"), "import cart")?;
//! std::fs::write(project.path().join("cart.py"), "from prices import total")?;
//! let checkout = Checkout { root: project.path(), working_directory: "", cache_path: None };
//! let diffs = [FileDiff::new(&ChangedFile::new("prices.py"), None)];
//! let graph = ImportGraph::build(checkout, &diffs, &["test_cart::test_total"]);
//! let expected = ImportDistance::Reaches { file_index: 0, import_count: 2 };
//! assert_eq!(graph.compute_distances([0]), [expected]);
//! # Ok::<(), std::io::Error>(())
//! ```

mod cache;
mod cargo;
mod go;
mod graph;
mod javascript;
mod lock_file;
mod parse;
mod python;
mod resolve;
mod runner_config;
mod tree;

pub use go::parse_go_module_path;
pub use graph::{ImportDistance, ImportGraph};
pub(crate) use parse::Language;
pub use tree::Checkout;
