//! What training returns.

use std::ops::Range;

use tcst_core::History;
use tcst_eval::{Evaluation, Method};
use tcst_model::Model;

use crate::gan::SyntheticSample;

/// A model that was trained like the final one but on fewer builds.
pub struct ValidationFold {
    /// The model.
    pub model: Model,
    /// The indices of the later builds that it was not fitted on.
    pub held_out: Range<usize>,
}

/// A trained model, with the means to validate it.
pub struct TrainingResult {
    /// The model to use.
    pub model: Model,
    /// Oldest first. There is at least one.
    pub validation_folds: Vec<ValidationFold>,
    /// The builds that augmented the training data, if any did.
    pub synthetic_sample: Option<SyntheticSample>,
}

impl TrainingResult {
    /// Replays the newest held-out builds of `history` with that fold's model and the baselines.
    pub fn compare_with_baselines(&self, history: &History) -> Evaluation {
        let ValidationFold { model, held_out } =
            self.validation_folds.last().expect("there is a fold");
        let method = Method::from_models(model.name(), std::slice::from_ref(model));
        let methods = [method].into_iter().chain(Method::create_baselines()).collect();
        Evaluation::from_replay(history, held_out.clone(), methods, &[], &mut |_| {})
    }
}
