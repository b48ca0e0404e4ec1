//! The line coverage of one version of one file.

use foldhash::HashMap;
use roaring::{MultiOps, RoaringBitmap};
use serde::{Deserialize, Serialize};

use super::align::{Alignment, widen_if_empty};
use super::bitmap;

/// Lines of one file that exactly the same units execute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// Line numbers, counted from 1.
    #[serde(with = "bitmap")]
    pub lines: RoaringBitmap,
    /// Indices into the coverage's units; never empty.
    #[serde(with = "bitmap")]
    pub units: RoaringBitmap,
}

/// The coverage of one version of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    /// The line fingerprints of the content that was measured.
    pub fingerprints: Vec<u16>,
    /// The lines that could have been executed.
    #[serde(with = "bitmap")]
    pub executable: RoaringBitmap,
    /// The lines that were executed outside any test, such as a module's top level.
    #[serde(with = "bitmap")]
    pub at_import: RoaringBitmap,
    /// The lines that were executed in a test.
    pub blocks: Vec<Block>,
}

/// Groups the lines that have equal, non-empty sets in `units_by_line`.
pub fn group_into_blocks(units_by_line: &[Vec<u32>]) -> Vec<Block> {
    let (mut blocks, mut index_by_units) = (Vec::new(), HashMap::default());
    for (units, line) in units_by_line.iter().zip(0..).filter(|(units, _)| !units.is_empty()) {
        let index = *index_by_units.entry(units).or_insert_with(|| {
            let mut units: RoaringBitmap = units.iter().collect();
            units.optimize();
            blocks.push(Block { lines: RoaringBitmap::new(), units });
            blocks.len() - 1
        });
        blocks[index].lines.insert(line);
    }
    blocks
}

impl FileCoverage {
    /// The block that contains `line`, if a test executes it.
    pub fn find_block(&self, line: u32) -> Option<&Block> {
        self.blocks.iter().find(|block| block.lines.contains(line))
    }

    /// The length of a table by line number. Some tools count the empty line after the last newline.
    pub(crate) fn get_line_table_length(&self) -> usize {
        self.fingerprints.len() + 2
    }

    /// For each line number, the index of its block.
    pub fn index_blocks_by_line(&self) -> Vec<Option<usize>> {
        let mut indices = vec![None; self.get_line_table_length()];
        for (index, block) in self.blocks.iter().enumerate() {
            for line in block.lines.range(..indices.len() as u32) {
                indices[line as usize] = Some(index);
            }
        }
        indices
    }

    /// The units that executed a line which differs in the content with `fingerprints`.
    pub(crate) fn find_outdated_units(&self, fingerprints: &[u16]) -> RoaringBitmap {
        let mut changed_lines = RoaringBitmap::new();
        for hunk in Alignment::new(&self.fingerprints, fingerprints).hunks() {
            changed_lines.insert_range(widen_if_empty(&hunk.old));
        }
        let blocks = self.blocks.iter().filter(|block| !block.lines.is_disjoint(&changed_lines));
        blocks.map(|block| &block.units).union()
    }

    /// Adds the coverage of `other`, which may be of another version of the file. A unit that
    /// executed a replaced line, or one beside an insertion, counts as executing the new lines.
    pub(crate) fn add_aligned(&mut self, other: &Self) {
        let alignment = Alignment::new(&other.fingerprints, &self.fingerprints);
        let map_unchanged = |lines: &RoaringBitmap| -> RoaringBitmap {
            lines.iter().filter_map(|line| alignment.map_line(line).ok()).collect()
        };
        self.executable |= map_unchanged(&other.executable);
        self.at_import |= map_unchanged(&other.at_import);
        for block in &other.blocks {
            let mut lines = map_unchanged(&block.lines);
            for hunk in alignment.hunks() {
                if block.lines.range_cardinality(widen_if_empty(&hunk.old)) > 0 {
                    lines.extend(self.executable.range(widen_if_empty(&hunk.new)));
                }
            }
            self.blocks.push(Block { lines, units: block.units.clone() });
        }
    }

    /// Makes the blocks disjoint and maximal again after they were edited.
    pub(crate) fn regroup_blocks(&mut self) {
        let mut sources_by_line = vec![Vec::new(); self.get_line_table_length()];
        for (block, index) in self.blocks.iter().zip(0..) {
            for line in block.lines.range(..sources_by_line.len() as u32) {
                sources_by_line[line as usize].push(index);
            }
        }
        let (mut blocks, mut index_by_units) = (Vec::<Block>::new(), HashMap::default());
        // The `units` of each group are indices of the old blocks.
        for Block { lines, units: sources } in group_into_blocks(&sources_by_line) {
            let mut units = sources.iter().map(|index| &self.blocks[index as usize].units).union();
            if units.is_empty() {
                continue;
            }
            let index = *index_by_units.entry(Vec::from_iter(&units)).or_insert(blocks.len());
            units.optimize();
            match blocks.get_mut(index) {
                Some(block) => block.lines |= lines,
                None => blocks.push(Block { lines, units }),
            }
        }
        self.blocks = blocks;
    }
}
