//! Merges coverage into a store.

use std::path::Path;

use tcst_core::SuiteKey;
use tcst_impact::coverage::{Coverage, CoverageFileError, MeasuredScope};

use crate::project::Project;
use crate::recording::JobOptions;
use crate::text::format_count;

/// Merges a new measurement into the project's store and into the outbox of `job`.
pub fn store_coverage(
    project: &Project,
    suite_key: &SuiteKey,
    job: &JobOptions,
    mut coverage: Coverage,
    scope: MeasuredScope,
) -> Result<(), CoverageFileError> {
    let path = Coverage::get_path(project.store.directory(), suite_key);
    coverage.stamp_measurement(job.get_time(), scope, Coverage::load(&path)?.as_ref());
    coverage.merge_into_file(&path)?;
    if let Some(outbox) = &job.outbox {
        coverage.merge_into_file(&Coverage::get_path(outbox, suite_key))?;
    }
    let files = format_count(coverage.paths().len(), "file");
    log::info!(
        "stored the coverage of {files} in {}",
        format_count(coverage.units.len(), "measurement")
    );
    Ok(())
}

/// Merges each coverage file of the store in `source` into the store in `destination`. A file that
/// cannot be merged does not stop the others; the first error is returned.
pub fn merge_store_coverage(source: &Path, destination: &Path) -> Result<(), CoverageFileError> {
    let merge_file = |path: &Path| {
        let destination_path = destination.join(path.file_name().unwrap_or_default());
        if Coverage::load(path)?
            .map_or(Ok(false), |coverage| coverage.merge_into_file(&destination_path))?
        {
            log::info!("merged the coverage of {}", path.display());
        }
        Ok(())
    };
    let results: Vec<_> =
        Coverage::list_paths(source)?.iter().map(|path| merge_file(path)).collect();
    results.into_iter().collect()
}
