//! The tests of one query in a canonical order, with their name groups, durations and priorities.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tcst_core::{
    Change, DEFAULT_SECONDS, Query, RankedTest, SelectionPriority, TestIdParts, TestIndex,
};

use crate::paths::{PathParts, TestScope};
use crate::renames::RenamedFiles;
use crate::state::FeatureState;
use crate::words::for_each_word;

/// The parameter sets of one function.
pub(crate) const FUNCTION_LEVEL: usize = 0;
/// The functions of one class that start with the same word.
pub(crate) const PREFIX_LEVEL: usize = 1;
const CLASS_LEVEL: usize = 2;
pub(crate) const FILE_LEVEL: usize = 3;
/// Tests are grouped by their ids at this many levels, narrowest first.
pub(crate) const NAME_LEVEL_COUNT: usize = 4;

/// A query's tests as rows. They are sorted by id, so that their order in the query has no effect.
pub struct TestTable<'a> {
    /// One entry per row, with its expected duration and priority. A model sets the probabilities.
    pub rows: Vec<RankedTest>,
    /// Whether any test has a measured duration.
    pub has_durations: bool,
    pub(crate) median_seconds: f64,
    /// By row, the test whose history it uses: itself, or its id before a rename.
    pub(crate) history_sources: Vec<TestIndex>,
    pub(crate) function_names: Vec<&'a str>,
    /// By row, the index of its group at each level.
    pub(crate) name_groups: Vec<[u32; NAME_LEVEL_COUNT]>,
    pub(crate) group_sizes: [Vec<u32>; NAME_LEVEL_COUNT],
    /// By file group.
    pub(crate) scopes: Vec<TestScope<'a>>,
    /// By file group, its path if the change contains it.
    pub(crate) edited_paths: Vec<Option<&'a str>>,
}

#[derive(Clone, Copy)]
struct FunctionParts<'a> {
    class: &'a str,
    /// All of the id that follows `class`.
    suffix: &'a str,
    function: &'a str,
}

impl<'a> FunctionParts<'a> {
    fn parse(test_id: &'a str) -> Self {
        let (class, function) = TestIdParts::parse(test_id).split_function();
        Self { class, suffix: &test_id[class.len()..], function }
    }
}

/// Sorts by class, then by the rest of the id. A class's tests are mostly adjacent already, and
/// comparing each class once is much faster than comparing ids with long common prefixes.
fn sort_by_id<'a>(query: &Query<'a>) -> Vec<(FunctionParts<'a>, TestIndex)> {
    let tests: Vec<_> = query
        .tests
        .par_iter()
        .with_min_len(2_000)
        .map(|&test| (FunctionParts::parse(query.test_ids.get(test)), test))
        .collect();
    let mut chunks: Vec<_> = tests.chunk_by(|a, b| a.0.class == b.0.class).collect();
    chunks.sort_by_key(|chunk| chunk[0].0.class);
    let mut sorted = Vec::with_capacity(tests.len());
    for class_chunks in chunks.chunk_by(|a, b| a[0].0.class == b[0].0.class) {
        let start = sorted.len();
        class_chunks.iter().for_each(|chunk| sorted.extend_from_slice(chunk));
        sorted[start..].sort_unstable_by_key(|(parts, _)| parts.suffix);
    }
    sorted
}

/// Returns zero if the first 16 bytes of `function_name` contain no word.
fn find_first_word(function_name: &str) -> u64 {
    let mut first_word = None;
    for_each_word(&function_name[..function_name.floor_char_boundary(16)], |word| {
        first_word.get_or_insert(word);
    });
    first_word.unwrap_or(0)
}

impl<'a> TestTable<'a> {
    pub(crate) fn new(state: &FeatureState, query: &Query<'a>) -> Self {
        let tests = sort_by_id(query);
        let renamed_files = RenamedFiles::from_change(query.change);
        let find_history_source = |&(_, test): &(_, TestIndex)| {
            renamed_files
                .find_previous_test(query.test_ids, test, |test| state.contains_test(test))
                .unwrap_or(test)
        };
        let mut table = Self {
            rows: tests.iter().map(|&(_, test)| RankedTest::unscored(test, 0.0)).collect(),
            has_durations: false,
            median_seconds: DEFAULT_SECONDS,
            history_sources: tests.iter().map(find_history_source).collect(),
            function_names: Vec::with_capacity(tests.len()),
            name_groups: Vec::with_capacity(tests.len()),
            group_sizes: Default::default(),
            scopes: Vec::new(),
            edited_paths: Vec::new(),
        };
        table.assign_name_groups(tests.into_iter().map(|(parts, _)| parts));
        table.estimate_durations(state);
        table.find_edited_paths(query.change);
        table.assign_priorities(state, query.build.branch.as_deref());
        table
    }

    pub(crate) fn get_file_group(&self, row: usize) -> usize {
        self.name_groups[row][FILE_LEVEL] as usize
    }

