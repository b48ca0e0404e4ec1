//! Finds the units whose coverage was measured on code that has changed since.

use std::fs;
use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;
use roaring::RoaringBitmap;
use tcst_features::FileKind;

use crate::coverage::Coverage;
use crate::coverage::align::compute_fingerprints;
use crate::diff::FileDiff;

/// Units that executed a line which has changed since, apart from the change under analysis. They
/// may now execute other code than their coverage says.
#[derive(Default)]
pub struct StaleUnits {
    /// The line is in a test file.
    pub by_test_code: RoaringBitmap,
    pub by_source_code: RoaringBitmap,
}

pub fn find_stale_units(coverage: &Coverage, diffs: &[FileDiff], root: &Path) -> StaleUnits {
    let diff_by_path: HashMap<_, _> =
        diffs.iter().flat_map(|diff| diff.paths().map(move |path| (path, diff))).collect();
    let find_outdated_units = |path: &str| {
        let (on_disk, mut outdated) = (
            (!diff_by_path.contains_key(path)).then(|| read_fingerprints(root, path)),
            RoaringBitmap::new(),
        );
        let [base, current] = match (diff_by_path.get(path), &on_disk) {
            (Some(diff), _) if diff.edits.is_some() => {
                [&diff.old.fingerprints, &diff.new.fingerprints]
            }
            (None, Some(fingerprints)) => [fingerprints; 2],
            // The file changed as a whole, so all of its units are at risk anyway.
            _ => return outdated,
        };
        for (_, file) in coverage.decode_versions(path) {
            if file.fingerprints != *base && file.fingerprints != *current {
                outdated |= file.find_outdated_units(base);
            }
        }
        outdated
    };
    let paths: Vec<_> = coverage.paths().collect();
    let outdated_by_path: Vec<_> = paths.par_iter().map(|path| find_outdated_units(path)).collect();
    let mut stale = StaleUnits::default();
    for (path, units) in paths.into_iter().zip(outdated_by_path) {
        match FileKind::from_path(path) {
            FileKind::Test => stale.by_test_code |= units,
            FileKind::Source | FileKind::Document => stale.by_source_code |= units,
        }
    }
    stale
}

/// A file that cannot be read has no lines.
fn read_fingerprints(root: &Path, path: &str) -> Vec<u16> {
    compute_fingerprints(&fs::read(root.join(path)).unwrap_or_default())
}
