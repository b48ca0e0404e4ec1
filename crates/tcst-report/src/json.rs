//! The report as JSON. `docs/evaluation.md` lists the keys.

use serde_json::{Map, Value, json};
use tcst_core::Build;
use tcst_eval::{BuildKind, CONFIDENCE_LEVELS, SelectorKind};
use tcst_predict::Budget;

use crate::analysis::{Analysis, KindAnalysis};
use crate::metric_tables::{CHANGE_SIZES, has_change_size};
use crate::report::{Report, TCST_VERSION, format_timestamp};

fn describe_builds(builds: &[Build]) -> Value {
    let [first, last] = [builds.first(), builds.last()].map(|build| {
        build.map(|build| json!({"id": build.info.id, "time": build.info.time.and_then(format_timestamp)}))
    });
    json!({"builds": builds.len(), "first": first, "last": last})
}

impl Analysis<'_> {
    /// Returns an object with `get_value` under each kind's key.
    fn map_kinds(&self, get_value: impl Fn(&KindAnalysis) -> Value) -> Value {
        self.kinds.iter().map(|analysis| (analysis.kind.key(), get_value(analysis))).collect()
    }

    /// Returns an object with `get_value` of each method's index under its name.
    fn map_method_names(&self, get_value: impl Fn(usize) -> Value) -> Map<String, Value> {
        let methods = self.evaluation.methods.iter().enumerate();
        methods.map(|(method, info)| (info.name.clone(), get_value(method))).collect()
    }

    fn describe_method(&self, method: usize) -> Value {
        let mut value = self.map_kinds(|KindAnalysis { set, waits, .. }| {
            let mut summary = json!(set.summarize_method(method));
            summary["wait_interval"] = json!(waits.estimate_wait(method).interval);
            summary["wait_by_seed"] = json!(set.compute_waits_by_seed(method));
            summary["caught_by_budget"] = (self.evaluation.budgets.iter())
                .map(|&budget| set.compute_caught_share(method, budget))
                .collect();
            summary
        });
        value["wait_interval"] = value[BuildKind::All.key()]["wait_interval"].clone();
        value
    }

    fn describe_comparison(&self, (model, other): (usize, usize)) -> Value {
        let mut value =
            self.map_kinds(|analysis| json!(analysis.waits.compare_methods(model, other)));
        value["model"] = self.get_method_name(model).into();
        value["against"] = self.get_method_name(other).into();
        value
    }

    fn describe_selections(&self, (index, budget): (usize, &Budget)) -> Value {
        let describe_kind = |kind: BuildKind| -> Value {
            let set = &self.get_kind(kind).set;
            (SelectorKind::ALL.into_iter())
                .map(|selector| (selector.name(), json!(set.summarize_selections(index, selector))))
                .collect()
        };
        let mut value = describe_kind(BuildKind::All);
        for kind in [BuildKind::FirstFailures, BuildKind::Repeats] {
            value[kind.key()] = describe_kind(kind);
        }
        match *budget {
            Budget::Share(share) => value["budget"] = share.into(),
            Budget::Seconds(seconds) => value["budget_seconds"] = seconds.into(),
        }
        value
    }

    fn describe_change_sizes(&self) -> Value {
        let classes = CHANGE_SIZES.iter().map(|(label, size)| {
            let mut value = self.map_kinds(|analysis| {
                let set = analysis.set.filter_builds(|build| has_change_size(build, size));
                let waits =
                    self.map_method_names(|method| set.summarize_method(method).wait.into());
                json!({"builds": set.builds.len(), "wait": waits})
            });
            value["size"] = (*label).into();
            value
        });
        classes.collect()
    }
}

impl Report<'_> {
    /// Returns every figure. One that does not exist, such as a mean over no builds, is null.
    pub fn to_json(&self) -> Value {
        let (experiment, analysis) = (self.experiment, &self.analysis);
        let (evaluation, training) = (&experiment.evaluation, &experiment.primary_model().training);
        let models = experiment.models.iter().map(|model| {
            let training = &model.instances[0].training;
            let settings = training.provenance.as_ref().map(|provenance| &provenance.settings);
            json!({"name": model.name, "file": model.saved_path.as_ref().map(|path| path.to_string_lossy()),
                   "training": training.summary, "settings": settings})
        });
        let builds = &experiment.history.builds;
        json!({
            "version": TCST_VERSION,
            "command": self.command,
            "seeds": experiment.seeds,
            "synthetic": experiment.is_synthetic,
            "in_sample": experiment.is_in_sample,
            "has_durations": evaluation.has_durations,
            "training": training.summary,
            "training_builds": describe_builds(&builds[..experiment.replayed.start]),
            "replayed_builds": describe_builds(&builds[experiment.replayed.clone()]),
            "replayed": evaluation.replayed_count,
            "models": models.collect::<Value>(),
            "methods": analysis.map_method_names(|method| analysis.describe_method(method)),
            "comparisons": analysis.list_method_pairs().map(|pair| analysis.describe_comparison(pair)).collect::<Value>(),
            "change_sizes": analysis.describe_change_sizes(),
            "selections": evaluation.budgets.iter().enumerate().map(|budget| analysis.describe_selections(budget)).collect::<Value>(),
            "confidence": self.confidences,
            "confidence_retrained": CONFIDENCE_LEVELS.map(|level| evaluation.evaluate_updated_confidence(level, training)),
            "reliability": evaluation.get_reliability(BuildKind::All),
            "reliability_first_failures": evaluation.get_reliability(BuildKind::FirstFailures),
            "reliability_repeats": evaluation.get_reliability(BuildKind::Repeats),
        })
    }
}
