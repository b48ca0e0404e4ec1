//! POM's output layer with its softmax and cross-entropy, which take nearly all of the training time.
//!
//! The layer has one output per test, so it is split into blocks that fit in the processor's cache and
//! train in parallel. The gradient is written by hand because the targets are sparse, and automatic
//! differentiation would make them dense.

use burn::module::Module;
use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::{Device, Tensor};
use rayon::prelude::*;
use tcst_core::dataset::BitRow;
use tcst_model::Activation;
use tcst_model::network::{Layer, Network, to_matrix, to_values};
use wide::f32x8;

const TESTS_PER_BLOCK: usize = 2_048;
/// Keeps the gradient out of the subnormal range, where arithmetic is very slow.
const MIN_EXPONENT: f32 = -25.0;

struct OutputBlock {
    first_test: usize,
    test_count: usize,
    network: Network,
    optimizer: ModuleOptimizer,
}

/// The sums over one block of one row's softmax.
#[derive(Clone, Copy)]
struct RowSums {
    max_logit: f32,
    exponential_sum: f32,
    failed_logit_sum: f32,
}

/// One block's part of the softmax of a batch.
struct BlockSoftmax {
    /// By row and test, `exp(logit - max_logit)`.
    exponentials: Vec<f32>,
    rows: Vec<RowSums>,
}

struct BatchSoftmax {
    loss_sum: f32,
    blocks: Vec<BlockSoftmax>,
    /// By row, the logarithm of the softmax's denominator.
    log_normalizers: Vec<f32>,
}

pub(super) struct OutputLayer(Vec<OutputBlock>);

/// Replaces each of `values` with `exp(value - shift)`, and returns their sum.
fn exponentiate_shifted(values: &mut [f32], shift: f32) -> f32 {
    let (chunks, remainder) = values.as_chunks_mut();
    let mut sum = f32x8::ZERO;
    for chunk in chunks {
        let exponentials = (f32x8::from(*chunk) - shift).fast_max(MIN_EXPONENT.into()).exp();
        *chunk = exponentials.to_array();
        sum += exponentials;
    }
    remainder.iter_mut().for_each(|value| *value = (*value - shift).max(MIN_EXPONENT).exp());
    sum.reduce_add() + remainder.iter().sum::<f32>()
}

impl OutputBlock {
    fn iter_failed_columns(&self, row: &BitRow) -> impl Iterator<Item = usize> {
        let columns =
            row.failed.iter().filter_map(|&test| (test as usize).checked_sub(self.first_test));
        columns.filter(|column| *column < self.test_count)
    }

    fn forward(&self, hidden: &Tensor<2>, batch: &[&BitRow]) -> BlockSoftmax {
        let mut values = to_values(self.network.valid().forward(hidden.clone()));
        let exponentiate_row = |(logits, row): (&mut [f32], &&BitRow)| {
            let failed_logit_sum = self.iter_failed_columns(row).map(|column| logits[column]).sum();
            let max_logit = logits.iter().copied().fold(f32::MIN, f32::max);
            let exponential_sum = exponentiate_shifted(logits, max_logit);
            RowSums { max_logit, exponential_sum, failed_logit_sum }
        };
        let rows = values.chunks_mut(self.test_count).zip(batch).map(exponentiate_row).collect();
        BlockSoftmax { exponentials: values, rows }
    }

    /// Updates the weights, and returns this block's part of the gradient at `hidden`.
    fn apply_step(
        &mut self,
        hidden: &Tensor<2>,
        batch: &[&BitRow],
        softmax: BlockSoftmax,
        log_normalizers: &[f32],
        learning_rate: f64,
    ) -> Tensor<2> {
        let (batch_size, mut logit_gradient) = (batch.len() as f32, softmax.exponentials);
        for (index, gradient) in logit_gradient.chunks_mut(self.test_count).enumerate() {
            let exponent = softmax.rows[index].max_logit - log_normalizers[index];
            let scale = exponent.max(MIN_EXPONENT).exp() / batch_size;
            gradient.iter_mut().for_each(|value| *value *= scale);
            let target = 1.0 / (batch[index].failed.len() as f32 * batch_size);
            self.iter_failed_columns(batch[index]).for_each(|column| gradient[column] -= target);
        }
        let logit_gradient = to_matrix(logit_gradient, self.test_count, &Device::flex());
        let linear = &self.network.layers[0];
        let hidden_gradient =
            logit_gradient.clone().matmul(linear.weight.val().inner().transpose());
        let mut gradients = GradientsParams::new();
        gradients
            .register(linear.weight.id, hidden.clone().transpose().matmul(logit_gradient.clone()));
        if let Some(bias) = &linear.bias {
            gradients.register::<1>(bias.id, logit_gradient.sum_dim(0).squeeze_dim(0));
        }
        self.network = self.optimizer.step(learning_rate, self.network.clone(), gradients);
        hidden_gradient
    }
}

