//! The genetic algorithm of the thesis's sixth iteration.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::cover::CoverProblem;

const POPULATION_SIZE: usize = 100;
const MIN_GENERATIONS: usize = 1_000;
/// It stops after this many generations without gain.
const MAX_STALLED_GENERATIONS: usize = 50;

#[derive(Clone)]
struct Genome {
    genes: Vec<bool>,
    fitness: f32,
}

/// The fittest selection that evolves from random ones, and from `seed` if there is one; and the
/// number of generations. It is empty if none fits the budget.
pub fn evolve_selection(
    problem: &CoverProblem,
    seed: Option<Vec<bool>>,
    random: &mut impl Rng,
) -> (Vec<bool>, usize) {
    let gene_count = problem.sets.len();
    let total: f64 = problem.sets.iter().map(|&(_, cost)| cost as f64).sum();
    let share = (problem.capacity as f64 / total.max(1.0)).min(1.0);
    let genome = |genes: Vec<bool>| Genome { fitness: problem.compute_fitness(&genes), genes };
    let random_genes =
        std::iter::repeat_with(|| (0..gene_count).map(|_| random.random_bool(share)).collect());
    let mut population: Vec<_> =
        seed.into_iter().chain(random_genes).take(POPULATION_SIZE).map(genome).collect();
    let (mut best, mut last_improvement, mut generation) = (genome(vec![false; gene_count]), 0, 0);
    while gene_count > 0
        && (generation < MIN_GENERATIONS || generation - last_improvement < MAX_STALLED_GENERATIONS)
    {
        generation += 1;
        population.shuffle(random);
        for first in (0..POPULATION_SIZE).step_by(2) {
            // Of each pair the fitter survives, and its child replaces the other.
            if population[first + 1].fitness > population[first].fitness {
                population.swap(first, first + 1);
            }
            if population[first].fitness > best.fitness {
                (best, last_improvement) = (population[first].clone(), generation);
            }
            let mut genes = population[first].genes.clone();
            if random.random_bool(0.5) {
                mutate_genes(&mut genes, random);
            } else {
                let mate = &population[random.random_range(0..POPULATION_SIZE)].genes;
                let half = if random.random_bool(0.5) {
                    0..gene_count / 2
                } else {
                    gene_count / 2..gene_count
                };
                genes[half.clone()].copy_from_slice(&mate[half]);
            }
            population[first + 1] = genome(genes);
        }
    }
    (best.genes, generation)
}

/// Flips a few genes. Half of the flips drop a test, or no mutation could fit a full budget.
fn mutate_genes(genes: &mut [bool], random: &mut impl Rng) {
    for _ in 0..random.random_range(1..=4) {
        let (start, new_value) = (random.random_range(0..genes.len()), random.random_bool(0.5));
        let mut indices = (start..genes.len()).chain(0..start);
        if let Some(index) = indices.find(|&index| genes[index] != new_value) {
            genes[index] = new_value;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::Xoshiro256PlusPlus;

    use super::*;

    /// Tries every subset, with none of the code under test.
    fn solve_by_brute_force(weights: &[f32], sets: &[(u64, u64)], capacity: u64) -> f32 {
        let weight = |subset: u32| {
            let is_selected = sets.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
            let (bits, cost) =
                is_selected.fold((0, 0), |(bits, cost), (_, set)| (bits | set.0, cost + set.1));
            let covered = weights.iter().enumerate().filter(|(index, _)| bits >> index & 1 == 1);
            if cost > capacity { 0.0 } else { covered.map(|(_, weight)| weight).sum() }
        };
        (0..1 << sets.len()).map(weight).fold(0.0, f32::max)
    }

    #[test]
    fn greedy_and_genetic_solutions_approach_the_brute_force_optimum() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut ratios = [const { Vec::new() }; 3];
        for _ in 0..200 {
            let weights: Vec<f32> = (0..24).map(|_| random.random()).collect();
            let mut set = || {
                (
                    random.random::<u64>() & random.random::<u64>() & 0xFF_FFFF,
                    random.random_range(1..100),
                )
            };
            let sets: Vec<(u64, u64)> = (0..12).map(|_| set()).collect();
            let capacity = random.random_range(30..250);
            let best = solve_by_brute_force(&weights, &sets, capacity).max(1e-9);
            let bits: Vec<_> = sets.iter().map(|set| vec![(0, set.0)]).collect();
            let sets = bits.iter().zip(sets.iter().map(|set| set.1)).collect();
            let problem = CoverProblem { weights: &weights, sets, capacity };
            let (genetic, generations) = evolve_selection(&problem, None, &mut random);
            let seeded = evolve_selection(&problem, Some(problem.solve_greedily()), &mut random).0;
            let found = [problem.solve_greedily(), genetic, seeded]
                .map(|is_selected| problem.compute_fitness(&is_selected).max(1e-9) / best);
            assert!(generations >= MIN_GENERATIONS);
            assert!(
                found[0] >= 0.316
                    && found[2] >= found[0]
                    && found.iter().all(|&ratio| ratio < 1.0001),
                "{found:?}"
            );
            ratios.iter_mut().zip(found).for_each(|(ratios, ratio)| ratios.push(ratio));
        }
        let means =
            ratios.each_ref().map(|ratios| ratios.iter().sum::<f32>() / ratios.len() as f32);
        let exact =
            ratios.each_ref().map(|ratios| ratios.iter().filter(|&&ratio| ratio > 0.9999).count());
        println!(
            "greedy, genetic, seeded: mean share of the best {means:?}, best in {exact:?} of 200"
        );
        assert!(means[0] > 0.95 && means[1] > 0.99 && means[2] > 0.99, "{means:?}");
    }
}
