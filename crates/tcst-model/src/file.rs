//! The model file: safetensors, with everything but the weights as JSON in its header.

use std::path::{Path, PathBuf};
use std::{fs, io};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::{Deserialize, Serialize};
use tcst_features::FEATURE_COUNT;
use tcst_platform::files::write_atomically;
use xxhash_rust::xxh3::xxh3_64;

use crate::activation::Activation;
use crate::model::{Model, ModelKind};
use crate::network::Layer;
use crate::pom::Pom;
use crate::provenance::TrainingRecord;
use crate::ranker::{Calibration, OUTPUT_COUNT, Ranker};

/// The newest model format that this version reads. Format 1 implies Mish, and format 2 names the
/// activation. A file gets the oldest format that can represent it. A ranker's format includes the
/// meaning of its features.
pub const FORMAT_VERSION: u32 = 2;
/// There is one key, because safetensors writes several in an unspecified order.
const METADATA_KEY: &str = "tcst";

/// Why a model file could not be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ModelError {
    #[error("cannot {action} the model {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is corrupt or is not a tcst model ({cause}); delete it and run tcst-train", path.display())]
    Corrupt { path: PathBuf, cause: String },
    #[error("the model {} has format {found}, and this tcst reads up to {FORMAT_VERSION}; upgrade tcst, or delete it and run tcst-train", path.display())]
    NewerFormat { path: PathBuf, found: u32 },
}

#[derive(Debug, thiserror::Error)]
enum DecodeError {
    #[error(transparent)]
    Safetensors(#[from] SafeTensorError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("it has no format version")]
    MissingHeader,
    #[error("it has format {0}")]
    NewerFormat(u32),
    #[error("its checksum does not match")]
    ChecksumMismatch,
    #[error("its layers have the wrong shapes")]
    ShapeMismatch,
}

#[derive(Deserialize)]
struct FormatHeader {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    format: u32,
    /// Covers `metadata` and the weights.
    checksum: String,
    /// A [`ModelMetadata`] as JSON text, so that the checksum does not depend on how it is parsed.
    #[serde(rename = "about")]
    metadata: String,
}

#[derive(Serialize, Deserialize)]
struct ModelMetadata {
    network: NetworkMetadata,
    #[serde(default)]
    activation: Activation,
    training: TrainingRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "lowercase")]
enum NetworkMetadata {
    Ranker { calibration: Calibration },
    Pom { files: Vec<String>, tests: Vec<String> },
}

fn compute_checksum(metadata: &str, layers: &[Layer]) -> String {
    let tensors = layers.iter().flat_map(|layer| [&layer.weight, &layer.bias]);
    let checksum = tensors.fold(xxh3_64(metadata.as_bytes()), |checksum, values| {
        checksum.rotate_left(7) ^ xxh3_64(bytemuck::cast_slice(values))
    });
    format!("{checksum:016x}")
}

fn read_layers(tensors: &SafeTensors) -> Result<Vec<Layer>, SafeTensorError> {
    let read_tensor = |name: String| {
        tensors.tensor(&name).map(|tensor| bytemuck::pod_collect_to_vec(tensor.data()))
    };
    let read_layer = |index| {
        Ok(Layer {
            weight: read_tensor(format!("layers.{index}.weight"))?,
            bias: read_tensor(format!("layers.{index}.bias"))?,
        })
    };
    (0..tensors.len() / 2).map(read_layer).collect()
}

fn check_shapes(network: &NetworkMetadata, layers: &[Layer]) -> Result<(), DecodeError> {
    let (input_count, output_count) = match network {
        NetworkMetadata::Ranker { .. } => (FEATURE_COUNT, OUTPUT_COUNT),
        NetworkMetadata::Pom { files, tests } => (files.len().max(1), tests.len()),
    };
    let last_width = layers.iter().try_fold(input_count, |width, layer| {
        (layer.weight.len() == width * layer.bias.len()).then_some(layer.bias.len())
    });
    let is_consistent = !layers.is_empty() && last_width == Some(output_count);
    if is_consistent { Ok(()) } else { Err(DecodeError::ShapeMismatch) }
}

impl Model {
    /// Loads the ranker that is built into the binary. `models/README.md` is its model card.
    pub fn load_prior() -> Self {
        Self::from_bytes(include_bytes!("../prior.safetensors"))
            .expect("the built-in prior is valid")
    }

