//! Which tests execute each line of a project, and which read each file.
//!
//! [`formats::parse_report`] parses a coverage tool's report, [`PathResolver`] finds its files in the
//! repository, and a [`CoverageBuilder`] combines the reports of many tests into one [`Coverage`],
//! which can be merged with others and stored.
//!
//! ```
//! use tcst_impact::coverage::{CoverageBuilder, PathResolver, formats};
//!
//! let mut report = formats::parse_report("SF:/ci/cart.js\nDA:1,1\nDA:2,0\nend_of_record\n")?;
//! PathResolver::new(["cart.js".to_owned()]).resolve_paths(&mut report);
//! let mut builder = CoverageBuilder::default();
//! builder.add_report("cart.test.js", report);
//! let coverage = builder.finish(None, |_| Some(b"add();\nremove();\n".to_vec())).0;
//! let cart = coverage.get_file("cart.js").expect("cart.js was measured");
//! assert!(cart.find_block(1).is_some() && cart.find_block(2).is_none());
//! # Ok::<(), formats::CoverageReportError>(())
//! ```

pub mod align;
mod bitmap;
mod builder;
mod file;
pub mod formats;
mod map;
mod merge;
mod paths;
mod stored;
mod units;

pub use builder::CoverageBuilder;
pub use file::{Block, FileCoverage};
pub use map::{Coverage, CoverageUnit};
pub use paths::{PathResolver, UnresolvedPath};
pub use stored::{CoverageFileError, FORMAT_VERSION, MeasuredScope};
pub use units::UnitIndex;
