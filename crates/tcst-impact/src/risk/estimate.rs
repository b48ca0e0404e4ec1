//! Divides the weight of each changed file among the tests.

use std::path::Path;

use foldhash::HashMap;
use roaring::{MultiOps, RoaringBitmap};
use tcst_core::TestIndex;
use tcst_features::FileKind;

use super::classify::is_documentation;
use super::ledger::RiskLedger;
use super::staleness::find_stale_units;
use crate::analysis::ImpactAnalysis;
use crate::coverage::Coverage;
use crate::diff::FileDiff;
use crate::imports::{ImportDistance, Language};
use crate::mentions::MentionKind;
use crate::regions::{EditExposure, FileImpact, Proximity};
use crate::stage::{Evidence, StageWeights};

// Each constant is a multiple of an edit's weight. They are set by judgment, not fitted;
// docs/confidence.md lists them with the measured result.

/// For importers of the file that do not execute an edited function.
const HIDDEN_STATE_RISK: f64 = 0.004;
/// For the tests that execute other lines of an edited function, if tests execute the edit.
const COVERED_FUNCTION_RISK: f64 = 0.01;
/// The same, if no test executes the edit.
const UNCOVERED_FUNCTION_RISK: f64 = 0.3;
/// For the quickest test that loads a file in which no test executes the edit: a syntax error.
const LOAD_FAILURE_RISK: f64 = 0.2;
/// For the tests that execute or directly import the file of an edit that is executed at import.
const MODULE_RISK: f64 = 0.1;
/// For all importers of that file, if the edit is a declaration.
const DECLARATION_RISK: f64 = 0.015;
/// The same if it is a value, which other modules may copy at import.
const SHARED_STATE_RISK: f64 = 0.05;
/// For all importers of a file that was deleted or renamed, or whose edits are unknown.
const WHOLE_FILE_RISK: f64 = 0.3;
/// For the tests that start a process, or that load code which the import graph lacks.
const UNTRACED_RISK: f64 = 0.1;
/// For all tests, if only the import graph links a file to some of them.
const MISSING_IMPORT_RISK: f64 = 0.02;
/// For the tests with stale coverage, relative to tests without any.
const STALE_COVERAGE_RISK: f64 = 0.1;
/// For each of the tests of a site, without the discount for similar tests that pass.
const UNDISCOUNTED_RISK: f64 = 0.05;
/// A larger product of changed files and tests is not analyzed: every test is at risk.
const MAX_FILE_TEST_PAIRS: usize = 100_000_000;

/// Words in test code that start a process, whose execution coverage may not include.
const PROCESS_WORDS: [&str; 13] = [
    "subprocess",
    "popen",
    "check_output",
    "check_call",
    "pytester",
    "child_process",
    "spawn",
    "spawnsync",
    "execsync",
    "execfile",
    "execfilesync",
    "execa",
    "cargo_bin",
];
/// Words in test code that read docstrings.
const DOCSTRING_WORDS: [&str; 5] = ["__doc__", "doctest", "getdoc", "help", "usage"];

/// The risk of one change.
pub struct ChangeRisk {
    /// The probability that each test is the first to fail, if the change breaks any. The sum is
    /// below 1 for a change that is less likely to break a test than one covered line is.
    pub by_test: HashMap<TestIndex, f64>,
    /// The changed files about which there is no evidence. They are a risk to every test.
    pub unexplained_paths: Vec<String>,
    /// The number of tests whose coverage is stale or missing, if there is coverage.
    pub outdated_test_count: usize,
}

/// The tests that may load one changed file.
#[derive(Default)]
struct Importers {
    /// The file contains them.
    own: Vec<usize>,
    /// They import it themselves, or execute it.
    direct: Vec<usize>,
    /// They import or execute it at all.
    known: Vec<usize>,
    /// The known ones and those whose imports are unknown; every test if none is known.
    possible: Vec<usize>,
}

struct RiskEstimator<'a> {
    analysis: &'a ImpactAnalysis,
    coverage: Option<&'a Coverage>,
    ledger: RiskLedger,
    all_rows: Vec<usize>,
    /// The tests that may load code which the import graph lacks.
    incomplete_rows: Vec<usize>,
    /// The tests that start a process.
    process_rows: Vec<usize>,
    /// By row: the test has no coverage, or its own code changed since it was measured.
    is_unmeasured: Vec<bool>,
    is_stale: Vec<bool>,
    /// The weight that the second stage's model divides among the tests of the sites.
    site_weight: f64,
}

