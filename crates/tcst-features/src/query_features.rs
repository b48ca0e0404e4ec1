//! Computes the features of one query, scaled to about -2..2 for the network.

use tcst_core::{Change, Query, SelectionPriority};

use crate::co_failure::CoFailureGroups;
use crate::failed_builds::{FailedBuildWeights, SMOOTHING_PSEUDOCOUNTS, WeightedRates, weighting};
use crate::files::QueryFile;
use crate::name_similarity::NameSimilarity;
use crate::paths::FileKind;
use crate::schema::{
    ChangeHistoryFeatures, ChangeSizeFeatures, DurationFeatures, FEATURE_COUNT, FeatureRow,
    NameFeatures, OutcomeFeatures, ProjectFeatures, RelatedTestFeatures,
};
use crate::state::FeatureState;
use crate::table::{FILE_LEVEL, FUNCTION_LEVEL, PREFIX_LEVEL, TestTable};
use crate::test_stats::TestStats;

/// After this many builds that skipped a test, it is expected to be skipped again.
const MIN_SKIPPED_BUILDS: u32 = 5;

/// A name group's means of five weighted rates, and its share of new tests.
type GroupMeans = [f32; 6];

/// The features of all tests of one query.
pub struct QueryFeatures<'a> {
    /// The tests, as rows.
    pub table: TestTable<'a>,
    /// The rows whose failures are correlated.
    pub co_failure_groups: CoFailureGroups,
    pub(crate) state: &'a FeatureState,
    pub(crate) query: Query<'a>,
    pub(crate) changed_files: Vec<QueryFile<'a>>,
    pub(crate) name_similarity: NameSimilarity<'a>,
    /// By row.
    pub(crate) weighted_rates: Vec<WeightedRates>,
    prefix_means: Vec<GroupMeans>,
    file_means: Vec<GroupMeans>,
    project: ProjectFeatures,
    change_size: ChangeSizeFeatures,
}

/// Maps a count of zero to 0, and one of twenty to about 1.
fn scale_count(count: u32) -> f32 {
    (count as f32 + 1.0).ln() / 3.0
}

/// Maps a rate of zero to 0, and one of 100% to about 2, logarithmically.
fn scale_rate(rate: f32) -> f32 {
    if rate == 0.0 { 0.0 } else { (rate * 1000.0 + 1.0).ln() / 3.5 }
}

fn scale_overlap(overlap: f32) -> f32 {
    (overlap * 3.0).sqrt().min(2.5)
}

fn add_rates(sums: &mut WeightedRates, addends: &WeightedRates) {
    sums.iter_mut().zip(addends).for_each(|(sum, addend)| *sum += addend);
}

impl FeatureState {
    /// Computes the features of `query`.
    pub fn compute_features<'a>(&'a self, query: &Query<'a>) -> QueryFeatures<'a> {
        let table = TestTable::new(self, query);
        let changed_files = self.files.weigh_files(query.change);
        let weights = self.failed_builds.compute_weights(&changed_files);
        let mut row_by_test = vec![u32::MAX; query.test_ids.len()];
        (0..).zip(&table.history_sources).for_each(|(row, test)| row_by_test[test.index()] = row);
        let (weighted_rates, exposure) =
            self.compute_weighted_rates(&table, &weights, &row_by_test);
        QueryFeatures {
            project: self.compute_project_features(&table),
            change_size: self.compute_change_size_features(query.change, &changed_files, &exposure),
            prefix_means: self.compute_group_means(&table, PREFIX_LEVEL, &weighted_rates),
            file_means: self.compute_group_means(&table, FILE_LEVEL, &weighted_rates),
            name_similarity: NameSimilarity::new(&table, query.change),
            co_failure_groups: CoFailureGroups::new(
                &table,
                &self.failed_builds,
                &weights,
                &row_by_test,
            ),
            state: self,
            query: *query,
            table,
            changed_files,
            weighted_rates,
        }
    }