    /// Reads the file at `path`.
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        let path = path.to_owned();
        match fs::read(&path).map(|bytes| Self::from_bytes(&bytes)) {
            Ok(Ok(model)) => Ok(model),
            Ok(Err(DecodeError::NewerFormat(found))) => {
                Err(ModelError::NewerFormat { path, found })
            }
            Ok(Err(cause)) => Err(ModelError::Corrupt { path, cause: cause.to_string() }),
            Err(cause) => Err(ModelError::Io { action: "read", path, cause }),
        }
    }

    /// Reads the file at `path`, if it exists.
    pub fn load_if_present(path: &Path) -> Result<Option<Self>, ModelError> {
        path.exists().then(|| Self::load(path)).transpose()
    }

    /// Replaces the file at `path` atomically. An existing file that this version cannot read as a
    /// model is an error, and is not modified.
    pub fn save(&self, path: &Path) -> Result<(), ModelError> {
        Self::load_if_present(path)?;
        write_atomically(path, &self.to_bytes()).map_err(|cause| ModelError::Io {
            action: "write",
            path: path.to_owned(),
            cause,
        })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let (network, activation, layers) = match &self.kind {
            ModelKind::Ranker(Ranker { layers, activation, calibration }) => {
                (NetworkMetadata::Ranker { calibration: *calibration }, *activation, layers)
            }
            ModelKind::Pom(Pom { files, tests, layers, activation }) => {
                let network = NetworkMetadata::Pom { files: files.clone(), tests: tests.clone() };
                (network, *activation, layers)
            }
        };
        let metadata = ModelMetadata { network, activation, training: self.training.clone() };
        let metadata = serde_json::to_string(&metadata).expect("the metadata is serializable");
        let envelope = Envelope {
            format: if activation == Activation::Mish { 1 } else { 2 },
            checksum: compute_checksum(&metadata, layers),
            metadata,
        };
        let to_view = |shape: &[usize], values| {
            TensorView::new(Dtype::F32, shape.to_vec(), bytemuck::cast_slice::<f32, u8>(values))
                .expect("the shape matches the values")
        };
        let tensors = layers.iter().enumerate().flat_map(|(index, layer)| {
            [
                (format!("layers.{index}.weight"), to_view(&layer.shape(), &layer.weight)),
                (format!("layers.{index}.bias"), to_view(&layer.shape()[1..], &layer.bias)),
            ]
        });
        let envelope = serde_json::to_string(&envelope).expect("the envelope is serializable");
        safetensors::serialize(tensors, Some([(METADATA_KEY.to_owned(), envelope)].into()))
            .expect("the header is within the format's limit")
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let entry = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let json = entry.ok_or(DecodeError::MissingHeader)?;
        let FormatHeader { format } = serde_json::from_str(json)?;
        if format > FORMAT_VERSION {
            return Err(DecodeError::NewerFormat(format));
        }
        let envelope: Envelope = serde_json::from_str(json)?;
        let layers = read_layers(&SafeTensors::deserialize(bytes)?)?;
        if compute_checksum(&envelope.metadata, &layers) != envelope.checksum {
            return Err(DecodeError::ChecksumMismatch);
        }
        let ModelMetadata { network, activation, training } =
            serde_json::from_str(&envelope.metadata)?;
        check_shapes(&network, &layers)?;
        let kind = match network {
            NetworkMetadata::Ranker { calibration } => {
                ModelKind::Ranker(Ranker { layers, activation, calibration })
            }
            NetworkMetadata::Pom { files, tests } => {
                ModelKind::Pom(Pom { files, tests, layers, activation })
            }
        };
        Ok(Self { kind, training })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn to_bytes_round_trips_and_uses_format_2_only_for_other_activations() {
        for (activation, format) in [(Activation::Mish, 1), (Activation::Tanh, 2)] {
            let mut model = Model::load_prior();
            let ModelKind::Ranker(ranker) = &mut model.kind else {
                panic!("the prior is a ranker")
            };
            ranker.activation = activation;
            let bytes = model.to_bytes();
            let (_, header) = SafeTensors::read_metadata(&bytes).unwrap();
            let json = &header.metadata().as_ref().unwrap()[METADATA_KEY];
            assert_eq!(serde_json::from_str::<FormatHeader>(json).unwrap().format, format);
            assert_eq!(Model::from_bytes(&bytes).unwrap(), model);
        }
    }
}
