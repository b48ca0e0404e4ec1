//! Orders tests by a probabilistic version of budgeted maximum coverage of the changed lines: a test
//! that executes a faulty line may still pass.

use std::array::from_fn;

use tcst_core::RankedTest;
use tcst_core::greedy::{LazyGreedy, Objective};

use super::evidence::{Evidence, GROUP_KINDS, TestFeatures};
use super::weights::{MODE_COUNT, StageWeights, dot};

/// The ranker alone keeps a share of the value within these bounds, since a test that keeps failing
/// need not be near the change. It is the square of its highest probability.
const RANKER_SHARE_RANGE: (f64, f64) = (0.01, 0.5);
/// A test's odds of detection grow with its value to the ranker, to this power. It is not fitted,
/// because the training examples have no failure history.
const RANKER_VALUE_EXPONENT: f32 = 0.1;
/// Coverage misses some ways of reaching a line, and becomes stale.
const MIN_UNEXPLAINED_SHARE: f64 = 0.01;
/// Keeps sums of terms within the range of a float.
const MAX_EXPONENT: f32 = 30.0;

/// One test at one site.
#[derive(Clone, Copy)]
pub struct DetectionTerm {
    pub site: u32,
    /// Its index among the site's tests.
    pub test_index: u32,
    /// In each mode, the probability that it detects the fault.
    pub probabilities: [f32; MODE_COUNT],
    /// The indices of the counters of its groups.
    pub counters: [u32; GROUP_KINDS.len()],
}

/// How many tests of one group have passed.
#[derive(Clone, Copy)]
pub struct PassCounter {
    pub pass_count: f32,
    discounts: [f32; MODE_COUNT],
}

/// What each test could still detect at the sites, given that those selected so far have passed.
pub struct DetectionModel<'a> {
    tests: &'a [TestFeatures],
    pub weights: &'a StageWeights,
    /// By row.
    pub terms: Vec<Vec<DetectionTerm>>,
    /// By site and mode: the probability of a fault that no selected test has detected.
    undetected: Vec<[f32; MODE_COUNT]>,
    pub counters: Vec<PassCounter>,
}

impl<'a> DetectionModel<'a> {
    pub fn create_greedy(evidence: &'a Evidence, weights: &'a StageWeights) -> LazyGreedy<Self> {
        let (tests, modes) = (&evidence.tests[..], weights.modes.each_ref());
        let (mut terms, mut undetected, mut counters) =
            (vec![Vec::new(); tests.len()], Vec::new(), 0);
        for (site, site_index) in evidence.sites.iter().zip(0..) {
            let features = site.compute_features();
            undetected.push(
                modes.map(|mode| site.weight * compute_bounded_exp(dot(&mode.prior, &features))),
            );
            let site_odds = modes.map(|mode| compute_bounded_exp(dot(&mode.detection, &features)));
            let first_counters: [u32; GROUP_KINDS.len()] = from_fn(|kind| {
                let first = counters;
                counters +=
                    site.tests.iter().map(|test| test.groups[kind] + 1).max().unwrap_or_default();
                first
            });
            for (test, test_index) in site.tests.iter().zip(0..) {
                let ranker_term =
                    RANKER_VALUE_EXPONENT * tests[test.row as usize].centered_log_value;
                let factor = compute_bounded_exp(
                    dot(&weights.test_site_features, &test.features) + ranker_term,
                );
                let probabilities = site_odds.map(|odds| odds * factor / (1.0 + odds * factor));
                let counters = from_fn(|kind| first_counters[kind] + test.groups[kind]);
                terms[test.row as usize].push(DetectionTerm {
                    site: site_index,
                    test_index,
                    probabilities,
                    counters,
                });
            }
        }
        let counters =
            vec![PassCounter { pass_count: 0.0, discounts: [1.0; MODE_COUNT] }; counters as usize];
        let rows: Vec<_> = (0..tests.len()).filter(|&row| !terms[row].is_empty()).collect();
        LazyGreedy::new(Self { tests, weights, terms, undetected, counters }, rows)
    }

    /// In each mode, the probability that `term` detects a fault, given the passes in its groups.
    pub fn compute_probabilities(&self, term: &DetectionTerm) -> [f32; MODE_COUNT] {
        let counters = term.counters.map(|index| self.counters[index as usize]);
        from_fn(|mode| {
            counters.iter().fold(term.probabilities[mode], |product, counter| {
                product * counter.discounts[mode]
            })
        })
    }