    /// Returns each row's failure rates among the failing builds since its first run, and the summed
    /// exposure of all failing builds.
    fn compute_weighted_rates(
        &self,
        table: &TestTable,
        weights: &[FailedBuildWeights],
        row_by_test: &[u32],
    ) -> (Vec<WeightedRates>, WeightedRates) {
        let builds = &self.failed_builds.retained;
        let mut rates = vec![WeightedRates::default(); table.rows.len()];
        let mut exposure_since = vec![WeightedRates::default(); weights.len() + 1];
        for (index, (build, weights)) in builds.iter().zip(weights).enumerate().rev() {
            exposure_since[index] = exposure_since[index + 1];
            add_rates(&mut exposure_since[index], &weights.exposure);
            for failure in &build.failures {
                if let Some(rates) = rates.get_mut(row_by_test[failure.test.index()] as usize) {
                    let addends =
                        if failure.is_first { &weights.first_failure } else { &weights.repeat };
                    add_rates(rates, addends);
                }
            }
        }
        let rows = rates.iter_mut().zip(&table.history_sources);
        for (rates, &test) in rows.filter(|(rates, _)| rates[weighting::RECENT_SHARE] > 0.0) {
            let first_build = self.get_stats(test).first_build;
            let exposure =
                exposure_since[builds.partition_point(|build| build.build_number < first_build)];
            for (index, rate) in rates.iter_mut().enumerate() {
                *rate /= exposure[index] + SMOOTHING_PSEUDOCOUNTS[index];
            }
        }
        (rates, exposure_since[0])
    }

    fn compute_group_means(
        &self,
        table: &TestTable,
        level: usize,
        rates: &[WeightedRates],
    ) -> Vec<GroupMeans> {
        let get_values = |row: usize| {
            [
                rates[row][weighting::RECENT_SHARE],
                rates[row][weighting::FIRST_FAILURES],
                rates[row][weighting::SAME_FILES],
                rates[row][weighting::SAME_FILES_SHARE],
                rates[row][weighting::SAME_FILES_FIRST_FAILURES],
                f32::from(self.get_stats(table.history_sources[row]).run_count == 0),
            ]
        };
        let means = table.compute_group_means(level, get_values);
        means.into_iter().map(|means| means.map(scale_rate)).collect()
    }

    fn compute_project_features(&self, table: &TestTable) -> ProjectFeatures {
        let rates = &self.project_rates;
        ProjectFeatures {
            suite_test_count: scale_count(table.rows.len().min(3_000) as u32) - 1.5,
            failed_build_count: scale_count(self.failed_builds.total_count().min(300)) - 1.0,
            build_failure_rate: rates.failure_rate,
            build_repeat_rate: rates.repeat_rate * 2.0 - 1.0,
            build_novel_failure_rate: rates.novel_failure_rate * 2.0,
            previous_build_failure_count: scale_count(rates.last_failure_count.min(300)),
            passing_build_streak: scale_count(rates.passing_streak.min(20)),
            has_durations: f32::from(table.has_durations),
        }
    }

    fn compute_change_size_features(
        &self,
        change: Option<&Change>,
        changed_files: &[QueryFile],
        exposure: &WeightedRates,
    ) -> ChangeSizeFeatures {
        let mut counts_by_kind = [0; 3];
        for file in change.into_iter().flat_map(Change::files) {
            counts_by_kind[FileKind::from_path(&file.path) as usize] += 1;
        }
        let compute_overlap = |QueryFile { weighted, .. }: &QueryFile| {
            let found = self.last_change.binary_search_by_key(&weighted.key, |file| file.key);
            found.map_or(0.0, |index| (self.last_change[index].weight * weighted.weight).sqrt())
        };
        ChangeSizeFeatures {
            has_changed_files: f32::from(!changed_files.is_empty()),
            changed_source_count: scale_count(counts_by_kind[FileKind::Source as usize].min(300)),
            changed_test_count: scale_count(counts_by_kind[FileKind::Test as usize].min(300)),
            previous_change_overlap: changed_files.iter().map(compute_overlap).sum(),
            same_files_exposure: exposure[weighting::SAME_FILES],
            same_files_recent_exposure: exposure[weighting::SAME_FILES_RECENT].min(2.0),
        }
    }
}

