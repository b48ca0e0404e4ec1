//! The thesis's scheme: builds are exploded into (id, file, test) rows of label numbers, the generator
//! outputs those as three real numbers, and generated rows with the same id form a build.

use std::collections::BTreeMap;

use burn::tensor::Tensor;
use rand::seq::IndexedRandom;
use tcst_core::dataset::BitRow;
use tcst_model::network::to_values;

use super::wgan::{GanRng, Generator, TrainingTable, to_sorted_set};

const COLUMN_COUNT: usize = 3;
/// An epoch is subsampled to about this many rows, since exploding multiplies them.
const MAX_ROWS: usize = 12_800;

pub(super) struct ExplodedTable<'a> {
    builds: &'a [&'a BitRow],
    /// A build's index, repeated for each of its sampled rows.
    build_indices: Vec<u32>,
    /// The label encoders: each column's distinct values, sorted.
    labels: [Vec<u32>; COLUMN_COUNT],
}

impl<'a> ExplodedTable<'a> {
    pub(super) fn new(builds: &'a [&'a BitRow]) -> Self {
        let count_rows = |build: &&BitRow| build.files.len() * build.failed.len();
        let stride = builds.iter().map(count_rows).sum::<usize>().div_ceil(MAX_ROWS);
        let repeat_index = |(index, build)| vec![index; count_rows(build).div_ceil(stride)];
        Self {
            builds,
            build_indices: (0..).zip(builds).flat_map(repeat_index).collect(),
            labels: [
                (0..builds.len() as u32).collect(),
                to_sorted_set(builds.iter().flat_map(|build| build.files.iter().copied())),
                to_sorted_set(builds.iter().flat_map(|build| build.failed.iter().copied())),
            ],
        }
    }

    fn decode_row(&self, row: &[f32; COLUMN_COUNT]) -> [u32; COLUMN_COUNT] {
        std::array::from_fn(|column| {
            let labels = &self.labels[column];
            labels[((row[column] * labels.len() as f32) as usize).min(labels.len() - 1)]
        })
    }
}

impl TrainingTable for ExplodedTable<'_> {
    fn row_count(&self) -> usize {
        self.build_indices.len()
    }

    fn condition_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        COLUMN_COUNT
    }

    fn sample_row(&self, rng: &mut GanRng, values: &mut Vec<f32>) {
        let mut choose = |values: &[u32]| *values.choose(rng).expect("no column is empty");
        let index = choose(&self.build_indices);
        let build = self.builds[index as usize];
        let row = [index, choose(&build.files), choose(&build.failed)];
        values.extend(row.into_iter().zip(&self.labels).map(|(value, labels)| {
            (labels.partition_point(|label| *label < value) as f32 + 0.5) / labels.len() as f32
        }));
    }

    fn activate_output(&self, output: Tensor<2>, _: &mut GanRng) -> Tensor<2> {
        output
    }

    fn generate_builds(
        &self,
        generator: &Generator,
        count: usize,
        rng: &mut GanRng,
    ) -> Vec<BitRow> {
        let mut builds = Vec::new();
        // One generated table has at most as many ids as the real one, so more builds take more tables.
        while builds.len() < count {
            let mut pairs_by_id = BTreeMap::<_, Vec<_>>::new();
            for row in to_values(generator.forward(None, self.row_count(), rng)).as_chunks().0 {
                let [id, file, test] = self.decode_row(row);
                pairs_by_id.entry(id).or_default().push((file, test));
            }
            builds.extend(pairs_by_id.into_values().map(|pairs| BitRow {
                files: to_sorted_set(pairs.iter().map(|&(file, _)| file)),
                failed: to_sorted_set(pairs.iter().map(|&(_, test)| test)),
            }));
        }
        builds.truncate(count);
        builds
    }
}
