//! POM, the Prioritized Order Model of Brink and Risne (2023), section 3.3.

use burn::tensor::activation::softmax;
use burn::tensor::{Device, IndexingUpdateOp, Int, Tensor};
use tcst_core::dataset::encode_labels;
use tcst_core::{Change, RankedTest, sort_by_key_then_hash};
use tcst_features::QueryFeatures;

use crate::activation::Activation;
use crate::network::{Layer, Network, to_values};

/// A network from a bit vector of changed files to a softmax over tests.
#[derive(Clone, Debug, PartialEq)]
pub struct Pom {
    /// The path of each input, sorted.
    pub files: Vec<String>,
    /// The test id of each output, sorted.
    pub tests: Vec<String>,
    /// The weights.
    pub layers: Vec<Layer>,
    /// Applied between the layers.
    pub activation: Activation,
}

/// Returns one row of outputs for each of `changes`, which are the indices of set input bits. The first
/// layer sums the weight rows at those indices, so its cost is proportional to the change's size.
pub fn forward_pom(network: &Network, changes: &[&[u32]]) -> Tensor<2> {
    let first_layer = &network.layers[0];
    let weight = first_layer.weight.val();
    let bias = first_layer.bias.as_ref().expect("every layer has a bias").val();
    let device = weight.device();
    let mut sums = Tensor::zeros([changes.len(), weight.dims()[1]], &device);
    let (rows, files): (Vec<i32>, Vec<i32>) = (0..)
        .zip(changes)
        .flat_map(|(row, files)| files.iter().map(move |&file| (row, file as i32)))
        .unzip();
    if !files.is_empty() {
        let to_indices = |values: Vec<i32>| Tensor::<1, Int>::from_data(values.as_slice(), &device);
        let selected = weight.select(0, to_indices(files));
        sums = sums.select_assign(0, to_indices(rows), selected, IndexingUpdateOp::Add);
    }
    network.forward_from_first_layer(sums + bias.unsqueeze())
}

impl Pom {
    /// Sorts by descending probability. A file without an input is ignored, and a test without an output
    /// gets the highest probability of any test.
    pub(crate) fn rank_tests(&self, features: &QueryFeatures) -> Vec<RankedTest> {
        let query = features.query();
        let files = encode_labels(&self.files, query.change.into_iter().flat_map(Change::paths));
        let network = Network::new(&self.layers, self.activation, &Device::flex());
        let probabilities = to_values(softmax(forward_pom(&network, &[&files]), 1));
        let max_probability = probabilities.iter().copied().fold(0.0, f32::max);
        let mut order = features.table.rows.clone();
        for entry in &mut order {
            let id = query.test_ids.get(entry.test);
            let output = self.tests.binary_search_by(|test| test.as_str().cmp(id));
            entry.probability = output.map_or(max_probability, |index| probabilities[index]).into();
            entry.value = entry.probability;
        }
        sort_by_key_then_hash(query, &mut order, |entry| -entry.probability);
        order
    }
}
