//! The categorical scheme: files and tests are one-hot encoded, since their labels have no order.
//!
//! Given a change's files, the generator samples a failing test. A synthetic build has a real build's
//! change, and as many generated failures as that build had.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use burn::tensor::activation::softmax;
use burn::tensor::{Device, Tensor};
use rand::RngExt;
use rand::seq::IndexedRandom;
use tcst_core::dataset::BitRow;
use tcst_model::network::{to_matrix, to_values};

use super::wgan::{GanRng, Generator, TrainingTable, to_sorted_set};

/// The maximum number of files, and of tests. The others are too rare to learn.
const MAX_CATEGORIES: usize = 256;
/// The temperature of the Gumbel-softmax, through which the generator gets its gradient.
const TEMPERATURE: f32 = 2.0;

pub(super) struct CategoricalTable {
    /// The label of each condition column, sorted.
    files: Vec<u32>,
    /// The label of each output column, sorted.
    tests: Vec<u32>,
    /// With column indices in place of labels.
    builds: Vec<BitRow>,
}

fn find_most_frequent(labels: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut counts = BTreeMap::<_, usize>::new();
    labels.for_each(|label| *counts.entry(label).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    to_sorted_set(counts.into_iter().take(MAX_CATEGORIES).map(|(label, _)| label))
}

fn to_columns(column_labels: &[u32], labels: &[u32]) -> Vec<u32> {
    labels
        .iter()
        .filter_map(|label| Some(column_labels.binary_search(label).ok()? as u32))
        .collect()
}

fn encode_one_hot(width: usize, column: u32) -> impl Iterator<Item = f32> {
    (0..width as u32).map(move |index| f32::from(index == column))
}

impl CategoricalTable {
    pub(super) fn new(builds: &[&BitRow]) -> Self {
        let tests =
            find_most_frequent(builds.iter().flat_map(|build| build.failed.iter().copied()));
        let with_frequent_test = builds
            .iter()
            .filter(|build| build.failed.iter().any(|test| tests.binary_search(test).is_ok()));
        let files =
            find_most_frequent(with_frequent_test.flat_map(|build| build.files.iter().copied()));
        let builds = builds
            .iter()
            .map(|build| BitRow {
                files: to_columns(&files, &build.files),
                failed: to_columns(&tests, &build.failed),
            })
            .filter(|build| !build.files.is_empty() && !build.failed.is_empty())
            .collect();
        Self { files, tests, builds }
    }

    /// Scaled to unit variance, because a few ones among hundreds of zeros barely affect a new layer.
    fn encode_condition(&self, columns: &[u32]) -> Vec<f32> {
        let mut condition = vec![0.0; self.files.len()];
        let value = (self.files.len() as f32 / columns.len() as f32).sqrt();
        columns.iter().for_each(|&column| condition[column as usize] = value);
        condition
    }

    /// Returns `logits` plus Gumbel noise, and each row's argmax, which is a sample from its softmax.
    fn sample_gumbel(&self, logits: Tensor<2>, rng: &mut GanRng) -> (Tensor<2>, Vec<u32>) {
        let width = self.tests.len();
        let noise =
            (0..logits.dims()[0] * width).map(|_| -(-rng.random_range(1e-9..1.0f32).ln()).ln());
        let noisy = to_matrix(noise.collect(), width, &logits.device()) + logits;
        let find_argmax = |row: &[f32]| {
            (0..).zip(row).max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(column, _)| column)
        };
        let columns = to_values(noisy.clone().detach()).chunks(width).map(find_argmax).collect();
        (noisy, columns)
    }
}

impl TrainingTable for CategoricalTable {
    fn row_count(&self) -> usize {
        self.builds.iter().map(|build| build.failed.len()).sum()
    }

    fn condition_width(&self) -> usize {
        self.files.len()
    }

    fn output_width(&self) -> usize {
        self.tests.len()
    }

    fn sample_row(&self, rng: &mut GanRng, values: &mut Vec<f32>) {
        let build = self.builds.choose(rng).expect("the table has a build");
        values.extend(self.encode_condition(&build.files));
        let test = build.failed.choose(rng).expect("every build has a failure");
        values.extend(encode_one_hot(self.tests.len(), *test));
    }

    /// A straight-through estimator: the value is exactly one-hot, or the critic would detect fakes by
    /// that alone, and the gradient is the softmax's.
    fn activate_output(&self, output: Tensor<2>, rng: &mut GanRng) -> Tensor<2> {
        let (noisy, columns) = self.sample_gumbel(output, rng);
        let (soft, width) = (softmax(noisy / TEMPERATURE, 1), self.tests.len());
        let hard = columns.into_iter().flat_map(|column| encode_one_hot(width, column)).collect();
        to_matrix(hard, width, &soft.device()) + soft.clone() - soft.detach()
    }

    fn generate_builds(
        &self,
        generator: &Generator,
        count: usize,
        rng: &mut GanRng,
    ) -> Vec<BitRow> {
        let generate_build = |_| {
            let real = self.builds.choose(rng).expect("the table has a build");
            let condition = self.encode_condition(&real.files).repeat(real.failed.len());
            let condition = to_matrix(condition, self.files.len(), &Device::flex());
            let logits = generator.forward(Some(condition), real.failed.len(), rng);
            let (_, columns) = self.sample_gumbel(logits, rng);
            BitRow {
                files: real.files.iter().map(|&column| self.files[column as usize]).collect(),
                failed: to_sorted_set(
                    columns.into_iter().map(|column| self.tests[column as usize]),
                ),
            }
        };
        (0..count).map(generate_build).collect()
    }
}
