//! Finds the blocks of a file's coverage that its edits affect.

use std::collections::BTreeSet;
use std::ops::Range;

use roaring::{MultiOps, RoaringBitmap};

use super::region::{EditExposure, ExecutionProfile, FileImpact, Proximity, UncoveredCode};
use crate::code::Code;
use crate::coverage::align::Alignment;
use crate::coverage::{Coverage, FileCoverage};
use crate::diff::{Edit, FileDiff};
use crate::mentions::MentionKind;

/// The share of a line's weight that is left to the static features if tests reach it only indirectly.
const INDIRECT_UNEXPLAINED_SHARE: f32 = 0.1;
/// A line that no test executed can break one only in ways that coverage misses, such as a subprocess.
const UNCOVERED_WEIGHT: f32 = 0.05;
/// Finding a definition's dependents reads the whole file, so it is done for this many edits only.
const MAX_DEFINITIONS: usize = 50;
/// The number of names and changed words that are looked up for each definition.
const MAX_NAMES: usize = 4;
/// The number of lines after a changed one that show which branch a test took.
const NEXT_LINE_COUNT: usize = 3;
/// The number of lines on each side of a changed one that show a test's path through the function.
const CONTEXT_LINE_COUNT: usize = 40;
/// The key of the region of the units that read the file. No block has this index.
const READERS_KEY: (Proximity, usize) = (Proximity::Line, usize::MAX);

/// What `coverage` says about `diff`; `None` if no unit executed or read its file.
pub fn locate_changes(diff: &FileDiff, coverage: &Coverage) -> Option<FileImpact> {
    let file =
        diff.paths().find_map(|path| coverage.get_aligned_file(path, &diff.old.fingerprints));
    let readers = diff.paths().map(|path| coverage.get_reading_units(path)).union();
    if file.is_none() && readers.is_empty() {
        return None;
    }
    let mut impact = file.map_or_default(|file| {
        let impact = EditLocator::new(diff, coverage, &file).locate_edits();
        FileImpact { file, ..impact }
    });
    if !readers.is_empty() {
        let weight = diff.compute_weight().max(1.0);
        impact.add_region(
            READERS_KEY,
            weight,
            diff.edits.iter().flatten().next().map(|_| 0),
            || readers.clone(),
        );
        impact.explained_weight += weight;
        impact.readers = readers;
    }
    Some(impact)
}

struct EditLocator<'a> {
    diff: &'a FileDiff,
    coverage: &'a Coverage,
    file: &'a FileCoverage,
    /// Whether the coverage was measured on the new version, and so includes the added lines.
    is_current: bool,
    /// The version of the file that edits are located in, and its alignment with the coverage.
    code: &'a Code,
    alignment: Alignment,
    block_by_line: Vec<Option<usize>>,
    /// Coverage per test file cannot distinguish importing from testing, but all units import.
    import_block: Option<usize>,
    /// The units of `impact.profiles`.
    executing_units: RoaringBitmap,
    impact: FileImpact,
}

/// `lines`, or if that range is empty, the line on each side of it.
fn get_anchor_lines(lines: &Range<usize>, line_count: usize) -> Range<usize> {
    if lines.is_empty() {
        lines.start.saturating_sub(1)..line_count.min(lines.start + 1)
    } else {
        lines.clone()
    }
}

fn to_uncovered_code(diff: &FileDiff, edit: &Edit) -> UncoveredCode {
    let lines = &diff.new.code.0[get_anchor_lines(&edit.new, diff.new.code.0.len())];
    let lines = lines.first().zip(lines.last()).map(|(first, last)| (first.number, last.number));
    UncoveredCode { path: diff.file.path.clone(), lines }
}

impl<'a> EditLocator<'a> {
    fn new(diff: &'a FileDiff, coverage: &'a Coverage, file: &'a FileCoverage) -> Self {
        let unit_count = file.blocks.iter().map(|block| &block.units).union().len();
        let import_block = file.blocks.iter().position(|block| block.units.len() == unit_count);
        let import_block = import_block.filter(|_| file.at_import.is_empty() && unit_count > 1);
        let mut impact = FileImpact::default();
        for (index, block) in
            file.blocks.iter().enumerate().filter(|(index, _)| Some(*index) != import_block)
        {
            for unit in &block.units {
                impact.profiles.entry(unit).or_default().add_block(index, block);
            }
        }
        impact.max_depth =
            impact.profiles.values().map(ExecutionProfile::compute_depth).fold(0.0, f32::max);
        let is_current = diff.new.fingerprints == file.fingerprints;
        let version = if is_current { &diff.new } else { &diff.old };
        Self {
            diff,
            coverage,
            file,
            is_current,
            code: &version.code,
            alignment: Alignment::new(&version.fingerprints, &file.fingerprints),
            block_by_line: file.index_blocks_by_line(),
            import_block,
            executing_units: impact.profiles.keys().collect(),
            impact,
        }
    }