impl OutputLayer {
    pub(super) fn new(layer: &Layer) -> Self {
        let create_block = |(index, bias): (usize, &[f32])| {
            let (first_test, test_count) = (index * TESTS_PER_BLOCK, bias.len());
            let rows = layer.weight.chunks(layer.bias.len());
            let weight = rows.flat_map(|row| &row[first_test..][..test_count]).copied().collect();
            let layers = [Layer { weight, bias: bias.to_vec() }];
            let network = Network::new(&layers, Activation::default(), &Device::flex().autodiff());
            OutputBlock { first_test, test_count, network, optimizer: AdamConfig::new().init() }
        };
        Self(layer.bias.chunks(TESTS_PER_BLOCK).enumerate().map(create_block).collect())
    }

    pub(super) fn to_layer(&self) -> Layer {
        let blocks: Vec<_> = self.0.iter().flat_map(|block| block.network.to_layers()).collect();
        let iter_row = |input: usize| {
            blocks.iter().flat_map(move |block| {
                &block.weight[input * block.bias.len()..][..block.bias.len()]
            })
        };
        Layer {
            weight: (0..blocks[0].shape()[0]).flat_map(iter_row).copied().collect(),
            bias: blocks.iter().flat_map(|block| &block.bias).copied().collect(),
        }
    }

    fn forward(&mut self, hidden: &Tensor<2>, batch: &[&BitRow]) -> BatchSoftmax {
        let blocks: Vec<_> =
            self.0.par_iter_mut().map(|block| block.forward(hidden, batch)).collect();
        let (mut loss_sum, mut log_normalizers) = (0.0, Vec::new());
        for (index, row) in batch.iter().enumerate() {
            let sums = blocks.iter().map(|block| block.rows[index]);
            let max_logit = sums.clone().map(|sums| sums.max_logit).fold(f32::MIN, f32::max);
            let rescale = |sums: RowSums| sums.exponential_sum * (sums.max_logit - max_logit).exp();
            let log_normalizer = max_logit + sums.clone().map(rescale).sum::<f32>().ln();
            let failed_logit_sum: f32 = sums.map(|sums| sums.failed_logit_sum).sum();
            loss_sum += log_normalizer - failed_logit_sum / row.failed.len() as f32;
            log_normalizers.push(log_normalizer);
        }
        BatchSoftmax { loss_sum, blocks, log_normalizers }
    }

    /// Returns the summed loss of `batch`, whose last hidden activations are `hidden`.
    pub(super) fn compute_loss(&mut self, hidden: &Tensor<2>, batch: &[&BitRow]) -> f32 {
        self.forward(hidden, batch).loss_sum
    }

    /// Updates the weights. Returns the summed loss before that, and the mean loss's gradient at `hidden`.
    pub(super) fn apply_step(
        &mut self,
        hidden: &Tensor<2>,
        batch: &[&BitRow],
        learning_rate: f64,
    ) -> (f32, Tensor<2>) {
        let BatchSoftmax { loss_sum, blocks, log_normalizers } = self.forward(hidden, batch);
        let gradients: Vec<_> = (self.0.par_iter_mut().zip(blocks))
            .map(|(block, softmax)| {
                block.apply_step(hidden, batch, softmax, &log_normalizers, learning_rate)
            })
            .collect();
        let gradient = gradients.into_iter().reduce(|sum, gradient| sum + gradient);
        (loss_sum, gradient.expect("the layer has a block"))
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::activation::log_softmax;
    use rand::SeedableRng;
    use rand::rngs::Xoshiro256PlusPlus;
    use tcst_model::network::create_random_layers;

    use super::*;

    #[test]
    fn apply_step_over_two_blocks_matches_one_dense_softmax() {
        let test_count = TESTS_PER_BLOCK + 13;
        let layers =
            create_random_layers(3, &[], test_count, &mut Xoshiro256PlusPlus::seed_from_u64(0));
        let rows = [vec![5], vec![0, test_count as u32 - 1]]
            .map(|failed| BitRow { files: vec![], failed });
        let device = Device::flex().autodiff();
        let hidden = to_matrix(vec![1.0, -2.0, 0.5, 3.0, 0.0, -1.0], 3, &device).require_grad();
        let targets = rows.iter().flat_map(|row| {
            (0..test_count as u32)
                .map(|test| f32::from(row.failed.contains(&test)) / row.failed.len() as f32)
        });
        let targets = to_matrix(targets.collect(), test_count, &device);
        let logits = Network::new(&layers, Activation::default(), &device).forward(hidden.clone());
        let expected_loss = -(log_softmax(logits, 1) * targets).sum();
        let expected_gradient = hidden.grad(&(expected_loss.clone() / 2.0).backward()).unwrap();

        let mut output = OutputLayer::new(&layers[0]);
        assert_eq!(output.to_layer(), layers[0]);
        let (hidden, batch) = (hidden.inner(), rows.each_ref());
        let (loss, gradient) = output.apply_step(&hidden, &batch, 0.01);
        assert!((loss - to_values(expected_loss)[0]).abs() < 1e-3);
        assert!(to_values(gradient - expected_gradient).iter().all(|error| error.abs() < 1e-4));
        assert!(output.compute_loss(&hidden, &batch) < loss - 0.05);
    }
}
