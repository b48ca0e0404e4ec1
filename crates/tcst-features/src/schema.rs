//! The name, meaning and column of each feature.
//!
//! A saved ranker depends on this order: changing it requires a new model format and a new prior.

use bytemuck::{Pod, Zeroable};

/// One input of the ranker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeatureInfo {
    /// A unique name in snake case.
    pub name: &'static str,
    /// What the feature measures, before scaling.
    pub description: &'static str,
}

/// Adjacent columns that `tcst pretrain --without` excludes together.
#[derive(Clone, Copy, Debug)]
pub struct FeatureGroup {
    /// The value of `--without`.
    pub name: &'static str,
    /// In column order.
    pub features: &'static [FeatureInfo],
}

/// Declares a struct per group, and [`FeatureRow`], from one list. A field's doc comment is also
/// its description, so names, descriptions and columns cannot diverge.
macro_rules! define_features {
    ($($field:ident: $group:ident = $name:literal { $(#[doc = $doc:literal] $feature:ident,)+ })+) => {
        $(
            #[derive(Clone, Copy, Pod, Zeroable)]
            #[repr(C)]
            pub(crate) struct $group {
                $(#[doc = $doc] pub(crate) $feature: f32,)+
            }
        )+

        /// All features of one (change, test) pair.
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C)]
        pub(crate) struct FeatureRow {
            $(pub(crate) $field: $group,)+
        }

        /// The groups, in column order.
        pub const FEATURE_GROUPS: &[FeatureGroup] = &[$(FeatureGroup {
            name: $name,
            features: &[$(FeatureInfo { name: stringify!($feature), description: $doc.trim_ascii() },)+],
        },)+];
    };
}

define_features! {
    outcomes: OutcomeFeatures = "verdicts" {
        /// The test has never run
        has_never_run,
        /// Number of runs of the test
        run_count,
        /// The test has failed at least once
        has_failed,
        /// Number of failures of the test
        failure_count,
        /// Number of its failures that followed a pass
        first_failure_count,
        /// The test failed in its last run
        failed_last_run,
        /// The test failed in its second-to-last run
        failed_second_last_run,
        /// Number of consecutive failures up to its last run
        failure_streak,
        /// How few passes the test has had since its last failure
        failure_recency_in_runs,
        /// How few builds have failed since its last failure
        failure_recency_in_builds,
        /// Its failure rate over about 2 runs
        failure_rate_2_runs,
        /// Its failure rate over about 5 runs
        failure_rate_5_runs,
        /// Its failure rate over about 20 runs
        failure_rate_20_runs,
        /// Its failure rate over about 100 runs
        failure_rate_100_runs,
        /// Its rate of failures that followed a pass, over about 20 runs
        first_failure_rate,
        /// Share of its failures that followed a failure
        repeat_share,
        /// Number of tests that failed in the build of its last failure
        last_co_failure_count,
        /// Number of builds since the test last ran
        builds_since_last_run,
        /// Its share of the failures in the build of its last failure
        last_failure_share,
    }
    durations: DurationFeatures = "durations" {
        /// Its expected duration relative to the suite's median
        relative_duration,
        /// Its last duration relative to its expected duration
        last_duration_ratio,
        /// No passing run of the test has a duration
        lacks_duration,
    }
    changes: ChangeHistoryFeatures = "changes" {
        /// Its failure rate in builds that changed the same files
        same_files_failure_rate,
        /// Its share of the failures in builds that changed the same files
        same_files_failure_share,
        /// Its first failures per change of the same files
        same_files_first_failure_rate,
        /// Its failure rate in builds that changed a similar set of files
        similar_change_failure_rate,
        /// Its first failures in builds that changed the same directories
        same_directories_first_failure_rate,
        /// Its failure rate in the last few builds that changed the same files
        same_files_recent_failure_rate,
    }
    related_tests: RelatedTestFeatures = "families" {
        /// Recent share of failures of the tests with the same class and first word
        prefix_failure_share,
        /// First-failure rate of the tests with the same class and first word
        prefix_first_failure_rate,
        /// Mean same_files_failure_rate of the tests with the same class and first word
        prefix_same_files_failure_rate,
        /// Mean same_files_failure_share of the tests with the same class and first word
        prefix_same_files_failure_share,
        /// Mean same_files_first_failure_rate of the tests with the same class and first word
        prefix_same_files_first_failure_rate,
        /// Share of new tests among those with the same class and first word
        prefix_new_test_share,
        /// Recent share of failures of the tests in its file
        file_failure_share,
        /// First-failure rate of the tests in its file
        file_first_failure_rate,
        /// Mean same_files_failure_rate of the tests in its file
        file_same_files_failure_rate,
        /// Mean same_files_failure_share of the tests in its file
        file_same_files_failure_share,
        /// Mean same_files_first_failure_rate of the tests in its file
        file_same_files_first_failure_rate,
        /// Share of new tests in its file
        file_new_test_share,
        /// Number of other parameter sets of its function
        function_test_count,
        /// Number of other tests in its file
        file_test_count,
    }
    names: NameFeatures = "names" {
        /// The change edits the test's own file
        own_file_changed,
        /// The change edits the source file that the test's file is named after
        subject_file_changed,
        /// Words shared by its file name and changed source files
        file_name_source_overlap,
        /// Words shared by its file name and changed test files
        file_name_test_overlap,
        /// Words shared by its file name and changed documents
        file_name_document_overlap,
        /// Words shared by its file name and changed directories
        file_name_directory_overlap,
        /// Words shared by its package and changed source or test files
        package_file_overlap,
        /// Words shared by its package and changed directories
        package_directory_overlap,
        /// Words shared by its function name and changed source files
        function_source_overlap,
        /// Words shared by its function name and changed test files
        function_test_overlap,
        /// Words shared by its function name and changed documents
        function_document_overlap,
        /// Words shared by its function name and changed directories
        function_directory_overlap,
    }
    project: ProjectFeatures = "project" {
        /// Number of tests in the suite
        suite_test_count,
        /// Number of failing builds so far
        failed_build_count,
        /// Recent share of builds that fail
        build_failure_rate,
        /// Recent share of builds after a failure in which a failure repeats
        build_repeat_rate,
        /// Recent share of failing builds in which no failing test had failed before
        build_novel_failure_rate,
        /// Number of failures in the previous build
        previous_build_failure_count,
        /// Number of consecutive passing builds
        passing_build_streak,
        /// Some test of the suite has a duration
        has_durations,
    }
    change_size: ChangeSizeFeatures = "change size" {
        /// The change is known and not empty
        has_changed_files,
        /// Number of changed source files
        changed_source_count,
        /// Number of changed test files
        changed_test_count,
        /// Overlap of the change with the previous build's change
        previous_change_overlap,
        /// Weight of the failing builds that changed the same files
        same_files_exposure,
        /// Weight of the last few failing builds that changed the same files
        same_files_recent_exposure,
    }
}

/// The number of features in a row.
pub const FEATURE_COUNT: usize = size_of::<FeatureRow>() / size_of::<f32>();

/// Returns every feature, in column order.
pub fn list_features() -> impl Iterator<Item = FeatureInfo> {
    FEATURE_GROUPS.iter().flat_map(|group| group.features).copied()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn list_features_gives_each_of_68_columns_a_unique_name() {
        let names: BTreeSet<_> = list_features().map(|feature| feature.name).collect();
        assert_eq!((names.len(), FEATURE_COUNT), (68, 68));
    }
}
