//! Budgeted maximum coverage: the problem, and its greedy solution.

use tcst_core::greedy::{LazyGreedy, Objective};

use crate::coverage::FileCoverage;

/// The words of a bit set that are not zero, with their indices.
pub type SparseBits = Vec<(u32, u64)>;

/// What each unit covers of some files. An element is a block, and weighs its share of its file.
pub struct CoverageElements {
    pub weights: Vec<f32>,
    pub elements_by_unit: Vec<SparseBits>,
}

impl CoverageElements {
    pub fn new(unit_count: usize, files: impl Iterator<Item = FileCoverage>) -> Self {
        let (mut weights, mut elements_by_unit) = (Vec::new(), vec![SparseBits::new(); unit_count]);
        for file in files {
            for block in &file.blocks {
                let (word, bit) = (weights.len() as u32 / 64, 1 << (weights.len() % 64));
                weights.push(block.lines.len() as f32 / file.executable.len() as f32);
                for unit in &block.units {
                    match elements_by_unit[unit as usize].last_mut() {
                        Some((last, bits)) if *last == word => *bits |= bit,
                        _ => elements_by_unit[unit as usize].push((word, bit)),
                    }
                }
            }
        }
        Self { weights, elements_by_unit }
    }
}

/// Choose the sets of greatest joint weight whose costs fit in `capacity`.
pub struct CoverProblem<'a> {
    pub weights: &'a [f32],
    pub sets: Vec<(&'a SparseBits, u64)>,
    pub capacity: u64,
}

struct CoveredElements<'a> {
    problem: &'a CoverProblem<'a>,
    words: Vec<u64>,
}

impl CoveredElements<'_> {
    fn sum_weights(&self, word: usize, mut bits: u64) -> f32 {
        let mut weight = 0.0;
        while bits != 0 {
            weight += self.problem.weights[word * 64 + bits.trailing_zeros() as usize];
            bits &= bits - 1;
        }
        weight
    }

    fn compute_gain(&self, set: usize) -> f32 {
        let words = self.problem.sets[set].0.iter().map(|&(word, bits)| (word as usize, bits));
        words.map(|(word, bits)| self.sum_weights(word, bits & !self.words[word])).sum()
    }
}

impl Objective for CoveredElements<'_> {
    fn compute_rate(&self, set: usize) -> f32 {
        self.compute_gain(set) / self.problem.sets[set].1.max(1) as f32
    }

    fn select_item(&mut self, set: usize) {
        self.problem.sets[set].0.iter().for_each(|&(word, bits)| self.words[word as usize] |= bits);
    }
}

impl CoverProblem<'_> {
    fn create_empty_cover(&self) -> CoveredElements<'_> {
        CoveredElements { problem: self, words: vec![0; self.weights.len().div_ceil(64)] }
    }

    /// The thesis's fitness: the summed share of each file covered, or -1 above the budget.
    pub fn compute_fitness(&self, is_selected: &[bool]) -> f32 {
        let sets = || (0..is_selected.len()).filter(|&set| is_selected[set]);
        if sets().map(|set| self.sets[set].1).fold(0, u64::saturating_add) > self.capacity {
            return -1.0;
        }
        let mut covered = self.create_empty_cover();
        sets().for_each(|set| covered.select_item(set));
        covered.words.iter().enumerate().map(|(word, &bits)| covered.sum_weights(word, bits)).sum()
    }

    /// The better of greedy selection by gain per cost and the best single set. That reaches at least
    /// (1 - 1/e) / 2 of the best possible weight.
    pub fn solve_greedily(&self) -> Vec<bool> {
        let (mut is_selected, mut remaining_capacity) =
            (vec![false; self.sets.len()], self.capacity);
        let mut greedy = LazyGreedy::new(self.create_empty_cover(), 0..self.sets.len());
        while let Some((set, _)) =
            greedy.select_next(1.0, |set| self.sets[set].1 <= remaining_capacity)
        {
            (is_selected[set], remaining_capacity) = (true, remaining_capacity - self.sets[set].1);
        }
        let empty_cover = self.create_empty_cover();
        let fitting = (0..self.sets.len()).filter(|&set| self.sets[set].1 <= self.capacity);
        match fitting
            .map(|set| (empty_cover.compute_gain(set), set))
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            Some((gain, best)) if gain > self.compute_fitness(&is_selected) => {
                (0..self.sets.len()).map(|set| set == best).collect()
            }
            _ => is_selected,
        }
    }
}
