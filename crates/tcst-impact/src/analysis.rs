//! Gathers the evidence about one change, and explains it.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use roaring::RoaringBitmap;
use tcst_core::{MIN_SECONDS, RankedTest, TestIdInterner, TestIdParts, TestIndex};
use tcst_features::FileKind;

use crate::coverage::{Coverage, UnitIndex};
use crate::diff::FileDiff;
use crate::imports::{Checkout, ImportDistance, ImportGraph};
use crate::regions::{FileImpact, Proximity, UncoveredCode, locate_changes};
use crate::stage::{Evidence, SiteFeatureExtractor, TestFeatures, TrainingExample, Vocabulary};

/// Beyond this many (test, site) pairs, the sites with the most tests are left to the static features.
const MAX_TEST_SITE_PAIRS: usize = 2_000_000;
/// From this similarity up, a test's name is reported as resembling the diff.
const MIN_REPORTED_SIMILARITY: f32 = 0.25;

/// The inputs of an [`ImpactAnalysis`].
pub struct ImpactInputs<'a> {
    /// The tests' ids.
    pub test_ids: &'a TestIdInterner,
    /// The change.
    pub diffs: Vec<FileDiff>,
    /// The stored coverage, if any.
    pub coverage: Option<&'a Coverage>,
    /// Without it, imports are not read.
    pub checkout: Option<Checkout<'a>>,
}

/// What is known about one change beyond the history. A test's row is its index in the ranker's order.
pub struct ImpactAnalysis {
    /// The second stage's input.
    pub evidence: Evidence,
    /// The changed code that no test executes.
    pub uncovered: Vec<UncoveredCode>,
    pub(crate) diffs: Vec<FileDiff>,
    /// By changed file, if it was measured.
    pub(crate) file_impacts: Vec<Option<FileImpact>>,
    /// The weight and the units of each region that `evidence` has no site for.
    pub(crate) omitted_regions: Vec<(f32, RoaringBitmap)>,
    pub(crate) graph: ImportGraph,
    pub(crate) rows_by_unit: Vec<Vec<u32>>,
    pub(crate) row_by_test: HashMap<TestIndex, usize>,
    /// By row: the test's best proximity to the change, and the index of that file.
    nearest_sites: Vec<Option<(Proximity, usize)>>,
    distances: Vec<ImportDistance>,
}

/// The logarithms of `values`, minus their mean.
fn compute_centered_logs(values: impl Iterator<Item = f64>) -> Vec<f32> {
    let logs: Vec<_> = values.map(|value| value.max(1e-30).ln()).collect();
    let mean = logs.iter().sum::<f64>() / logs.len() as f64;
    logs.iter().map(|log| (log - mean).clamp(-6.0, 6.0) as f32).collect()
}

/// Whether each test imports the change, and its inverse distance. An unknown test gets the mean.
fn compute_import_features(distances: &[ImportDistance]) -> Vec<[f32; 2]> {
    let to_features = |distance: &ImportDistance| match *distance {
        ImportDistance::Reaches { import_count, .. } => {
            Some([1.0, 1.0 / import_count.max(1) as f32])
        }
        ImportDistance::Unreachable => Some([0.0; 2]),
        ImportDistance::Unknown => None,
    };
    let known: Vec<_> = distances.iter().filter_map(to_features).collect();
    let mean = [0, 1].map(|index| {
        known.iter().map(|features| features[index]).sum::<f32>() / known.len().max(1) as f32
    });
    distances.iter().map(|distance| to_features(distance).unwrap_or(mean)).collect()
}

fn get_extension(path: &str) -> Option<&str> {
    Some(path.rsplit_once('.')?.1)
}

