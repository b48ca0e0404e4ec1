//! The gradient of one example's log-likelihood with respect to the site model's weights.

use super::evidence::{GROUP_KINDS, TrainingExample};
use super::order::{DetectionModel, DetectionTerm, compute_tolerance};
use super::weights::{MODE_COUNT, StageWeights, dot};

pub fn add_scaled<const N: usize>(gradient: &mut [f32; N], features: &[f32; N], factor: f32) {
    gradient.iter_mut().zip(features).for_each(|(gradient, feature)| *gradient += factor * feature);
}

/// A term of a test that passed, with the logarithms of the pass counts at that time.
type PassedTerm = (DetectionTerm, [f32; GROUP_KINDS.len()]);

/// The partial derivatives of the log-likelihood, in each mode.
struct Gradients {
    /// By site, of the logarithm of its prior.
    priors: Vec<[f32; MODE_COUNT]>,
    /// By site and test, of the log odds of detection.
    log_odds: Vec<Vec<[f32; MODE_COUNT]>>,
    discounts: [[f32; GROUP_KINDS.len()]; MODE_COUNT],
}

impl Gradients {
    /// Backpropagates `upstream`, the derivative by the log-probability that `term` detects the fault.
    fn add_probability_gradient(
        &mut self,
        term: &DetectionTerm,
        log_pass_counts: &[f32; GROUP_KINDS.len()],
        mode: usize,
        upstream: f32,
    ) {
        self.log_odds[term.site as usize][term.test_index as usize][mode] +=
            upstream * (1.0 - term.probabilities[mode]);
        add_scaled(&mut self.discounts[mode], log_pass_counts, upstream);
    }

    /// Adds the gradient of predicting which of the `remaining` tests fail: rows with their outcomes.
    fn add_checkpoint_gradient(
        &mut self,
        model: &DetectionModel,
        remaining: &[(usize, bool)],
        passed: &[PassedTerm],
        weight: f32,
    ) {
        let gains: Vec<_> =
            remaining.iter().map(|&(row, _)| model.compute_gain(row).max(1e-30)).collect();
        let expected = remaining.iter().filter(|(_, failed)| *failed).count() as f32
            / gains.iter().sum::<f32>();
        let log_pass_counts: Vec<_> =
            model.counters.iter().map(|counter| counter.pass_count.ln_1p()).collect();
        let mut undetected = vec![[0.0; MODE_COUNT]; self.priors.len()];
        for (&(row, failed), gain) in remaining.iter().zip(gains) {
            let factor = (f32::from(failed) / gain - expected) * weight;
            for term in &model.terms[row] {
                let hazards = model.compute_hazards(term);
                add_scaled(&mut undetected[term.site as usize], &hazards, factor);
                let log_pass_counts = term.counters.map(|index| log_pass_counts[index as usize]);
                (0..MODE_COUNT).for_each(|mode| {
                    self.add_probability_gradient(
                        term,
                        &log_pass_counts,
                        mode,
                        factor * hazards[mode],
                    )
                });
            }
        }
        // The undetected probability is the prior, times the probability that each earlier test missed it.
        self.priors
            .iter_mut()
            .zip(&undetected)
            .for_each(|(prior, upstreams)| add_scaled(prior, upstreams, 1.0));
        for (term, log_pass_counts) in passed {
            for (mode, upstream) in undetected[term.site as usize].into_iter().enumerate() {
                let probability = term.probabilities[mode]
                    * dot(&model.weights.modes[mode].pass_discount, log_pass_counts).exp();
                self.add_probability_gradient(
                    term,
                    log_pass_counts,
                    mode,
                    -upstream * probability / (1.0 - probability).max(1e-6),
                );
            }
        }
    }
}