    fn locate_edits(mut self) -> FileImpact {
        let diff = self.diff;
        match &diff.edits {
            None => self.locate_whole_file(),
            Some(edits) if edits.is_empty() => {
                self.add_file_region(Proximity::File, diff.compute_weight(), None);
                self.impact.explained_weight += diff.compute_weight();
            }
            Some(edits) => {
                edits.iter().enumerate().for_each(|(index, edit)| self.locate_edit(index, edit))
            }
        }
        self.impact
    }

    fn find_block(&self, measured_line: u32) -> Option<usize> {
        self.block_by_line.get(measured_line as usize).copied().flatten()
    }

    /// The number that the line at `line_index` of the code had when it was measured.
    fn map_to_measured(&self, line_index: usize) -> Result<u32, Range<u32>> {
        self.alignment.map_line(self.code.0[line_index].number)
    }

    /// The blocks of the lines at `line_indices`, except the import block.
    fn find_blocks(&self, line_indices: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let blocks = line_indices
            .into_iter()
            .filter_map(|index| self.find_block(self.map_to_measured(index).ok()?));
        Vec::from_iter(
            blocks.filter(|&block| Some(block) != self.import_block).collect::<BTreeSet<_>>(),
        )
    }

    fn collect_units(&self, blocks: &[usize]) -> RoaringBitmap {
        blocks.iter().map(|&block| &self.file.blocks[block].units).union()
    }

    fn add_block(&mut self, block: usize, weight: f32, edit_index: Option<usize>) {
        self.impact.add_region((Proximity::Line, block), weight, edit_index, || {
            self.file.blocks[block].units.clone()
        });
    }

    fn add_file_region(&mut self, proximity: Proximity, weight: f32, edit_index: Option<usize>) {
        self.impact.add_region((proximity, 0), weight, edit_index, || self.executing_units.clone());
    }

    fn add_indirect_region(&mut self, weight: f32, edit_index: Option<usize>) {
        self.add_file_region(Proximity::Module, weight, edit_index);
        let has_units = self.impact.regions.values().any(|region| !region.units.is_empty());
        let unexplained_share = if has_units { INDIRECT_UNEXPLAINED_SHARE } else { 1.0 };
        self.impact.unexplained_weight += weight * unexplained_share;
        self.impact.explained_weight += weight * (1.0 - unexplained_share);
    }

    /// Records the blocks around the line at `line_index`, if it is the first changed line of `block`.
    fn record_context(&mut self, block: usize, line_index: usize) {
        let (key, code) = ((Proximity::Line, block), self.code);
        if !self.impact.regions[&key].function_blocks.is_empty() {
            return;
        }
        let mut bodies = code.iter_scopes(line_index).map(|header| code.find_body(header));
        let function =
            bodies.find(|body| body.len() > 2 * NEXT_LINE_COUNT).unwrap_or(0..code.0.len());
        let find_nearby_blocks = |before, after: usize| {
            let start = function.start.max(line_index.saturating_sub(before));
            self.find_blocks(start..function.end.min(line_index + after + 1))
        };
        let blocks = (
            find_nearby_blocks(0, NEXT_LINE_COUNT),
            find_nearby_blocks(CONTEXT_LINE_COUNT, CONTEXT_LINE_COUNT),
        );
        self.impact
            .regions
            .entry(key)
            .and_modify(|region| (region.next_blocks, region.function_blocks) = blocks);
    }

    /// Adds the units that may depend on the definition at `line_index`.
    fn add_definition(&mut self, edit_index: usize, edit: &Edit, line_index: usize) {
        let (weight, blocks) =
            (edit.compute_weight(), self.find_blocks(self.code.find_dependents(line_index)));
        let units = self.collect_units(&blocks);
        self.impact
            .add_region((Proximity::Dependent, edit_index), weight, Some(edit_index), || units)
            .function_blocks = blocks;
        let names = self
            .code
            .find_defined_names(line_index)
            .into_iter()
            .chain(self.diff.find_changed_words(edit));
        for (name_index, name) in names.take(MAX_NAMES).enumerate() {
            let key = (Proximity::Named, MAX_NAMES * edit_index + name_index);
            self.impact.add_region(key, weight, Some(edit_index), || {
                MentionKind::InTestCode.find_units(self.coverage, name)
                    | MentionKind::InSourceCode.find_units(self.coverage, name)
            });
        }
    }

