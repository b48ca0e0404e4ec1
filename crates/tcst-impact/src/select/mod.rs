//! The selectors of Zumtobel's thesis: the genetic algorithm, import backtracking, and the random
//! baseline. They fill a budget without the ranker's values.

mod baselines;
mod cover;
mod fill;
mod genetic;
mod two_phase;

pub use baselines::{ImportSelector, RandomSelector};
pub use two_phase::GeneticSelector;