    /// In `sorted_ids`, the members of a group are adjacent at every level but the file's.
    fn assign_name_groups(&mut self, sorted_ids: impl Iterator<Item = FunctionParts<'a>>) {
        let mut file_groups = HashMap::default();
        let mut previous: Option<(FunctionParts, u64)> = None;
        let mut groups = [0; NAME_LEVEL_COUNT];
        for parts in sorted_ids {
            let first_word = find_first_word(parts.function);
            let in_same_class = previous.filter(|(previous, _)| previous.class == parts.class);
            let continues_group = [
                (
                    FUNCTION_LEVEL,
                    in_same_class.is_some_and(|(id, _)| id.function == parts.function),
                ),
                (PREFIX_LEVEL, in_same_class.is_some_and(|(_, word)| word == first_word)),
                (CLASS_LEVEL, in_same_class.is_some()),
            ];
            for (level, _) in continues_group.into_iter().filter(|(_, continues)| !continues) {
                groups[level] = self.group_sizes[level].len() as u32;
            }
            if in_same_class.is_none() {
                let scope = TestScope::parse(parts.class);
                groups[FILE_LEVEL] = *file_groups.entry(scope.file).or_insert_with(|| {
                    self.scopes.push(scope);
                    self.scopes.len() as u32 - 1
                });
            }
            for (sizes, group) in self.group_sizes.iter_mut().zip(groups) {
                sizes.resize(sizes.len().max(group as usize + 1), 0);
                sizes[group as usize] += 1;
            }
            self.name_groups.push(groups);
            self.function_names.push(parts.function);
            previous = Some((parts, first_word));
        }
    }

    /// A test without a measured duration gets the mean of its narrowest group that has one.
    fn estimate_durations(&mut self, state: &FeatureState) {
        let durations: Vec<_> =
            self.history_sources.iter().map(|&test| state.get_expected_seconds(test)).collect();
        let mut measured: Vec<_> = durations.iter().flatten().copied().collect();
        self.has_durations = !measured.is_empty();
        let mut suite_mean = DEFAULT_SECONDS;
        if self.has_durations {
            suite_mean = measured.iter().sum::<f64>() / measured.len() as f64;
            let middle = measured.len() / 2;
            self.median_seconds = *measured.select_nth_unstable_by(middle, f64::total_cmp).1;
        }
        let totals =
            (measured.len() < durations.len()).then(|| self.sum_group_durations(&durations));
        for ((row, groups), duration) in self.rows.iter_mut().zip(&self.name_groups).zip(durations)
        {
            let find_group_mean = || {
                let levels = totals.iter().flatten().zip(groups);
                let mut group_totals = levels.map(|(totals, &group)| totals[group as usize]);
                group_totals.find(|&(_, count)| count > 0.0).map(|(sum, count)| sum / count)
            };
            row.seconds = duration.or_else(find_group_mean).unwrap_or(suite_mean);
        }
    }

    /// Returns the sum and the count of the measured `durations`, by level and group.
    fn sum_group_durations(
        &self,
        durations: &[Option<f64>],
    ) -> [Vec<(f64, f64)>; NAME_LEVEL_COUNT] {
        let mut totals = self.group_sizes.each_ref().map(|sizes| vec![(0.0, 0.0); sizes.len()]);
        for (groups, duration) in self.name_groups.iter().zip(durations) {
            let Some(seconds) = duration else { continue };
            for (level_totals, &group) in totals.iter_mut().zip(groups) {
                let (sum, count) = &mut level_totals[group as usize];
                *sum += seconds;
                *count += 1.0;
            }
        }
        totals
    }

    fn find_edited_paths(&mut self, change: Option<&'a Change>) {
        let mut paths_by_stem = HashMap::<_, Vec<_>>::default();
        for path in change.into_iter().flat_map(Change::paths) {
            paths_by_stem.entry(PathParts::parse(path).stem).or_default().push(path);
        }
        let find_own_path = |scope: &TestScope| {
            paths_by_stem.get(scope.stem)?.iter().copied().find(|path| scope.matches_path(path))
        };
        self.edited_paths = self.scopes.iter().map(find_own_path).collect();
    }

    fn assign_priorities(&mut self, state: &FeatureState, branch: Option<&str>) {
        let branch_failures: HashSet<_> = state.get_branch_failures(branch).iter().collect();
        for (index, &source) in self.history_sources.iter().enumerate() {
            let is_known = state.contains_test(source);
            let is_edited = self.edited_paths[self.get_file_group(index)].is_some();
            let row = &mut self.rows[index];
            if is_known {
                row.omission_count =
                    state.partial_build_count - state.get_stats(source).partial_build_count;
            }
            if branch_failures.contains(&source) {
                row.priority = SelectionPriority::Retry;
            } else if is_edited || (!is_known && state.build_count() > 0) {
                row.priority = SelectionPriority::Edited;
            }
        }
    }

    /// Returns, for each group at `level`, the means of `get_values` over its rows.
    pub(crate) fn compute_group_means<const N: usize>(
        &self,
        level: usize,
        get_values: impl Fn(usize) -> [f32; N],
    ) -> Vec<[f32; N]> {
        let sizes = &self.group_sizes[level];
        let mut means = vec![[0.0; N]; sizes.len()];
        for (row, groups) in self.name_groups.iter().enumerate() {
            let group = groups[level] as usize;
            for (mean, value) in means[group].iter_mut().zip(get_values(row)) {
                *mean += value / sizes[group] as f32;
            }
        }
        means
    }
}
