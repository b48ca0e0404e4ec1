//! The second stage: two small models on top of the ranker's values.
//!
//! The site model gives each changed site several failure modes, and each test of the site a
//! probability of detecting each. A test that passes lowers the probability of those modes, and
//! discounts similar tests. The static model scales the ranker's value by imports and by the diff's
//! words, and applies wherever coverage has no information.

mod evidence;
mod fit;
mod gradient;
mod order;
mod site_features;
mod vocabulary;
mod weights;

pub use evidence::{Evidence, TestFeatures, TrainingExample};
pub use fit::fit_weights;
pub use order::normalize_shares;
pub use site_features::SiteFeatureExtractor;
pub use vocabulary::Vocabulary;
pub use weights::StageWeights;