impl ImpactAnalysis {
    /// Analyzes the change for the tests of the ranker's `order`.
    pub fn new(inputs: ImpactInputs, order: &[RankedTest]) -> Self {
        let ImpactInputs { test_ids, diffs, coverage, checkout } = inputs;
        let ids: Vec<_> = order.iter().map(|test| test_ids.get(test.test)).collect();
        let graph = match checkout.filter(|_| !diffs.is_empty()) {
            Some(checkout) => ImportGraph::build(checkout, &diffs, &ids),
            None => ImportGraph::unknown(ids.len()),
        };
        let unit_index = coverage.map(UnitIndex::new);
        let units: Vec<_> = ids.par_iter().map(|id| unit_index.as_ref()?.find_unit(id)).collect();
        let mut analysis = Self {
            evidence: Evidence { unexplained_share: 1.0, ..Evidence::default() },
            uncovered: Vec::new(),
            file_impacts: diffs.iter().map(|_| None).collect(),
            omitted_regions: Vec::new(),
            rows_by_unit: vec![Vec::new(); coverage.map_or(0, |coverage| coverage.units.len())],
            row_by_test: order.iter().map(|test| test.test).zip(0..).collect(),
            nearest_sites: vec![None; ids.len()],
            distances: graph
                .compute_distances((0..diffs.len()).filter(|&index| diffs[index].changes_code())),
            graph,
            diffs,
        };
        for (unit, row) in units.iter().zip(0..) {
            unit.iter().for_each(|&unit| analysis.rows_by_unit[unit as usize].push(row));
        }
        let vocabulary = Vocabulary::new(&ids);
        analysis.compute_test_features(order, &ids, &units, &vocabulary);
        if let Some(coverage) = coverage.filter(|_| units.iter().any(Option::is_some)) {
            analysis.file_impacts =
                analysis.diffs.par_iter().map(|diff| locate_changes(diff, coverage)).collect();
            analysis.collect_uncovered_code(coverage);
            analysis.compute_sites(coverage, &vocabulary);
        }
        analysis
    }

    fn compute_test_features(
        &mut self,
        order: &[RankedTest],
        ids: &[&str],
        units: &[Option<u32>],
        vocabulary: &Vocabulary,
    ) {
        let code_diffs = self.diffs.iter().filter(|diff| diff.changes_code());
        let edit_texts = code_diffs.clone().flat_map(|diff| {
            diff.edits.iter().flatten().flat_map(|edit| diff.get_edit_context(edit))
        });
        let word_sets = [
            vocabulary.collect_words(edit_texts),
            vocabulary.collect_words(code_diffs.flat_map(FileDiff::get_name_parts)),
        ];
        let import_features = compute_import_features(&self.distances);
        let log_values = compute_centered_logs(order.iter().map(|test| test.value));
        let total_value = order.iter().map(|test| test.value).sum::<f64>().max(f64::MIN_POSITIVE);
        let mut index_by_scope = HashMap::default();
        for (row, test) in order.iter().enumerate() {
            let next_index = index_by_scope.len() as u32;
            let [diff_similarity, path_similarity] =
                word_sets.each_ref().map(|words| vocabulary.compute_similarity(row, words));
            let [imports, import_closeness] = import_features[row];
            self.evidence.tests.push(TestFeatures {
                seconds: test.seconds.max(MIN_SECONDS) as f32,
                ranker_share: ((test.value / total_value) as f32).max(1e-20),
                scope_index: *index_by_scope
                    .entry(TestIdParts::parse(ids[row]).scope)
                    .or_insert(next_index),
                is_measured: units[row].is_some(),
                static_features: [imports, import_closeness, diff_similarity, path_similarity],
                centered_log_value: log_values[row],
            });
        }
    }

    fn collect_uncovered_code(&mut self, coverage: &Coverage) {
        let measured_extensions: HashSet<_> = coverage.paths().map(get_extension).collect();
        for (diff, impact) in self.diffs.iter().zip(&self.file_impacts) {
            let path = &diff.file.path;
            let is_measurable = diff.edits.is_some()
                && diff.changes_code()
                && measured_extensions.contains(&get_extension(path));
            match impact {
                _ if FileKind::from_path(path) != FileKind::Source => {}
                Some(impact) => self.uncovered.extend(impact.uncovered.iter().cloned()),
                None if is_measurable => {
                    self.uncovered.push(UncoveredCode { path: path.clone(), lines: None })
                }
                None => {}
            }
        }
    }

    /// The rows of the tests that `units` stand for.
    pub(crate) fn iter_rows(&self, units: &RoaringBitmap) -> impl Iterator<Item = usize> + Clone {
        units.iter().flat_map(|unit| &self.rows_by_unit[unit as usize]).map(|&row| row as usize)
    }