    /// In each mode, the probability that there is a fault and `term` is the first to detect it.
    pub fn compute_hazards(&self, term: &DetectionTerm) -> [f32; MODE_COUNT] {
        let probabilities = self.compute_probabilities(term);
        from_fn(|mode| self.undetected[term.site as usize][mode] * probabilities[mode])
    }

    pub fn compute_gain(&self, row: usize) -> f32 {
        self.terms[row].iter().flat_map(|term| self.compute_hazards(term)).sum()
    }
}

impl Objective for DetectionModel<'_> {
    fn compute_rate(&self, row: usize) -> f32 {
        self.compute_gain(row) / self.tests[row].seconds
    }

    fn select_item(&mut self, row: usize) {
        for term in &self.terms[row] {
            let probabilities = self.compute_probabilities(term);
            let undetected = &mut self.undetected[term.site as usize];
            *undetected =
                from_fn(|mode| (undetected[mode] * (1.0 - probabilities[mode])).max(1e-20));
            for (kind, &index) in term.counters.iter().enumerate() {
                let pass_count = self.counters[index as usize].pass_count + 1.0;
                let discounts = self
                    .weights
                    .modes
                    .each_ref()
                    .map(|mode| (1.0 + pass_count).powf(mode.pass_discount[kind]));
                self.counters[index as usize] = PassCounter { pass_count, discounts };
            }
        }
    }
}

fn compute_bounded_exp(exponent: f32) -> f32 {
    exponent.clamp(-MAX_EXPONENT, MAX_EXPONENT).exp()
}

/// The first tests are selected exactly. Later ones matter less, and would take quadratic time.
pub fn compute_tolerance(selected_count: usize) -> f32 {
    1.0 + selected_count as f32 / 500.0
}

/// `values` as shares of their sum; all zero if that is.
pub fn normalize_shares(mut values: Vec<f64>) -> Vec<f64> {
    let total = values.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value /= total);
    values
}

impl Evidence {
    /// Each test's share of the ranker's values, scaled by the static features.
    pub(crate) fn compute_static_shares(&self, weights: &StageWeights) -> Vec<f64> {
        let value = |test: &TestFeatures| {
            f64::from(test.ranker_share)
                * f64::from(compute_bounded_exp(dot(
                    &weights.static_features,
                    &test.static_features,
                )))
        };
        normalize_shares(self.tests.iter().map(value).collect())
    }

    /// Each test's share of the probability of detecting a fault at the sites, after the tests before it.
    pub(crate) fn compute_site_shares(&self, weights: &StageWeights) -> Vec<f64> {
        let (mut greedy, mut values) =
            (DetectionModel::create_greedy(self, weights), vec![0.0; self.tests.len()]);
        for (row, rate) in (0..).map_while(|selected_count| {
            greedy.select_next(compute_tolerance(selected_count), |_| true)
        }) {
            values[row] = f64::from(rate) * f64::from(self.tests[row].seconds);
        }
        normalize_shares(values)
    }

    /// The ranker's `order`, which this evidence was gathered for, with new values and sorted by
    /// value per second. Evidence that is equal for all tests changes nothing.
    pub fn reorder_tests(&self, order: &[RankedTest], weights: &StageWeights) -> Vec<RankedTest> {
        if self.sites.is_empty()
            && self.tests.iter().all(|test| test.static_features == self.tests[0].static_features)
        {
            return order.to_vec();
        }
        let (site_shares, static_shares) =
            (self.compute_site_shares(weights), self.compute_static_shares(weights));
        let unexplained = f64::from(self.unexplained_share).max(MIN_UNEXPLAINED_SHARE);
        let measured = self.tests.iter().zip(&static_shares).filter(|(test, _)| test.is_measured);
        let explained = (1.0 - unexplained) * measured.map(|(_, share)| share).sum::<f64>();
        let max_probability = order.iter().map(|test| test.probability).fold(0.0, f64::max);
        let ranker_share =
            max_probability.powi(2).clamp(RANKER_SHARE_RANGE.0, RANKER_SHARE_RANGE.1);
        let update_value = |(row, ranked): (usize, &RankedTest)| {
            let test = &self.tests[row];
            // A test without coverage keeps all of its share.
            let impact_value = explained * site_shares[row]
                + static_shares[row] * if test.is_measured { unexplained } else { 1.0 };
            RankedTest {
                value: (1.0 - ranker_share) * impact_value
                    + ranker_share * f64::from(test.ranker_share),
                ..*ranked
            }
        };
        let mut order: Vec<_> = order.iter().enumerate().map(update_value).collect();
        order.sort_by(|a, b| (b.value / b.seconds).total_cmp(&(a.value / a.seconds)));
        order
    }
}
