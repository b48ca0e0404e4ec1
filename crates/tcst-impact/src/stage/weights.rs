//! The second stage's weights, and their file: JSON, with a name for each.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::de::Error;
use serde::{Deserialize, Serialize};

use super::evidence::{
    GROUP_KINDS, PROXIMITY_COUNT, SITE_FEATURES, STATIC_FEATURES, TEST_SITE_FEATURES,
};

const FORMAT_VERSION: u32 = 1;
/// Fitted weights are far smaller, and greater ones would overflow.
const MAX_WEIGHT: f32 = 20.0;

/// The weights of the second stage.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StageWeights {
    pub(crate) static_features: [f32; STATIC_FEATURES.len()],
    pub(crate) test_site_features: [f32; TEST_SITE_FEATURES.len()],
    pub(crate) modes: [FailureMode; MODE_COUNT],
}

/// The failure modes, named by how many of a site's tests detect the fault.
const MODE_NAMES: [&str; 3] = ["most", "some", "few"];
pub const MODE_COUNT: usize = MODE_NAMES.len();

/// One way in which a changed line may fail: for example in all of its tests, or in only one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FailureMode {
    /// The log-probability that a site fails in this mode.
    pub prior: [f32; SITE_FEATURES.len()],
    /// The log odds that a test then detects it, before its own features are added.
    pub detection: [f32; SITE_FEATURES.len()],
    /// The exponents by which the passes of a group discount its other tests.
    pub pass_discount: [f32; GROUP_KINDS.len()],
}

#[derive(Serialize, Deserialize)]
struct WeightsFile {
    version: u32,
    #[serde(flatten)]
    groups: BTreeMap<String, BTreeMap<String, f32>>,
}

/// What a weight multiplies.
#[derive(Clone, Copy, Debug)]
pub enum WeightKind {
    Static,
    TestSite,
    /// A site's one-hot proximity.
    Proximity,
    /// The logarithm of a site's number of tests.
    TestCount,
    PassDiscount,
}

impl WeightKind {
    pub fn get_bounds(self) -> RangeInclusive<f32> {
        match self {
            // The lazy greedy order needs gains that never increase.
            Self::PassDiscount => -MAX_WEIGHT..=0.0,
            // A negative weight would counteract what the ranker learned from a project's history.
            Self::Static => 0.0..=MAX_WEIGHT,
            Self::TestSite | Self::Proximity | Self::TestCount => -MAX_WEIGHT..=MAX_WEIGHT,
        }
    }
}

pub struct NamedWeight<'a> {
    /// Its group and its name in the weights file.
    pub key: (String, &'static str),
    pub kind: WeightKind,
    pub value: &'a mut f32,
}

fn name_weights<'a>(
    group: &str,
    names: &[&'static str],
    values: &'a mut [f32],
    get_kind: fn(usize) -> WeightKind,
) -> Vec<NamedWeight<'a>> {
    let name_weight = |(index, value)| NamedWeight {
        key: (group.to_owned(), names[index]),
        kind: get_kind(index),
        value,
    };
    values.iter_mut().enumerate().map(name_weight).collect()
}

pub fn dot<const N: usize>(weights: &[f32; N], features: &[f32; N]) -> f32 {
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

impl StageWeights {
    /// The weights that ship inside the binary; `docs/coverage-experiment.md` describes their training.
    pub fn load_shipped() -> Self {
        Self::from_json(include_str!("../../second-stage.json"))
            .expect("the shipped weights are valid")
    }

    pub(crate) fn iter_named(&mut self) -> impl Iterator<Item = NamedWeight<'_>> {
        let get_site_kind = |index| {
            if index < PROXIMITY_COUNT { WeightKind::Proximity } else { WeightKind::TestCount }
        };
        let mut groups = vec![
            name_weights("plain", &STATIC_FEATURES, &mut self.static_features, |_| {
                WeightKind::Static
            }),
            name_weights("touch", &TEST_SITE_FEATURES, &mut self.test_site_features, |_| {
                WeightKind::TestSite
            }),
        ];
        for (name, mode) in MODE_NAMES.iter().zip(&mut self.modes) {
            groups.extend([
                name_weights(
                    &format!("{name}.prior"),
                    &SITE_FEATURES,
                    &mut mode.prior,
                    get_site_kind,
                ),
                name_weights(
                    &format!("{name}.notice"),
                    &SITE_FEATURES,
                    &mut mode.detection,
                    get_site_kind,
                ),
                name_weights(
                    &format!("{name}.passed"),
                    &GROUP_KINDS,
                    &mut mode.pass_discount,
                    |_| WeightKind::PassDiscount,
                ),
            ]);
        }
        groups.into_iter().flatten()
    }

    /// Reads what [`Self::to_json`] wrote.
    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let Header { version } = serde_json::from_str(text)?;
        if version != FORMAT_VERSION {
            return Err(Error::custom(format!(
                "it has format {version}, and this tcst reads {FORMAT_VERSION}"
            )));
        }
        let (file, mut weights) = (serde_json::from_str::<WeightsFile>(text)?, Self::default());
        for NamedWeight { key: (group, name), kind, value: weight } in weights.iter_named() {
            let stored = file.groups.get(&group).and_then(|group| group.get(name));
            *weight =
                *stored.filter(|stored| kind.get_bounds().contains(*stored)).ok_or_else(|| {
                    serde_json::Error::custom(format!("{group}.{name} is missing or out of range"))
                })?;
        }
        Ok(weights)
    }

    /// The text of a weights file.
    pub fn to_json(mut self) -> String {
        let mut file = WeightsFile { version: FORMAT_VERSION, groups: BTreeMap::new() };
        for NamedWeight { key: (group, name), value: weight, .. } in self.iter_named() {
            let rounded = (*weight * 1e3).round() / 1e3;
            file.groups.entry(group).or_default().insert(name.into(), rounded);
        }
        serde_json::to_string_pretty(&file).expect("a map of numbers is serializable") + "\n"
    }
}