    fn compute_sites(&mut self, coverage: &Coverage, vocabulary: &Vocabulary) {
        let (mut explained_weight, mut unexplained_weight, mut regions) = (0.0, 0.0, Vec::new());
        for (file_index, impact) in self.file_impacts.iter().enumerate() {
            let Some(impact) = impact else {
                unexplained_weight += self.diffs[file_index].compute_weight();
                continue;
            };
            explained_weight += impact.explained_weight;
            unexplained_weight += impact.unexplained_weight;
            for region in impact.regions.values() {
                let test_count = self.iter_rows(&region.units).count();
                regions
                    .extend((test_count > 0).then_some((test_count, file_index, impact, region)));
            }
        }
        regions.sort_by_key(|&(test_count, _, _, region)| (region.proximity, test_count));
        let mut pair_count = 0;
        regions.retain(|&(test_count, _, _, region)| {
            pair_count += test_count;
            if pair_count > MAX_TEST_SITE_PAIRS && region.proximity != Proximity::File {
                self.omitted_regions.push((region.weight, region.units.clone()));
                unexplained_weight +=
                    if region.proximity == Proximity::Line { region.weight } else { 0.0 };
            }
            pair_count <= MAX_TEST_SITE_PAIRS
        });
        let extractor = SiteFeatureExtractor {
            coverage,
            vocabulary,
            tests: &self.evidence.tests,
            rows_by_unit: &self.rows_by_unit,
        };
        self.evidence.sites = (regions.par_iter())
            .map(|&(_, file_index, impact, region)| {
                extractor.extract_site(file_index, &self.diffs[file_index], impact, region)
            })
            .collect();
        if !regions.is_empty() {
            self.evidence.unexplained_share =
                unexplained_weight / (explained_weight + unexplained_weight);
        }
        for site in &self.evidence.sites {
            if site.proximity == Proximity::Line || self.diffs[site.file_index].changes_code() {
                for test in &site.tests {
                    self.nearest_sites[test.row as usize]
                        .get_or_insert((site.proximity, site.file_index));
                }
            }
        }
    }

    /// This change as a training example, given the tests that it broke.
    pub fn into_example(self, failing_tests: &[TestIndex]) -> TrainingExample {
        let mut failed = vec![false; self.row_by_test.len()];
        failing_tests
            .iter()
            .filter_map(|test| self.row_by_test.get(test))
            .for_each(|&row| failed[row] = true);
        TrainingExample { evidence: self.evidence, failed }
    }

    /// The number of tests that have coverage.
    pub fn count_measured_tests(&self) -> usize {
        self.evidence.tests.iter().filter(|test| test.is_measured).count()
    }

    /// The strongest reason in the change for running `test`.
    pub fn explain_test(&self, test: TestIndex) -> Option<String> {
        let row = *self.row_by_test.get(&test)?;
        let get_path = |file_index: usize| &self.diffs[file_index].file.path;
        if let Some((proximity, file_index)) = self.nearest_sites[row] {
            let readers = self.file_impacts[file_index].iter().flat_map(|impact| &impact.readers);
            let is_reader = readers
                .into_iter()
                .any(|unit| self.rows_by_unit[unit as usize].contains(&(row as u32)));
            let relation = match proximity {
                Proximity::Line if is_reader => "reads",
                Proximity::Line => "covers changed lines of",
                Proximity::Dependent | Proximity::Named => {
                    "covers code that uses a changed definition in"
                }
                Proximity::Module | Proximity::File => "covers other lines of",
            };
            return Some(format!("{relation} {}", get_path(file_index)));
        }
        let [_, _, diff_similarity, _] = self.evidence.tests[row].static_features;
        match self.distances[row] {
            ImportDistance::Reaches { file_index, import_count: 1 } => {
                Some(format!("imports {}", get_path(file_index)))
            }
            ImportDistance::Reaches { file_index, import_count: import_count @ 2.. } => {
                Some(format!("imports {} at a distance of {import_count}", get_path(file_index)))
            }
            _ => (diff_similarity >= MIN_REPORTED_SIMILARITY)
                .then(|| "its name resembles the changed code".into()),
        }
    }
}
