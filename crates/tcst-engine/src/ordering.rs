//! The order of one batch: likely failures first, with as little change to the runner's own order
//! as that needs. Tests in one file often depend on each other and share set-up.

use foldhash::{HashMap, HashSet};
use tcst_core::SelectionPriority;

use crate::assignment::UnitScore;
use crate::listing::{Listing, UnitIndex};

/// A unit that fails with this probability is worth running ahead of its group.
const LIKELY_FAILURE_PROBABILITY: f64 = 0.25;
/// In a run of the whole suite, the groups that move to the front take this share of its time.
const MOVED_SHARE: f64 = 0.1;

/// Which units move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reordering {
    /// None.
    None,
    /// Only the best groups: nothing cuts the run short, so the others gain little by moving.
    BestGroups,
    /// Every group, in the order of its best unit.
    AllGroups,
}

/// Units that run together in the runner's own order.
struct Block {
    units: Vec<UnitIndex>,
    /// Lower runs earlier.
    tier: (bool, SelectionPriority),
    value: f64,
    seconds: f64,
}

/// Maps each group that takes part in a `requires` relation to one representative of its component.
fn join_dependent_groups(listing: &Listing, units: &[UnitIndex]) -> HashMap<usize, usize> {
    let mut parents = HashMap::<usize, usize>::default();
    let find_root = |parents: &HashMap<usize, usize>, group: usize| {
        let ancestors = std::iter::successors(Some(group), |group| {
            parents.get(group).copied().filter(|parent| parent != group)
        });
        ancestors.last().unwrap_or(group)
    };
    for unit in units.iter().map(|&unit| &listing.units[unit]) {
        for &required in &unit.requires {
            let root = find_root(&parents, unit.group);
            parents.insert(find_root(&parents, listing.units[required].group), root);
            parents.insert(root, root);
        }
    }
    parents.keys().map(|&group| (group, find_root(&parents, group))).collect()
}

/// One block per group and per likely failure, in the order of their first units in `units`.
fn build_blocks(listing: &Listing, scores: &[UnitScore], units: &[UnitIndex]) -> Vec<Block> {
    let joined_groups = join_dependent_groups(listing, units);
    let (mut blocks, mut block_indices) = (Vec::<Block>::new(), HashMap::default());
    for &unit in units {
        let (ranked, group) = (&scores[unit].ranked, listing.units[unit].group);
        let is_retry = ranked.priority == SelectionPriority::Retry;
        let is_likely = is_retry || ranked.probability >= LIKELY_FAILURE_PROBABILITY;
        let index = match joined_groups.get(&group) {
            Some(&root) => *block_indices.entry(root).or_insert(blocks.len()),
            None if is_likely => blocks.len(),
            None => *block_indices.entry(group).or_insert(blocks.len()),
        };
        let tier = (!is_retry, ranked.priority);
        if index == blocks.len() {
            blocks.push(Block { units: Vec::new(), tier, value: 0.0, seconds: 0.0 });
        }
        let block = &mut blocks[index];
        block.units.push(unit);
        block.tier = block.tier.min(tier);
        block.value += ranked.value;
        block.seconds += ranked.seconds;
    }
    blocks.iter_mut().for_each(|block| block.units.sort_unstable());
    blocks
}

/// The blocks that are worth moving to the front of the whole suite, best first.
fn select_best_blocks(mut blocks: Vec<Block>, scores: &[UnitScore]) -> Vec<Block> {
    let mut available = MOVED_SHARE * blocks.iter().map(|block| block.seconds).sum::<f64>();
    blocks.sort_by(|a, b| (b.value / b.seconds).total_cmp(&(a.value / a.seconds)));
    blocks.retain(|block| {
        let is_likely =
            |&unit: &UnitIndex| scores[unit].ranked.probability >= LIKELY_FAILURE_PROBABILITY;
        let fits = block.seconds <= available;
        available -= if fits { block.seconds } else { 0.0 };
        fits || block.tier.1 != SelectionPriority::None || block.units.iter().any(is_likely)
    });
    blocks
}

/// Orders `units`, which are best first and include all that they require.
pub(crate) fn order_batch(
    listing: &Listing,
    scores: &[UnitScore],
    mut units: Vec<UnitIndex>,
    reordering: Reordering,
) -> Vec<UnitIndex> {
    let mut blocks = match reordering {
        Reordering::None => Vec::new(),
        Reordering::BestGroups => select_best_blocks(build_blocks(listing, scores, &units), scores),
        Reordering::AllGroups => build_blocks(listing, scores, &units),
    };
    blocks.sort_by_key(|block| block.tier);
    let mut ordered: Vec<_> = blocks.into_iter().flat_map(|block| block.units).collect();
    let moved: HashSet<_> = ordered.iter().copied().collect();
    units.retain(|unit| !moved.contains(unit));
    units.sort_unstable();
    ordered.extend(units);
    ordered.sort_by_key(|&unit| listing.units[unit].phase);
    ordered
}