/// Estimates the risk of the change in `analysis`. `root` has the files, to detect stale `coverage`.
pub fn estimate_risk(
    analysis: &ImpactAnalysis,
    coverage: Option<&Coverage>,
    weights: &StageWeights,
    root: &Path,
) -> ChangeRisk {
    let coverage = coverage.filter(|_| analysis.count_measured_tests() > 0);
    let mut estimator = RiskEstimator::new(analysis, coverage, weights, root);
    let is_too_large = analysis.diffs.len() * estimator.all_rows.len() > MAX_FILE_TEST_PAIRS;
    let mut unexplained_paths = Vec::new();
    let mut unexplained_weight = 0.0;
    for (file_index, diff) in analysis.diffs.iter().enumerate() {
        if is_too_large || !estimator.add_file(file_index) {
            unexplained_paths.push(diff.file.path.clone());
            unexplained_weight += get_weight(diff);
        }
    }
    estimator.ledger.spread_risk(unexplained_weight, &estimator.all_rows);
    estimator.add_sites(weights);
    let is_outdated = |&&row: &&usize| {
        coverage.is_some() && (estimator.is_unmeasured[row] || estimator.is_stale[row])
    };
    let outdated_test_count = estimator.all_rows.iter().filter(is_outdated).count();
    let risks = estimator.ledger.into_probabilities();
    let by_test = analysis.row_by_test.iter().map(|(&test, &row)| (test, risks[row])).collect();
    ChangeRisk { by_test, unexplained_paths, outdated_test_count }
}

fn get_weight(diff: &FileDiff) -> f64 {
    diff.sum_edit_weights().max(1.0).into()
}

impl<'a> RiskEstimator<'a> {
    fn new(
        analysis: &'a ImpactAnalysis,
        coverage: Option<&'a Coverage>,
        weights: &StageWeights,
        root: &Path,
    ) -> Self {
        let tests = &analysis.evidence.tests;
        let is_incomplete = analysis.graph.find_incomplete_tests();
        let mut estimator = Self {
            analysis,
            coverage,
            ledger: RiskLedger::new(&analysis.evidence, weights),
            all_rows: (0..tests.len()).collect(),
            incomplete_rows: (0..tests.len()).filter(|&row| is_incomplete[row]).collect(),
            process_rows: Vec::new(),
            is_unmeasured: tests.iter().map(|test| !test.is_measured).collect(),
            is_stale: vec![false; tests.len()],
            site_weight: 0.0,
        };
        estimator.process_rows = estimator.find_mentioning_rows(&PROCESS_WORDS);
        if let Some(coverage) = coverage {
            let stale = find_stale_units(coverage, &analysis.diffs, root);
            let idle_units =
                coverage.units.iter().zip(0..).filter(|(unit, _)| unit.line_count == 0);
            let unmeasured =
                stale.by_test_code | idle_units.map(|(_, index)| index).collect::<RoaringBitmap>();
            analysis.iter_rows(&unmeasured).for_each(|row| estimator.is_unmeasured[row] = true);
            analysis
                .iter_rows(&stale.by_source_code)
                .for_each(|row| estimator.is_stale[row] = true);
        }
        estimator
    }

    fn list_rows(&self, units: &RoaringBitmap) -> Vec<usize> {
        self.analysis.iter_rows(units).collect()
    }

    /// The tests whose code mentions any of `words`.
    fn find_mentioning_rows(&self, words: &[&str]) -> Vec<usize> {
        let Some(coverage) = self.coverage else { return Vec::new() };
        self.list_rows(
            &words.iter().map(|word| MentionKind::InTestCode.find_units(coverage, word)).union(),
        )
    }

    /// Whether the file of `diff` is loaded for every test.
    fn is_shared(&self, diff: &FileDiff) -> bool {
        diff.paths().any(|path| self.coverage.is_some_and(|coverage| coverage.is_shared_file(path)))
    }

    fn find_importers(&self, file_index: usize) -> Importers {
        let mut is_executing = vec![false; self.all_rows.len()];
        if let Some(impact) = &self.analysis.file_impacts[file_index] {
            let units = impact.file.blocks.iter().map(|block| &block.units).union();
            self.analysis.iter_rows(&units).for_each(|row| is_executing[row] = true);
        }
        let mut importers = Importers::default();
        for (row, distance) in
            self.analysis.graph.compute_distances([file_index]).into_iter().enumerate()
        {
            let import_count = match distance {
                ImportDistance::Reaches { import_count, .. } => Some(import_count),
                ImportDistance::Unreachable | ImportDistance::Unknown => None,
            };
            let is_known = is_executing[row] || import_count.is_some();
            importers.own.extend((import_count == Some(0)).then_some(row));
            importers
                .direct
                .extend((is_executing[row] || matches!(import_count, Some(0 | 1))).then_some(row));
            importers.known.extend(is_known.then_some(row));
            importers
                .possible
                .extend((is_known || distance == ImportDistance::Unknown).then_some(row));
        }
        if importers.known.is_empty() || self.is_shared(&self.analysis.diffs[file_index]) {
            importers.possible.clone_from(&self.all_rows);
        }
        importers
    }

