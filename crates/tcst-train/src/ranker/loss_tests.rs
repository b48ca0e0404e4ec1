//! Checks the hand-written loss and gradient against the same loss in burn's tensor operations.

use burn::tensor::activation::sigmoid;
use burn::tensor::{Device, Tensor};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tcst_core::{Build, Change, Outcome, TestIdInterner, TestResult};
use tcst_features::DISCOUNT_TERM_COUNT;
use tcst_model::network::{to_matrix, to_values};
use tcst_model::ranker::{
    FAILURE_SHARE_OUTPUT, FIRST_FAILURE_OUTPUT, FIRST_GATE_OUTPUT, LOG_ODDS_OUTPUT, OUTPUT_COUNT,
    RankerOutput, compute_candidate_scores,
};

use super::examples::{ExampleRow, TrainingExample, build_examples};
use super::loss::{
    DELAY_WEIGHT, PROBABILITY_WEIGHT, SearchStep, compute_loss, get_failure_weight,
    list_search_steps,
};

/// Examples of 30 tests. Those of passing builds are subsampled, and all get varying row weights.
fn generate_examples(rng: &mut Xoshiro256PlusPlus) -> Vec<TrainingExample> {
    let mut test_ids = TestIdInterner::default();
    let tests: Vec<_> = (0..30)
        .map(|index| test_ids.intern(&format!("file{}.py::test_{}[{index}]", index % 3, index % 5)))
        .collect();
    let generate_build = |_| {
        let generate_result = |&test| {
            let outcome = if rng.random_bool(0.06) { Outcome::Fail } else { Outcome::Pass };
            TestResult::new(test, outcome, Some(rng.random_range(0.2..3.0)))
        };
        let results = tests.iter().map(generate_result).collect();
        Build { results, change: Some(Change::from_paths(["main.py"])), ..Build::default() }
    };
    let builds: Vec<_> = (0..30).map(generate_build).collect();
    let mut examples = build_examples(&test_ids, &builds, 10, rng);
    for row in examples.iter_mut().flat_map(|example| &mut example.rows) {
        row.weight *= rng.random_range(1.0..3.0);
    }
    examples
}

/// The network's outputs for one example, as a tensor whose gradient is tracked.
struct ReferenceLoss<'a> {
    rows: &'a [ExampleRow],
    outputs: Tensor<2>,
}

impl ReferenceLoss<'_> {
    fn get_output(&self, column: usize) -> Tensor<2> {
        self.outputs.clone().slice_dim(1, column..column + 1)
    }

    fn to_column(&self, get_value: impl Fn(&ExampleRow) -> f32) -> Tensor<2> {
        to_matrix(self.rows.iter().map(get_value).collect(), 1, &self.outputs.device())
    }

    fn compute_probability_term(&self) -> Tensor<1> {
        let probabilities = sigmoid(self.get_output(LOG_ODDS_OUTPUT));
        let (targets, weights) =
            (self.to_column(|row| f32::from(row.is_failure)), self.to_column(|row| row.weight));
        let log_likelihoods = targets.clone() * probabilities.clone().log()
            + (-targets + 1.0) * (-probabilities + 1.0).log();
        -(log_likelihoods * weights.clone()).sum() / weights.sum() * PROBABILITY_WEIGHT
    }

    fn compute_failure_share_term(&self) -> Tensor<1> {
        let (logits, targets) =
            (self.get_output(FAILURE_SHARE_OUTPUT), self.to_column(get_failure_weight));
        (logits.clone().exp() * self.to_column(|row| row.weight)).sum().log()
            - (logits * targets.clone()).sum() / targets.sum()
    }

    fn compute_delay_term(&self) -> Tensor<1> {
        let log_gains = self.get_output(FAILURE_SHARE_OUTPUT)
            - self.to_column(|row| (row.expected_seconds as f32).ln());
        let precedences = sigmoid((log_gains.clone() - log_gains.transpose()) * 2.0);
        let failures = self.to_column(|row| f32::from(row.is_failure));
        let delays = self.to_column(|row| row.time_share).transpose().matmul(precedences);
        delays.matmul(failures.clone()).sum() / failures.sum() * DELAY_WEIGHT
    }

    fn compute_search_step(&self, step: &SearchStep) -> Tensor<1> {
        let mut terms = vec![[0.0; DISCOUNT_TERM_COUNT]; self.rows.len()];
        let mut is_remaining = vec![0.0; self.rows.len()];
        for (&row, row_terms) in step.rows.iter().zip(&step.terms) {
            (terms[row], is_remaining[row]) = (*row_terms, 1.0);
        }
        let device = self.outputs.device();
        let gate_outputs = self.outputs.clone().slice_dim(1, FIRST_GATE_OUTPUT..);
        let gates = (gate_outputs.clone() + (gate_outputs.square() + 1.0).sqrt()) * 0.25;
        let discounts =
            (gates * to_matrix(terms.concat(), DISCOUNT_TERM_COUNT, &device)).sum_dim(1);
        let masses = (self.get_output(FIRST_FAILURE_OUTPUT) - discounts).exp()
            * to_matrix(is_remaining, 1, &device);
        let total_mass = (masses.clone() * self.to_column(|row| row.weight)).sum();
        let failed_mass = (masses * self.to_column(get_failure_weight)).sum();
        (total_mass.log() - failed_mass.log()) * step.weight
    }

    fn compute_total(&self, example: &TrainingExample, outputs: &[RankerOutput]) -> Tensor<1> {
        let mut loss = self.compute_probability_term();
        if example.is_scorable {
            loss = loss + self.compute_failure_share_term() + self.compute_delay_term();
            let durations = self.rows.iter().map(|row| row.expected_seconds);
            for step in
                list_search_steps(example, &compute_candidate_scores(outputs, durations, 0.0))
            {
                loss = loss + self.compute_search_step(&step);
            }
        }
        loss
    }
}

#[test]
fn compute_loss_matches_autodiff_in_value_and_gradient() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let examples = generate_examples(&mut rng);
    assert!(examples.iter().any(|example| !example.is_scorable));
    let mut has_gradient = [false; OUTPUT_COUNT];
    for example in &examples {
        let outputs: Vec<RankerOutput> = (0..example.rows.len())
            .map(|_| std::array::from_fn(|_| rng.random_range(-2.0..2.0)))
            .collect();
        let tensor = to_matrix(outputs.concat(), OUTPUT_COUNT, &Device::flex().autodiff());
        let reference = ReferenceLoss { rows: &example.rows, outputs: tensor.require_grad() };
        let expected_loss = reference.compute_total(example, &outputs);
        let expected_gradient = reference.outputs.grad(&expected_loss.backward()).unwrap();

        let actual = compute_loss(example, &outputs);
        assert!((actual.total() - to_values(expected_loss)[0]).abs() < 1e-3);
        let pairs = actual.gradient.as_flattened().iter().zip(to_values(expected_gradient));
        for (index, (actual, expected)) in pairs.enumerate() {
            let (row, output) = (index / OUTPUT_COUNT, index % OUTPUT_COUNT);
            assert!(
                (actual - expected).abs() < 1e-4,
                "row {row}, output {output}: {actual}, expected {expected}"
            );
            has_gradient[output] |= expected.abs() > 1e-2;
        }
    }
    assert_eq!(has_gradient, [true; OUTPUT_COUNT]);
}
