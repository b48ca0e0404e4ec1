//! The similarity between a test's name and a text, by inverse document frequency.

use foldhash::HashMap;
use tcst_features::for_each_word;

/// The words of the tests' names, rarer ones weighing more.
pub struct Vocabulary {
    index_by_word: HashMap<u64, u32>,
    weights: Vec<f32>,
    /// Each test's words, and their total weight.
    tests: Vec<(Vec<u32>, f32)>,
}

/// The words of a text that occur in some test's name.
pub struct WordSet {
    contains: Vec<bool>,
    total_weight: f32,
}

impl Vocabulary {
    pub fn new(ids: &[&str]) -> Self {
        let (mut index_by_word, mut counts, mut tests) =
            (HashMap::default(), Vec::new(), Vec::new());
        for id in ids {
            let mut words = Vec::new();
            for_each_word(id, |word| {
                let next_index = index_by_word.len() as u32;
                words.push(*index_by_word.entry(word).or_insert(next_index));
            });
            words.sort_unstable();
            words.dedup();
            counts.resize(index_by_word.len(), 0.0f32);
            words.iter().for_each(|&word| counts[word as usize] += 1.0);
            tests.push((words, 0.0));
        }
        let weights: Vec<_> = counts.iter().map(|count| (ids.len() as f32 / count).ln()).collect();
        for (words, test_weight) in &mut tests {
            *test_weight = words.iter().map(|&word| weights[word as usize]).sum();
        }
        Self { index_by_word, weights, tests }
    }

    pub fn collect_words<'a>(&self, texts: impl Iterator<Item = &'a str>) -> WordSet {
        let mut words = WordSet { contains: vec![false; self.weights.len()], total_weight: 0.0 };
        for text in texts {
            for_each_word(text, |word| {
                if let Some(&index) = self.index_by_word.get(&word)
                    && !std::mem::replace(&mut words.contains[index as usize], true)
                {
                    words.total_weight += self.weights[index as usize];
                }
            });
        }
        words
    }

    /// From 0 for no shared word to 1 for the same words.
    pub fn compute_similarity(&self, test: usize, words: &WordSet) -> f32 {
        let (test_words, test_weight) = &self.tests[test];
        let shared =
            test_words.iter().map(|&word| word as usize).filter(|&word| words.contains[word]);
        let shared: f32 = shared.map(|word| self.weights[word]).sum();
        if shared > 0.0 { shared / (test_weight * words.total_weight).sqrt() } else { 0.0 }
    }
}
