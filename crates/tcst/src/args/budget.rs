//! The budget, the confidence and the selector.

use tcst_predict::{Budget, parse_percent};
use tcst_project::budget::{BudgetOptions, SelectorKind};

#[derive(Clone, Copy, clap::ValueEnum)]
enum SelectorName {
    /// The set of greatest total value
    Knapsack,
    /// The order, cut where the budget ends
    #[value(alias = "prefix")]
    Naive,
    /// Evolves the selection that covers most of the changed files, then of the project
    Genetic,
    /// The same, starting from the greedy solution
    GeneticSeeded,
    /// The tests that import a changed file, nearest first
    Imports,
    /// A random draw, to compare the others with
    Random,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The budget")]
pub struct BudgetArgs {
    /// A time (90s, 5m) or a share of the suite's time (20%)
    #[arg(long, allow_hyphen_values = true)]
    budget: Option<Budget>,
    /// Select only the tests that this change needs to catch this share of breaking changes; never more than --budget
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    confidence: Option<f64>,
    /// How the budget is filled
    #[arg(long, value_enum, default_value = "knapsack")]
    selector: SelectorName,
    /// The seed of the genetic, imports and random selectors
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Fail, instead of selecting every test, when tcst does not know enough to leave any out
    #[arg(long)]
    strict: bool,
}

impl BudgetArgs {
    pub fn to_options(&self) -> BudgetOptions {
        BudgetOptions {
            budget: self.budget,
            confidence: self.confidence,
            selector: match self.selector {
                SelectorName::Knapsack => SelectorKind::Knapsack,
                SelectorName::Naive => SelectorKind::Prefix,
                SelectorName::Genetic => SelectorKind::Genetic,
                SelectorName::GeneticSeeded => SelectorKind::GeneticSeeded,
                SelectorName::Imports => SelectorKind::Imports,
                SelectorName::Random => SelectorKind::Random,
            },
            seed: self.seed,
            is_strict: self.strict,
        }
    }
}