/// Follows the order that `weights` give, and predicts after 0, 1, 3, 7... passes which of the
/// remaining tests fail. The later checkpoints determine the discounts.
pub fn add_site_gradient(
    example: &TrainingExample,
    weights: &StageWeights,
    gradient: &mut StageWeights,
) {
    let (sites, mut greedy) =
        (&example.evidence.sites, DetectionModel::create_greedy(&example.evidence, weights));
    let rows = example.failed.iter().copied().enumerate();
    let mut remaining: Vec<_> =
        rows.filter(|&(row, _)| !greedy.objective.terms[row].is_empty()).collect();
    let failure_count = remaining.iter().filter(|(_, failed)| *failed).count() as f32;
    if failure_count == 0.0 {
        return;
    }
    let mut gradients = Gradients {
        priors: vec![[0.0; MODE_COUNT]; sites.len()],
        log_odds: sites.iter().map(|site| vec![[0.0; MODE_COUNT]; site.tests.len()]).collect(),
        discounts: Default::default(),
    };
    let mut passed = Vec::new();
    for selected_count in 0usize.. {
        if (selected_count + 1).is_power_of_two() {
            // Equal weights per change would bias toward single failures, and equal weights per failure
            // would let a few faults dominate. Faults that are detected late cost the most time, so
            // later checkpoints weigh more.
            gradients.add_checkpoint_gradient(
                &greedy.objective,
                &remaining,
                &passed,
                ((selected_count + 1) as f32 / failure_count).sqrt(),
            );
        }
        let next = greedy.select_next(compute_tolerance(selected_count), |_| true);
        let Some((row, _)) = next.filter(|&(row, _)| !example.failed[row]) else { break };
        remaining.retain(|&(other, _)| other != row);
        let DetectionModel { terms, counters, .. } = &greedy.objective;
        let to_passed_term = |term: &DetectionTerm| {
            (*term, term.counters.map(|index| counters[index as usize].pass_count.ln()))
        };
        passed.extend(terms[row].iter().map(to_passed_term));
    }
    for (index, mode) in gradient.modes.iter_mut().enumerate() {
        add_scaled(&mut mode.pass_discount, &gradients.discounts[index], 1.0);
        for ((site, priors), odds) in sites.iter().zip(&gradients.priors).zip(&gradients.log_odds) {
            add_scaled(&mut mode.prior, &site.compute_features(), priors[index]);
            add_scaled(
                &mut mode.detection,
                &site.compute_features(),
                odds.iter().map(|odds| odds[index]).sum(),
            );
        }
    }
    let test_sites = sites.iter().flat_map(|site| &site.tests);
    for (test_site, odds) in test_sites.zip(gradients.log_odds.iter().flatten()) {
        add_scaled(&mut gradient.test_site_features, &test_site.features, odds.iter().sum());
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::regions::Proximity;
    use crate::stage::evidence::{Evidence, Site, TestFeatures, TestSiteFeatures};
    use crate::stage::weights::NamedWeight;

    /// The objective of [`add_site_gradient`], for an example with one failure.
    fn compute_likelihood(example: &TrainingExample, weights: &StageWeights) -> f32 {
        let failing = example.failed.iter().position(|&failed| failed).unwrap();
        let mut greedy = DetectionModel::create_greedy(&example.evidence, weights);
        let (mut remaining, mut sum) = (Vec::from_iter(0..example.failed.len()), 0.0);
        for selected_count in 0usize.. {
            let total: f32 = remaining.iter().map(|&row| greedy.objective.compute_gain(row)).sum();
            if (selected_count + 1).is_power_of_two() {
                sum += ((selected_count + 1) as f32).sqrt()
                    * (greedy.objective.compute_gain(failing) / total).ln();
            }
            match greedy.select_next(compute_tolerance(selected_count), |_| true) {
                Some((row, _)) if row != failing => remaining.retain(|&other| other != row),
                _ => break,
            }
        }
        sum
    }

    #[test]
    fn site_gradient_matches_finite_differences() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut site = |proximity, rows: std::ops::Range<u32>| {
            let test_site = |row| TestSiteFeatures {
                row,
                groups: [row % 2, row % 3, 0],
                features: std::array::from_fn(|_| random.random()),
            };
            Site { file_index: 0, proximity, weight: 1.0, tests: rows.map(test_site).collect() }
        };
        let sites = vec![site(Proximity::Line, 0..6), site(Proximity::File, 2..9)];
        // Durations far apart keep the order the same when a weight is perturbed.
        let test = |row| TestFeatures { seconds: 30f32.powi(row), ..TestFeatures::default() };
        let evidence =
            Evidence { tests: (0..9).map(test).collect(), sites, unexplained_share: 0.0 };
        let example = TrainingExample { evidence, failed: (0..9).map(|row| row == 5).collect() };
        let (mut weights, mut gradient) = (StageWeights::default(), StageWeights::default());
        weights.iter_named().for_each(|weight| *weight.value = -0.3 * random.random::<f32>());
        add_site_gradient(&example, &weights, &mut gradient);
        assert!(gradient.modes[0].pass_discount[0].abs() > 0.01);
        for (index, NamedWeight { key, value: gradient, .. }) in gradient.iter_named().enumerate() {
            let [up, down] = [0.01, -0.01].map(|step| {
                let mut perturbed = weights.clone();
                *perturbed.iter_named().nth(index).unwrap().value += step;
                compute_likelihood(&example, &perturbed)
            });
            assert!(((up - down) / 0.02 - *gradient).abs() < 2e-3, "{key:?}: {gradient}");
        }
    }
}