impl<'a> QueryFeatures<'a> {
    /// The query that the features describe.
    pub fn query(&self) -> &Query<'a> {
        &self.query
    }

    pub(crate) fn get_stats(&self, row: usize) -> &TestStats {
        self.state.get_stats(self.table.history_sources[row])
    }

    /// Whether `row` last failed on the query's branch, and builds of other branches are interleaved.
    pub fn fails_on_own_branch(&self, row: usize) -> bool {
        self.table.rows[row].priority == SelectionPriority::Retry
            && self.state.has_interleaved_branches(self.query.build.branch.as_deref())
    }

    /// Returns the number of builds in which the runner has skipped `row`, if it is expected to skip it
    /// again. Otherwise returns zero.
    pub fn count_skipped_builds(&self, row: usize) -> u32 {
        let stats = self.get_stats(row);
        let skipped_count = stats.last_listed - stats.last_run;
        let has_priority = self.table.rows[row].priority != SelectionPriority::None;
        if skipped_count >= MIN_SKIPPED_BUILDS && !has_priority { skipped_count } else { 0 }
    }

    /// Computes the features of `row`, in the order of [`crate::list_features`].
    pub fn compute_row(&self, row: usize) -> [f32; FEATURE_COUNT] {
        let features = FeatureRow {
            outcomes: self.compute_outcome_features(self.get_stats(row)),
            durations: self.compute_duration_features(row),
            changes: self.compute_change_history_features(row),
            related_tests: self.compute_related_test_features(row),
            names: self.compute_name_features(row),
            project: self.project,
            change_size: self.change_size,
        };
        *bytemuck::cast_slice(&[features]).as_array().expect("a row has FEATURE_COUNT values")
    }

    fn compute_outcome_features(&self, stats: &TestStats) -> OutcomeFeatures {
        let (has_run, has_failed) = (stats.run_count > 0, stats.failure_count > 0);
        let scale_recency =
            |age: u32| if has_failed { 2.2 - scale_count(age.min(700)) } else { 0.0 };
        let failure_streak = if stats.failed_last() { stats.streak } else { 0 };
        let builds_since_last_run =
            if has_run { self.state.build_count() - stats.last_run } else { 0 };
        let repeat_count = stats.failure_count - stats.first_failure_count;
        OutcomeFeatures {
            has_never_run: f32::from(!has_run),
            run_count: scale_count(stats.run_count.min(500)) - 1.0,
            has_failed: f32::from(has_failed),
            failure_count: scale_count(stats.failure_count.min(300)),
            first_failure_count: scale_count(stats.first_failure_count.min(100)),
            failed_last_run: f32::from(stats.failed_last()) * 2.0,
            failed_second_last_run: f32::from(stats.outcome_bits & 2 != 0),
            failure_streak: scale_count(failure_streak.min(100)),
            failure_recency_in_runs: scale_recency(stats.passes_since_failure()),
            failure_recency_in_builds: scale_recency(
                self.state.failed_builds.total_count() - stats.last_failed_build,
            ),
            failure_rate_2_runs: stats.failure_rates[0] * 2.0,
            failure_rate_5_runs: stats.failure_rates[1] * 2.0,
            failure_rate_20_runs: scale_rate(stats.failure_rates[2]),
            failure_rate_100_runs: scale_rate(stats.failure_rates[3]),
            first_failure_rate: scale_rate(stats.first_failure_rate),
            repeat_share: repeat_count as f32 / (stats.failure_count as f32 + 1.0),
            last_co_failure_count: scale_count(stats.last_failed_build_size.min(1_000)),
            builds_since_last_run: scale_count(builds_since_last_run.min(100)),
            last_failure_share: if has_failed {
                1.0 / stats.last_failed_build_size as f32
            } else {
                0.0
            },
        }
    }

    fn compute_duration_features(&self, row: usize) -> DurationFeatures {
        let (stats, seconds) = (self.get_stats(row), self.table.rows[row].seconds as f32);
        let log_ratio_to_median = (seconds / self.table.median_seconds as f32).ln();
        let last_log_ratio =
            if stats.last_seconds > 0.0 { (stats.last_seconds / seconds).ln() } else { 0.0 };
        DurationFeatures {
            relative_duration: (log_ratio_to_median / 3.0).clamp(-2.5, 2.5),
            last_duration_ratio: (last_log_ratio / 2.0).clamp(-2.0, 2.0),
            lacks_duration: f32::from(stats.timed_pass_count == 0 && self.table.has_durations),
        }
    }

    fn compute_change_history_features(&self, row: usize) -> ChangeHistoryFeatures {
        let get_rate = |weighting: usize| scale_rate(self.weighted_rates[row][weighting]);
        ChangeHistoryFeatures {
            same_files_failure_rate: get_rate(weighting::SAME_FILES),
            same_files_failure_share: get_rate(weighting::SAME_FILES_SHARE),
            same_files_first_failure_rate: get_rate(weighting::SAME_FILES_FIRST_FAILURES),
            similar_change_failure_rate: get_rate(weighting::SIMILAR_CHANGE),
            same_directories_first_failure_rate: get_rate(weighting::SAME_DIRECTORIES),
            same_files_recent_failure_rate: get_rate(weighting::SAME_FILES_RECENT),
        }
    }

    fn compute_related_test_features(&self, row: usize) -> RelatedTestFeatures {
        let groups = self.table.name_groups[row].map(|group| group as usize);
        let (prefix, file) =
            (self.prefix_means[groups[PREFIX_LEVEL]], self.file_means[groups[FILE_LEVEL]]);
        let scale_group_size =
            |level: usize| scale_count(self.table.group_sizes[level][groups[level]].min(500) - 1);
        RelatedTestFeatures {
            prefix_failure_share: prefix[0],
            prefix_first_failure_rate: prefix[1],
            prefix_same_files_failure_rate: prefix[2],
            prefix_same_files_failure_share: prefix[3],
            prefix_same_files_first_failure_rate: prefix[4],
            prefix_new_test_share: prefix[5],
            file_failure_share: file[0],
            file_first_failure_rate: file[1],
            file_same_files_failure_rate: file[2],
            file_same_files_failure_share: file[3],
            file_same_files_first_failure_rate: file[4],
            file_new_test_share: file[5],
            function_test_count: scale_group_size(FUNCTION_LEVEL),
            file_test_count: scale_group_size(FILE_LEVEL),
        }
    }

    fn compute_name_features(&self, row: usize) -> NameFeatures {
        let file_group = self.table.get_file_group(row);
        let file = &self.name_similarity.files[file_group];
        let (stem, package) = (file.stem_overlap, file.package_overlap);
        let function = self.name_similarity.function_overlaps[row];
        NameFeatures {
            own_file_changed: f32::from(self.table.edited_paths[file_group].is_some()) * 2.0,
            subject_file_changed: f32::from(file.subject_path.is_some()) * 2.0,
            file_name_source_overlap: scale_overlap(stem.sources),
            file_name_test_overlap: scale_overlap(stem.tests),
            file_name_document_overlap: scale_overlap(stem.documents),
            file_name_directory_overlap: scale_overlap(stem.directories),
            package_file_overlap: scale_overlap(package.sources + package.tests),
            package_directory_overlap: scale_overlap(package.directories),
            function_source_overlap: scale_overlap(function.sources),
            function_test_overlap: scale_overlap(function.tests),
            function_document_overlap: scale_overlap(function.documents),
            function_directory_overlap: scale_overlap(function.directories),
        }
    }
}