    /// Adds the risk of one changed file. Returns false if there is no evidence about it.
    fn add_file(&mut self, file_index: usize) -> bool {
        let (diff, impact) =
            (&self.analysis.diffs[file_index], self.analysis.file_impacts[file_index].as_ref());
        let importers = self.find_importers(file_index);
        let readers = impact.map_or_default(|impact| self.list_rows(&impact.readers));
        self.ledger.spread_risk(get_weight(diff), &readers);
        if diff.paths().all(is_documentation) {
            let is_loaded_by_unknown_code = self.is_shared(diff) && importers.known.is_empty();
            return self.add_documentation(diff, &importers) && !is_loaded_by_unknown_code;
        }
        if diff.edits.as_ref().is_some_and(Vec::is_empty) {
            self.add_comments(diff, &importers);
            return true;
        }
        match impact.filter(|impact| !impact.exposures.is_empty()) {
            Some(impact) => self.add_measured_code(diff, impact, &importers),
            None if !readers.is_empty() => return self.add_data(diff, &readers),
            None => return self.add_unmeasured_code(diff, &importers),
        }
        true
    }

    /// Documentation is a risk only to the tests that it contains, or whose code names it.
    fn add_documentation(&mut self, diff: &FileDiff, importers: &Importers) -> bool {
        self.ledger.spread_risk(1.0, &importers.known);
        let stem: Vec<_> = diff.get_name_parts().take(1).collect();
        let distances = self.analysis.graph.compute_distances([]);
        let is_unparsed = |row: &usize| distances[*row] == ImportDistance::Unknown;
        let mentioning: Vec<_> =
            self.find_mentioning_rows(&stem).into_iter().filter(is_unparsed).collect();
        self.ledger.spread_risk(1.0, &mentioning);
        self.coverage.is_some() || !self.all_rows.iter().all(is_unparsed)
    }

    /// For a file in which the scanner finds no changed code.
    fn add_comments(&mut self, diff: &FileDiff, importers: &Importers) {
        if diff.is_inert {
            return;
        }
        let has_docstrings = Language::from_path(&diff.file.path) == Some(Language::Python);
        if has_docstrings && self.coverage.is_some() {
            self.ledger.spread_risk(1.0, &importers.own);
            self.ledger.spread_risk(1.0, &self.find_mentioning_rows(&DOCSTRING_WORDS));
            self.add_load_failure(1.0, importers);
        } else {
            self.ledger.spread_risk(1.0, &importers.possible);
        }
    }

    /// For a file that tests read. If only one does, the others may get its content from a cache.
    fn add_data(&mut self, diff: &FileDiff, readers: &[usize]) -> bool {
        let may_be_cached =
            readers.len() == 1 && FileKind::from_path(&diff.file.path) != FileKind::Test;
        let residual = if may_be_cached { SHARED_STATE_RISK } else { HIDDEN_STATE_RISK };
        self.ledger.spread_risk(get_weight(diff) * residual, &self.all_rows);
        self.add_untraced_tests(get_weight(diff), &self.all_rows.clone());
        !self.is_shared(diff)
    }

    /// For a file without coverage, about which only the import graph may have evidence.
    fn add_unmeasured_code(&mut self, diff: &FileDiff, importers: &Importers) -> bool {
        let weight = get_weight(diff);
        if diff.paths().any(|path| Language::from_path(path).is_none())
            || importers.known.is_empty()
        {
            // Other code may read a data file by a computed name, or use a package without importing it.
            self.ledger.spread_risk(weight, &importers.known);
            return false;
        }
        if !importers.own.is_empty() {
            self.ledger.spread_risk(weight, &importers.known);
        } else if diff.is_added()
            && self.coverage.is_some()
            && self.analysis.file_impacts.iter().any(Option::is_some)
        {
            // A new module is used through the edits that import it, which have their own risk.
            self.ledger.spread_risk(MODULE_RISK, &importers.direct);
            self.ledger.spread_risk(SHARED_STATE_RISK, &importers.possible);
            self.add_load_failure(1.0, importers);
        } else {
            self.ledger.spread_risk(weight, &importers.possible);
            self.ledger.spread_risk(weight * UNTRACED_RISK, &self.incomplete_rows);
            self.ledger.spread_risk(weight * MISSING_IMPORT_RISK, &self.all_rows);
        }
        true
    }

