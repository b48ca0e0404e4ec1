//! The model and its provenance.

use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use tcst_core::display::format_count;
use tcst_model::{BuildRange, Model};
use tcst_report::{describe_build_range, format_timestamp};

use super::section::{Entry, Section};

pub(super) struct ModelStatus {
    pub(super) model: Model,
    /// `None` for the built-in prior.
    path: Option<String>,
    history_build_count: usize,
}

impl ModelStatus {
    /// Describes the `model` that was loaded from `path`, or else the built-in prior.
    pub(super) fn new(model: Option<Model>, path: &Path, history_build_count: usize) -> Self {
        let path = model.is_some().then(|| path.display().to_string());
        Self { model: model.unwrap_or_else(Model::load_prior), path, history_build_count }
    }

    pub(super) fn is_prior(&self) -> bool {
        self.path.is_none()
    }
}

fn range_to_json(range: &BuildRange) -> Value {
    let [first, last] = [&range.first, &range.last].map(|build| {
        json!({"id": build.id, "commit": build.commit, "time": build.time.and_then(format_timestamp)})
    });
    json!({
        "suite": range.first.suite_key.suite,
        "variant": range.first.suite_key.variant,
        "builds": range.build_count,
        "failing_builds": range.failing_build_count,
        "first": first,
        "last": last,
    })
}

impl Serialize for ModelStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (training, provenance) =
            (&self.model.training, self.model.training.provenance.as_ref());
        let ranges = provenance
            .map(|provenance| provenance.build_ranges.iter().map(range_to_json).collect::<Value>());
        json!({
            "method": self.model.name(),
            "file": self.path,
            "summary": training.summary,
            "builds": training.build_count,
            "seed": training.seed,
            "trained_at": provenance.and_then(|provenance| format_timestamp(provenance.time)),
            "version": provenance.map(|provenance| &provenance.tcst_version),
            "settings": provenance.map(|provenance| &provenance.settings),
            "trained_on": ranges,
        })
        .serialize(serializer)
    }
}

impl Section for ModelStatus {
    fn list_entries(&self) -> Vec<Entry> {
        if self.is_prior() {
            return vec![Entry::new(
                "model",
                ["none trained, so the built-in prior is used".to_owned()],
            )];
        }
        let training = &self.model.training;
        let builds = format_count(training.build_count, "build");
        let mut lines =
            vec![format!("{}, trained on {builds}; {}", self.model.name(), training.summary)];
        if let Some(provenance) = &training.provenance {
            let time = format_timestamp(provenance.time).unwrap_or_default();
            lines.push(format!(
                "trained {time} by tcst {}, with seed {}",
                provenance.tcst_version, training.seed
            ));
            lines.extend(provenance.build_ranges.iter().map(
                |BuildRange { build_count, first, last, .. }| {
                    format!(
                        "{}: {}",
                        first.suite_key,
                        describe_build_range(*build_count, first, last)
                    )
                },
            ));
            lines.push(provenance.format_settings());
        }
        vec![Entry::new("model", lines)]
    }

    fn list_warnings(&self) -> Vec<String> {
        let training = &self.model.training;
        let warning = if self.is_prior() {
            None
        } else if training.provenance.is_none() {
            Some(
                "the model does not record its training builds, so drift cannot be measured; run tcst-train",
            )
        } else {
            (self.history_build_count > 2 * training.build_count).then_some(
                "the history has more than doubled since the model was trained; run tcst-train",
            )
        };
        warning.map(str::to_owned).into_iter().collect()
    }
}
