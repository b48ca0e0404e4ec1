//! The features that distinguish the tests of one changed region.

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::evidence::{Site, TestFeatures, TestSiteFeatures};
use super::vocabulary::Vocabulary;
use crate::code::split_words;
use crate::coverage::Coverage;
use crate::diff::FileDiff;
use crate::mentions::MentionKind;
use crate::regions::{ChangedRegion, ExecutionProfile, FileImpact};

/// Each word is a lookup, and those of a long edit are too many to be informative.
const MAX_WORDS: usize = 30;

/// The inputs that all sites of a change share.
pub struct SiteFeatureExtractor<'a> {
    pub coverage: &'a Coverage,
    pub vocabulary: &'a Vocabulary,
    pub tests: &'a [TestFeatures],
    pub rows_by_unit: &'a [Vec<u32>],
}

/// The units of one region, as a bitmap and as a sorted list.
struct CoveringUnits<'a> {
    bitmap: &'a RoaringBitmap,
    units: Vec<u32>,
}

impl CoveringUnits<'_> {
    fn find_indices(&self, others: &RoaringBitmap) -> Vec<usize> {
        let find_index = |unit| self.units.partition_point(|&other| other < unit);
        (self.bitmap & others).iter().map(find_index).collect()
    }

    /// The negative logarithm of the share that `subset_size` units are.
    fn compute_rarity(&self, subset_size: usize) -> f32 {
        (self.units.len() as f32 / subset_size.max(1) as f32).ln().max(0.0)
    }

    /// For each unit, `offset` plus the rarity of the rarest of `sets` that contains it; 0 if none does.
    fn compute_max_rarities<'a>(
        &self,
        sets: impl IntoIterator<Item = &'a RoaringBitmap>,
        offset: f32,
    ) -> Vec<f32> {
        let mut max_rarities = vec![0.0f32; self.units.len()];
        for members in sets.into_iter().map(|set| self.find_indices(set)) {
            let rarity = offset + self.compute_rarity(members.len());
            members.iter().for_each(|&index| max_rarities[index] = max_rarities[index].max(rarity));
        }
        max_rarities
    }
}

/// Items that share a key.
struct Grouping {
    /// By item, counted from zero.
    group_by_item: Vec<u32>,
    sizes: Vec<f32>,
}

impl Grouping {
    fn from_keys(keys: impl Iterator<Item = u64>) -> Self {
        let (mut group_by_key, mut sizes) = (HashMap::default(), Vec::new());
        let group = |key| {
            let next_group = group_by_key.len() as u32;
            let group = *group_by_key.entry(key).or_insert(next_group);
            sizes.resize(group_by_key.len(), 0.0);
            sizes[group as usize] += 1.0;
            group
        };
        Self { group_by_item: keys.map(group).collect(), sizes }
    }

    fn get_group_size(&self, item: usize) -> f32 {
        self.sizes[self.group_by_item[item] as usize]
    }
}

impl SiteFeatureExtractor<'_> {
    fn compute_mention_rarities<'a>(
        &self,
        covering: &CoveringUnits,
        words: impl Iterator<Item = &'a str>,
    ) -> Vec<f32> {
        let mut words: Vec<_> = words.take(MAX_WORDS).collect();
        words.sort_unstable();
        words.dedup();
        let sets = words.iter().map(|word| MentionKind::InTestCode.find_units(self.coverage, word));
        covering.compute_max_rarities(&sets.filter(|set| !set.is_empty()).collect::<Vec<_>>(), 1.0)
    }

    /// The site of `region`, which is in the changed file at `file_index`.
    pub fn extract_site(
        &self,
        file_index: usize,
        diff: &FileDiff,
        impact: &FileImpact,
        region: &ChangedRegion,
    ) -> Site {
        let covering =
            CoveringUnits { bitmap: &region.units, units: region.units.iter().collect() };
        let edits = || region.edits.iter().filter_map(|&edit| diff.edits.as_ref()?.get(edit));
        let changed: Vec<_> = edits().flat_map(|edit| diff.find_changed_words(edit)).collect();
        let texts = [
            self.vocabulary.collect_words(edits().flat_map(|edit| diff.get_edit_context(edit))),
            self.vocabulary.collect_words(diff.get_name_parts()),
            self.vocabulary.collect_words(changed.iter().copied()),
        ];
        let changed_word_mentions =
            self.compute_mention_rarities(&covering, changed.iter().copied());
        let line_word_mentions = self.compute_mention_rarities(
            &covering,
            edits().flat_map(|edit| diff.get_edit_lines(edit)).flat_map(split_words),
        );

        let blocks = &impact.file.blocks;
        let branch = covering.compute_max_rarities(
            region.next_blocks.iter().map(|&block| &blocks[block].units),
            0.0,
        );
        let mut function_profiles = vec![ExecutionProfile::default(); covering.units.len()];
        for &block in &region.function_blocks {
            for index in covering.find_indices(&blocks[block].units) {
                function_profiles[index].add_block(block, &blocks[block]);
            }
        }
        let max_function_depth =
            function_profiles.iter().map(ExecutionProfile::compute_depth).fold(0.0, f32::max);
        let profile = |unit| impact.profiles.get(unit).copied().unwrap_or_default();
        let file_profiles: Vec<_> = covering.units.iter().map(profile).collect();
        let [function_paths, file_paths] = [&function_profiles, &file_profiles]
            .map(|profiles| Grouping::from_keys(profiles.iter().map(|profile| profile.path_hash)));

        let iter_unit_rows = |(index, &unit): (usize, &u32)| {
            self.rows_by_unit[unit as usize].iter().map(move |&row| (index, row))
        };
        let rows: Vec<_> = covering.units.iter().enumerate().flat_map(iter_unit_rows).collect();
        let scopes = Grouping::from_keys(
            rows.iter().map(|&(_, row)| self.tests[row as usize].scope_index.into()),
        );
        let compute_features = |(&(index, row), scope): (&(usize, u32), u32)| {
            let [diff_words, path_words, changed_words] = texts
                .each_ref()
                .map(|text| 3.0 * self.vocabulary.compute_similarity(row as usize, text));
            // Each has a standard deviation near 1, so that one weight decay suits all their weights.
            let features = [
                file_profiles[index].compute_depth() - impact.max_depth,
                function_profiles[index].compute_depth() - max_function_depth,
                diff_words,
                path_words,
                changed_words,
                changed_word_mentions[index] / 2.0,
                line_word_mentions[index] / 2.0,
                branch[index] / 2.0,
                covering.compute_rarity(function_profiles[index].get_min_unit_count()) / 2.0,
                covering.compute_rarity(file_profiles[index].get_min_unit_count()) / 2.0,
                function_paths.get_group_size(index).ln() / 2.0,
                file_paths.get_group_size(index).ln() / 2.0,
            ];
            TestSiteFeatures {
                row,
                groups: [
                    scope,
                    function_paths.group_by_item[index],
                    file_paths.group_by_item[index],
                ],
                features,
            }
        };
        let tests = rows.iter().zip(scopes.group_by_item).map(compute_features).collect();
        Site { file_index, proximity: region.proximity, weight: region.weight, tests }
    }
}