    fn add_measured_code(&mut self, diff: &FileDiff, impact: &FileImpact, importers: &Importers) {
        let sum_weights = |get: fn(&EditExposure) -> f32| {
            f64::from(impact.exposures.iter().map(get).sum::<f32>())
        };
        let [covered, uncovered] =
            [sum_weights(|edit| edit.covered), sum_weights(|edit| edit.uncovered)];
        let [declaration, shared_state] =
            [sum_weights(|edit| edit.declaration), sum_weights(|edit| edit.shared_state)];
        let mut regions =
            impact.regions.values().filter(|region| region.proximity != Proximity::File);
        if regions.any(|region| self.analysis.iter_rows(&region.units).next().is_some()) {
            self.site_weight += covered + declaration + shared_state;
        } else {
            self.ledger.spread_risk(covered + declaration + shared_state, &importers.possible);
        }
        for edit in &impact.exposures {
            let risk = f64::from(edit.covered) * COVERED_FUNCTION_RISK
                + f64::from(edit.uncovered) * UNCOVERED_FUNCTION_RISK;
            self.ledger.spread_risk(risk, &self.list_rows(&edit.function_units));
        }
        self.add_load_failure(uncovered.min(1.0), importers);
        self.ledger.spread_risk((declaration + shared_state) * MODULE_RISK, &importers.direct);
        let is_whole_file = diff.edits.is_none() || diff.file.old_path.is_some();
        let importer_risk = (covered + uncovered.min(1.0)) * HIDDEN_STATE_RISK
            + declaration * DECLARATION_RISK
            + shared_state * SHARED_STATE_RISK
            + if is_whole_file { WHOLE_FILE_RISK } else { 0.0 };
        self.ledger.spread_risk(importer_risk, &importers.possible);
        if importers.own.is_empty() {
            self.add_untraced_tests(get_weight(diff), &importers.possible);
        } else {
            self.ledger.spread_risk(get_weight(diff), &importers.own);
        }
    }

    fn add_load_failure(&mut self, weight: f64, importers: &Importers) {
        let candidates =
            if importers.direct.is_empty() { &importers.known } else { &importers.direct };
        let tests = &self.analysis.evidence.tests;
        if let Some(&row) =
            candidates.iter().min_by(|&&a, &&b| tests[a].seconds.total_cmp(&tests[b].seconds))
        {
            self.ledger.add_risk(row, weight * LOAD_FAILURE_RISK);
        }
    }

    /// Adds the risk to the tests whose coverage may not show that they use a changed file. It grows
    /// with the square root of their share, so that a few among thousands are not negligible.
    fn add_untraced_tests(&mut self, weight: f64, importers: &[usize]) {
        self.ledger.spread_risk(weight * UNTRACED_RISK, &self.process_rows);
        for (is_affected, risk) in
            [(&self.is_unmeasured, 1.0), (&self.is_stale, STALE_COVERAGE_RISK)]
        {
            let rows: Vec<_> = importers.iter().copied().filter(|&row| is_affected[row]).collect();
            let share = self.ledger.sum_priors(&rows) / self.ledger.sum_priors(importers);
            self.ledger.spread_risk(weight * risk * share.sqrt(), &rows);
        }
        let rows: Vec<_> =
            self.incomplete_rows.iter().copied().filter(|&row| self.is_unmeasured[row]).collect();
        self.ledger.spread_risk(weight * UNTRACED_RISK, &rows);
    }

    fn add_sites(&mut self, weights: &StageWeights) {
        let evidence = &self.analysis.evidence;
        let sites = evidence
            .sites
            .iter()
            .filter(|site| site.proximity != Proximity::File)
            .cloned()
            .collect();
        let evidence = Evidence { tests: evidence.tests.clone(), sites, unexplained_share: 0.0 };
        for (row, share) in evidence.compute_site_shares(weights).into_iter().enumerate() {
            self.ledger.add_risk(row, self.site_weight * share);
        }
        for site in evidence.sites.iter().filter(|site| site.proximity != Proximity::Module) {
            let rows: Vec<_> = site.tests.iter().map(|test| test.row as usize).collect();
            self.ledger.spread_risk(f64::from(site.weight) * UNDISCOUNTED_RISK, &rows);
        }
        for (weight, units) in &self.analysis.omitted_regions {
            self.ledger.spread_risk((*weight).into(), &self.list_rows(units));
        }
    }
}
