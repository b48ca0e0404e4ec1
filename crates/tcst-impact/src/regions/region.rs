//! The changed regions of a file, and the units that reach them.

use std::collections::BTreeMap;
use std::fmt;

use foldhash::HashMap;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::coverage::{Block, FileCoverage};

/// How a test reaches an edit, most directly first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Proximity {
    /// It executes the changed line, or reads the changed file.
    Line,
    /// The line is executed at import, and the test executes code of the file that uses its definition.
    Dependent,
    /// The same, where the test or code that it executes in any file names the definition.
    Named,
    /// The line is executed at import or is newer than the coverage, and the test executes its file.
    Module,
    /// It executes other lines of the file.
    File,
}

/// Changed lines, and the units that reach all of them with the same proximity.
pub struct ChangedRegion {
    pub proximity: Proximity,
    pub weight: f32,
    pub units: RoaringBitmap,
    /// Indices into the file's edits.
    pub edits: Vec<usize>,
    /// The blocks immediately after its first line.
    pub next_blocks: Vec<usize>,
    /// The blocks of the function that contains that line.
    pub function_blocks: Vec<usize>,
}

/// The weight of one edit, split by how its lines are executed.
#[derive(Default)]
pub struct EditExposure {
    /// In tests only.
    pub covered: f32,
    /// At import, as the header of a function or class, or as an import.
    pub declaration: f32,
    /// At import otherwise, with a result that is cached, or in a way that the coverage does not show.
    pub shared_state: f32,
    /// Never.
    pub uncovered: f32,
    /// The units that execute any line of the functions that contain the edit.
    pub function_units: RoaringBitmap,
}

/// What the coverage says about one changed file.
#[derive(Default)]
pub struct FileImpact {
    /// By proximity, and by block or edit.
    pub regions: BTreeMap<(Proximity, usize), ChangedRegion>,
    /// The weight that the regions account for.
    pub explained_weight: f32,
    /// The weight that is left to the static features.
    pub unexplained_weight: f32,
    pub exposures: Vec<EditExposure>,
    pub uncovered: Vec<UncoveredCode>,
    /// For each unit that does more than load the file.
    pub profiles: HashMap<u32, ExecutionProfile>,
    /// The greatest depth in `profiles`.
    pub max_depth: f32,
    /// The units that read the file as data.
    pub readers: RoaringBitmap,
    pub file: FileCoverage,
}

impl FileImpact {
    /// Adds `weight` to the region at `key`, which is created with `find_units` if it is new.
    pub fn add_region(
        &mut self,
        key: (Proximity, usize),
        weight: f32,
        edit_index: Option<usize>,
        find_units: impl FnOnce() -> RoaringBitmap,
    ) -> &mut ChangedRegion {
        let region = self.regions.entry(key).or_insert_with(|| ChangedRegion {
            proximity: key.0,
            weight: 0.0,
            units: find_units(),
            edits: Vec::new(),
            next_blocks: Vec::new(),
            function_blocks: Vec::new(),
        });
        region.weight += weight;
        region.edits.extend(edit_index.filter(|index| region.edits.last() != Some(index)));
        region
    }
}

/// Which of some blocks one unit executes.
#[derive(Clone, Copy, Default)]
pub struct ExecutionProfile {
    line_count: u32,
    /// Equal for units that execute the same blocks.
    pub path_hash: u64,
    min_unit_count: Option<u32>,
}

impl ExecutionProfile {
    pub fn add_block(&mut self, block_index: usize, block: &Block) {
        self.line_count += block.lines.len() as u32;
        self.path_hash = (self.path_hash.rotate_left(23) ^ (block_index as u64 + 1))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.min_unit_count =
            Some((block.units.len() as u32).min(self.min_unit_count.unwrap_or(u32::MAX)));
    }

    /// The logarithm of the number of executed lines.
    pub fn compute_depth(&self) -> f32 {
        (self.line_count as f32).ln_1p()
    }

    /// The number of units that execute its least covered block.
    pub fn get_min_unit_count(&self) -> usize {
        self.min_unit_count.unwrap_or(u32::MAX) as usize
    }
}

/// Changed code that no test executes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UncoveredCode {
    /// The file.
    pub path: String,
    /// The first and last such line in the new version; `None` for the whole file.
    pub lines: Option<(u32, u32)>,
}

impl fmt::Display for UncoveredCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lines {
            None => write!(f, "{}", self.path),
            Some((first, last)) if first == last => write!(f, "{}:{first}", self.path),
            Some((first, last)) => write!(f, "{}:{first}-{last}", self.path),
        }
    }
}
