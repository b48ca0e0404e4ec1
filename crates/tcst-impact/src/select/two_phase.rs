//! The thesis's selector: evolve first among the tests that cover a changed file, and only once all
//! of those are in, among the rest for the coverage of the whole project.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use tcst_predict::{Item, Knapsack, Selector};

use super::baselines::RandomSelector;
use super::cover::{CoverProblem, CoverageElements};
use super::fill::fill_capacity;
use super::genetic::evolve_selection;
use crate::coverage::{Coverage, UnitIndex};
use crate::diff::FileDiff;

/// Fitness does not reward using the whole budget, so the thesis evolves again on the remainder.
const EVOLUTION_COUNT: usize = 3;

/// Selects by the genetic algorithm. A gene is a unit of the coverage.
pub struct GeneticSelector<'a> {
    random: RandomSelector<'a>,
    coverage: &'a Coverage,
    units: UnitIndex<'a>,
    changed_elements: CoverageElements,
    project_elements: OnceCell<CoverageElements>,
    is_seeded: bool,
}

struct Gene {
    unit: usize,
    items: Vec<usize>,
    nanos: u64,
}

impl<'a> GeneticSelector<'a> {
    /// With `is_seeded`, the first population contains the greedy solution.
    pub fn new(
        random: RandomSelector<'a>,
        coverage: &'a Coverage,
        diffs: &[FileDiff],
        is_seeded: bool,
    ) -> Self {
        let files =
            diffs.iter().flat_map(FileDiff::paths).filter_map(|path| coverage.get_file(path));
        Self {
            random,
            coverage,
            units: UnitIndex::new(coverage),
            changed_elements: CoverageElements::new(coverage.units.len(), files),
            project_elements: OnceCell::new(),
            is_seeded,
        }
    }

    /// Moves the fittest of `genes` to `is_selected`, and returns the remaining time.
    fn run_phase(
        &self,
        elements: &CoverageElements,
        genes: &mut Vec<Gene>,
        mut remaining_nanos: u64,
        is_selected: &mut [bool],
    ) -> u64 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.random.seed);
        for _ in 0..EVOLUTION_COUNT {
            let (fitting, too_long): (Vec<_>, _) =
                genes.drain(..).partition(|gene| gene.nanos <= remaining_nanos);
            *genes = too_long;
            let sets = fitting
                .iter()
                .map(|gene| (&elements.elements_by_unit[gene.unit], gene.nanos))
                .collect();
            let problem =
                CoverProblem { weights: &elements.weights, sets, capacity: remaining_nanos };
            let mut selection = vec![true; fitting.len()];
            if problem.compute_fitness(&selection) < 0.0 {
                selection = evolve_selection(
                    &problem,
                    self.is_seeded.then(|| problem.solve_greedily()),
                    &mut random,
                )
                .0;
            }
            for (gene, is_chosen) in fitting.into_iter().zip(selection) {
                if is_chosen {
                    gene.items.iter().for_each(|&index| is_selected[index] = true);
                    remaining_nanos -= gene.nanos;
                } else {
                    genes.push(gene);
                }
            }
        }
        remaining_nanos
    }
}

impl Selector for GeneticSelector<'_> {
    fn select(&self, items: &[Item], capacity: u64) -> Vec<bool> {
        let (mut genes, mut unknown) = (BTreeMap::new(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            let Some(unit) = self.units.find_unit(self.random.test_ids.get(item.test)) else {
                unknown.push(index);
                continue;
            };
            let gene = genes.entry(unit).or_insert(Gene {
                unit: unit as usize,
                items: Vec::new(),
                nanos: 0,
            });
            gene.items.push(index);
            gene.nanos = gene.nanos.saturating_add(item.nanos);
        }
        // Tests without coverage add no fitness, so they get a proportional share of the budget first.
        let unknown_items: Vec<_> = unknown.iter().map(|&index| items[index]).collect();
        let sum_nanos = |items: &[Item]| items.iter().map(|item| item.nanos as f64).sum::<f64>();
        let selection = Knapsack.select(
            &unknown_items,
            (capacity as f64 * sum_nanos(&unknown_items) / sum_nanos(items)) as u64,
        );
        let mut is_selected = vec![false; items.len()];
        let selected_unknown = unknown.iter().zip(selection).filter(|(_, is_chosen)| *is_chosen);
        let mut remaining_nanos = fill_capacity(
            items,
            selected_unknown.map(|(&index, _)| index),
            capacity,
            &mut is_selected,
        );

        let (mut affected, mut rest): (Vec<_>, Vec<_>) = genes
            .into_values()
            .partition(|gene| !self.changed_elements.elements_by_unit[gene.unit].is_empty());
        remaining_nanos = self.run_phase(
            &self.changed_elements,
            &mut affected,
            remaining_nanos,
            &mut is_selected,
        );
        remaining_nanos = fill_capacity(
            items,
            affected.into_iter().flat_map(|gene| gene.items),
            remaining_nanos,
            &mut is_selected,
        );
        if rest.iter().any(|gene| gene.nanos <= remaining_nanos) {
            let files = self.coverage.paths().filter_map(|path| self.coverage.get_file(path));
            let project = self
                .project_elements
                .get_or_init(|| CoverageElements::new(self.coverage.units.len(), files));
            remaining_nanos = self.run_phase(project, &mut rest, remaining_nanos, &mut is_selected);
        }
        fill_capacity(items, self.random.shuffle_indices(items), remaining_nanos, &mut is_selected);
        is_selected
    }
}