    /// Any line may have changed.
    fn locate_whole_file(&mut self) {
        let line_count: u64 = self.file.blocks.iter().map(|block| block.lines.len()).sum();
        for (index, block) in self.file.blocks.iter().enumerate() {
            self.add_block(index, block.lines.len() as f32 / line_count as f32, None);
        }
        self.add_indirect_region(1.0, None);
        self.impact.exposures.push(EditExposure { shared_state: 1.0, ..EditExposure::default() });
        if line_count == 0 && self.file.at_import.is_empty() && !self.file.executable.is_empty() {
            self.impact
                .uncovered
                .push(UncoveredCode { path: self.diff.file.path.clone(), lines: None });
        }
    }

    fn locate_edit(&mut self, edit_index: usize, edit: &Edit) {
        let lines = if self.is_current { &edit.new } else { &edit.old };
        let anchors = get_anchor_lines(lines, self.code.0.len());
        let mut exposure = EditExposure::default();
        if anchors.is_empty() {
            self.add_indirect_region(edit.compute_weight(), Some(edit_index));
            exposure.shared_state = edit.compute_weight();
        }
        let (weight, mut uncovered_count) = (edit.compute_weight() / anchors.len() as f32, 0);
        let mut needs_definition = edit_index < MAX_DEFINITIONS;
        let is_declaration = self.diff.changes_only_declarations(edit);
        for line_index in anchors.clone() {
            match self.locate_line(line_index, weight, edit_index) {
                LineExecution::NotMeasured => {
                    self.add_indirect_region(weight, Some(edit_index));
                    exposure.shared_state += weight;
                }
                LineExecution::AtImport => {
                    if std::mem::take(&mut needs_definition) {
                        self.add_definition(edit_index, edit, line_index);
                    }
                    self.add_indirect_region(weight, Some(edit_index));
                    let is_declaration = is_declaration || self.code.0[line_index].is_declaration();
                    *if is_declaration {
                        &mut exposure.declaration
                    } else {
                        &mut exposure.shared_state
                    } += weight;
                }
                LineExecution::InTests => {
                    self.add_file_region(Proximity::File, weight, Some(edit_index));
                    self.impact.explained_weight += weight;
                    let is_cached = self.code.is_cached(line_index);
                    *if is_cached { &mut exposure.shared_state } else { &mut exposure.covered } +=
                        weight;
                }
                LineExecution::Never => {
                    self.add_file_region(Proximity::File, weight, Some(edit_index));
                    self.impact.explained_weight += weight * UNCOVERED_WEIGHT / 2.0;
                    self.impact.unexplained_weight += weight * UNCOVERED_WEIGHT / 2.0;
                    exposure.uncovered += weight;
                    uncovered_count += 1;
                }
            }
        }
        // An insertion is covered if either neighbor is.
        if uncovered_count > 0 && (!lines.is_empty() || uncovered_count == anchors.len()) {
            self.impact.uncovered.push(to_uncovered_code(self.diff, edit));
        }
        let headers: BTreeSet<_> =
            anchors.filter_map(|index| self.code.find_function_header(index)).collect();
        let function_blocks =
            self.find_blocks(headers.into_iter().flat_map(|header| self.code.find_body(header)));
        exposure.function_units = self.collect_units(&function_blocks);
        self.impact.exposures.push(exposure);
    }

    /// Adds `weight` to the blocks that execute the line at `line_index`.
    fn locate_line(&mut self, line_index: usize, weight: f32, edit_index: usize) -> LineExecution {
        if let Err(replacement) = self.map_to_measured(line_index) {
            let nearby_lines = replacement.start.saturating_sub(1)..replacement.end + 1;
            let blocks: Vec<_> = nearby_lines.filter_map(|line| self.find_block(line)).collect();
            for &block in &blocks {
                self.add_block(block, weight / blocks.len() as f32, Some(edit_index));
            }
            return LineExecution::NotMeasured;
        }
        // A line that is not a statement continues the one that it is indented under.
        let statement = (self.code.iter_enclosing(line_index))
            .filter_map(|index| self.map_to_measured(index).ok())
            .find(|&line| self.file.executable.contains(line));
        let block = statement.and_then(|statement| self.find_block(statement));
        if let Some(block) = block {
            self.add_block(block, weight, Some(edit_index));
            self.record_context(block, line_index);
        }
        if line_index > 0 && self.code.0[line_index].starts_with_condition() {
            for previous in
                self.find_blocks([line_index - 1]).into_iter().filter(|&other| Some(other) != block)
            {
                self.add_block(previous, weight, Some(edit_index));
            }
        }
        // A line that is under no statement is a declaration.
        let is_at_import =
            statement.is_none_or(|statement| self.file.at_import.contains(statement));
        match block {
            _ if is_at_import => LineExecution::AtImport,
            Some(_) if block == self.import_block => LineExecution::AtImport,
            Some(_) => LineExecution::InTests,
            None => LineExecution::Never,
        }
    }
}

/// When a changed line is executed, according to the coverage.
enum LineExecution {
    /// The line is newer than the coverage.
    NotMeasured,
    AtImport,
    InTests,
    Never,
}
