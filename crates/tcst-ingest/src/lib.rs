//! Reads tcst's inputs: test reports, archives of them, tables, lists, git changes and CI variables.
//!
//! ```
//! use std::path::Path;
//! use tcst_core::{TestIdBuilder, TestIdInterner};
//! use tcst_ingest::report::{ReportErrorKind, parse_report};
//!
//! let xml = r#"<testsuite><testcase classname="cart" name="total" time="0,5"/></testsuite>"#;
//! let (id_builder, mut test_ids) = (TestIdBuilder::new(Path::new("/repo")), TestIdInterner::default());
//! let report = parse_report(xml.as_bytes(), "report.xml", &id_builder, &mut test_ids)?;
//! assert_eq!(test_ids.get(report.results[0].test), "cart::total");
//! assert_eq!(report.results[0].seconds(), Some(0.5));
//! # Ok::<(), ReportErrorKind>(())
//! ```

pub mod archive;
pub mod ci;
pub mod commits;
pub mod container;
pub mod git;
pub mod lists;
pub mod manifest;
mod number;
pub mod origin;
mod outcome;
pub mod report;
pub mod tables;
mod time;
