//! A feed-forward network on burn.

use burn::module::{Module, Param};
use burn::nn::Linear;
use burn::tensor::{Device, Tensor, TensorData};
use rand::{Rng, RngExt};

use crate::activation::Activation;

/// One layer's parameters, outside burn.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// Row-major, one row per input.
    pub weight: Vec<f32>,
    /// One per output.
    pub bias: Vec<f32>,
}

impl Layer {
    /// The numbers of inputs and outputs.
    pub fn shape(&self) -> [usize; 2] {
        [self.weight.len() / self.bias.len().max(1), self.bias.len()]
    }

    /// Whether no parameter is infinite or NaN.
    pub fn is_finite(&self) -> bool {
        self.weight.iter().chain(&self.bias).all(|value| value.is_finite())
    }
}

/// Initialises the layers from `input_count` through `hidden_widths` to `output_count`. burn's own
/// initialisation draws lazily from one global generator, so it is not reproducible from a seed.
pub fn create_random_layers(
    input_count: usize,
    hidden_widths: &[usize],
    output_count: usize,
    rng: &mut impl Rng,
) -> Vec<Layer> {
    let create_layer = |&[inputs, outputs]: &[usize; 2]| {
        let bound = (3.0 / inputs as f32).sqrt();
        Layer {
            weight: (0..inputs * outputs).map(|_| rng.random_range(-bound..bound)).collect(),
            bias: vec![0.0; outputs],
        }
    };
    [&[input_count], hidden_widths, &[output_count]]
        .concat()
        .array_windows()
        .map(create_layer)
        .collect()
}

/// Converts row-major `values` to a matrix.
pub fn to_matrix(values: Vec<f32>, column_count: usize, device: &Device) -> Tensor<2> {
    let row_count = values.len() / column_count;
    Tensor::from_data(TensorData::new(values, [row_count, column_count]), device)
}

/// Converts `tensor` to row-major values.
pub fn to_values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("tensors on the CPU are readable")
}

/// The layers as a burn module.
#[derive(Module, Debug)]
pub struct Network {
    /// The input layer is first.
    pub layers: Vec<Linear>,
    /// Applied between the layers.
    #[module(skip)]
    pub activation: Activation,
}

impl Network {
    /// Creates the module on `device`, which determines whether gradients are tracked.
    pub fn new(layers: &[Layer], activation: Activation, device: &Device) -> Self {
        let to_linear = |layer: &Layer| Linear {
            weight: Param::from_tensor(to_matrix(layer.weight.clone(), layer.bias.len(), device)),
            bias: Some(Param::from_tensor(Tensor::from_data(layer.bias.as_slice(), device))),
        };
        Self { layers: layers.iter().map(to_linear).collect(), activation }
    }

    /// Copies the current parameters.
    pub fn to_layers(&self) -> Vec<Layer> {
        let to_layer = |linear: &Linear| Layer {
            weight: to_values(linear.weight.val()),
            bias: linear.bias.iter().flat_map(|bias| to_values(bias.val())).collect(),
        };
        self.layers.iter().map(to_layer).collect()
    }

    /// Returns the last layer's output, with no activation after it.
    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.forward_from_first_layer(self.layers[0].forward(input))
    }

    /// Continues [`Self::forward`] from `first_output`, the first layer's output.
    pub fn forward_from_first_layer(&self, first_output: Tensor<2>) -> Tensor<2> {
        self.layers[1..]
            .iter()
            .fold(first_output, |hidden, layer| layer.forward(self.activation.apply(hidden)))
    }
}
