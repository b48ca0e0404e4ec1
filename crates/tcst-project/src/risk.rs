//! Reporting the likely failures that a selection omits.

use tcst_core::TestIdInterner;
use tcst_core::display::{format_duration, format_percent};
use tcst_predict::RiskSummary;

use crate::text::{format_count, format_list};

/// Logs a warning that names the omitted likely failures of `risk`, if there are any.
pub fn log_omitted_failures(risk: &RiskSummary, test_ids: &TestIdInterner) {
    let omitted = &risk.omitted_likely_failures;
    if omitted.is_empty() {
        return;
    }
    let descriptions = omitted.iter().map(|test| {
        let (probability, duration) =
            (format_percent(test.probability), format_duration(test.seconds));
        format!("{} ({probability} likely to fail, takes {duration})", test_ids.get(test.test))
    });
    log::warn!(
        "the selection omits {}: {}",
        format_count(omitted.len(), "likely failure"),
        format_list(descriptions)
    );
}
