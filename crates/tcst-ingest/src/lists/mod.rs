//! The lists that `--changed` and `--tests` take. A list in another common format is parsed or
//! rejected, never taken for other items.

mod changed;
mod error;
mod lines;
mod test_ids;

pub use changed::read_change_list;
pub use error::{ListError, ListErrorKind};
pub use lines::split_items;
pub use test_ids::{ensure_test_ids, read_test_list};
