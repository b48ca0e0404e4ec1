//! The interface of a report format, and the naming rules that several formats share.

use tcst_core::Outcome;

use super::builder::ReportBuilder;
use super::document::Document;
use super::error::ReportErrorKind;
use crate::outcome::parse_outcome;

/// The reader of one report format.
pub(super) trait ReportFormat: Sync {
    /// The name that messages use.
    fn get_name(&self) -> &'static str;

    /// Whether `document`, which stands on its root element if it is XML, is in this format.
    fn matches(&self, document: &Document) -> bool;

    /// Reads `document` to its end.
    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind>;
}

/// The outcome that a mandatory status names.
pub(super) fn parse_status(status: &str) -> Result<Outcome, ReportErrorKind> {
    parse_outcome(status).ok_or_else(|| ReportErrorKind::UnknownStatus(status.to_owned()))
}

/// Splits `Shop.Cart.Adds("a.b")` into the class and the method with its arguments.
pub(super) fn split_qualified_name(full_name: &str) -> (&str, &str) {
    let arguments_start = full_name.find(['(', '[', ' ']).unwrap_or(full_name.len());
    match full_name[..arguments_start].rfind('.') {
        Some(dot) => (&full_name[..dot], &full_name[dot + 1..]),
        None => ("", full_name),
    }
}

/// `name` without a leading `class.`, which .NET adapters write only sometimes.
pub(super) fn strip_class<'a>(name: &'a str, class: &str) -> &'a str {
    name.strip_prefix(class).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name)
}
