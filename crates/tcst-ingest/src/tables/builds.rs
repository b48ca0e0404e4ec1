//! The builds that the rows of a `builds` table, or of a flat table, describe, and their order.

use foldhash::HashMap;
use tcst_core::{Build, BuildInfo, SuiteKey};

use super::chunk::{Chunk, is_missing_value};
use super::error::{TableError, TableErrorKind};
use crate::origin::BuildOrigin;

/// A build with the columns that the history does not keep.
#[derive(Default)]
pub(super) struct BuildRow {
    pub(super) build: Build,
    seq: Option<f64>,
    pub(super) is_change_known: Option<bool>,
    /// What git knows about its commit, if it was looked up.
    pub(super) origin: Option<BuildOrigin>,
}

#[derive(Default)]
pub(super) struct BuildRows {
    pub(super) rows: Vec<BuildRow>,
    /// The rows of each id. Only a flat table has several: one per suite and variant.
    indices: HashMap<String, Vec<usize>>,
}

/// Calls `visit` with the index and the build of each row of `chunk` that is not blank.
fn for_each_build(
    chunk: &Chunk,
    mut visit: impl FnMut(usize, BuildRow) -> Result<(), TableErrorKind>,
) -> Result<(), TableError> {
    let columns =
        ["build", "commit", "branch", "suite", "variant"].map(|name| chunk.get_strings(name));
    let columns = columns.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut cells: Vec<_> = columns.iter().map(|column| column.iter()).collect();
    let (seqs, times) = (chunk.get_numbers("seq")?, chunk.get_timestamps()?);
    let (partial_flags, known_flags) =
        (chunk.get_booleans("partial")?, chunk.get_booleans("changes_known")?);
    for (row, &seq) in seqs.iter().enumerate() {
        let [id, commit, branch, suite, variant] =
            std::array::from_fn(|index| cells[index].next().flatten());
        let [commit, branch] = [commit, branch]
            .map(|cell| cell.filter(|text| !is_missing_value(text)).map(str::to_owned));
        let [suite, variant] = [suite, variant].map(|cell| cell.map_or_default(str::to_owned));
        let id = match (id, seq) {
            (None, None) => continue,
            (None, Some(_)) => {
                return Err(chunk.create_error(row, TableErrorKind::EmptyCell("build")));
            }
            (Some(id), _) => id.to_owned(),
        };
        let suite_key = SuiteKey { suite, variant };
        let build = Build {
            info: BuildInfo {
                id,
                time: times[row],
                commit,
                branch,
                suite_key,
                content_digest: None,
            },
            is_partial: partial_flags[row].unwrap_or(false),
            ..Build::default()
        };
        visit(row, BuildRow { build, seq, is_change_known: known_flags[row], origin: None })
            .map_err(|cause| chunk.create_error(row, cause))?;
    }
    Ok(())
}

impl BuildRows {
    fn push(&mut self, row: BuildRow) -> usize {
        self.indices.entry(row.build.info.id.clone()).or_default().push(self.rows.len());
        self.rows.push(row);
        self.rows.len() - 1
    }

    /// The indices of the builds with the id `id`.
    pub(super) fn find_indices(&self, id: Option<&str>) -> Result<&[usize], TableErrorKind> {
        let id = id.ok_or(TableErrorKind::EmptyCell("build"))?;
        let indices =
            self.indices.get(id).ok_or_else(|| TableErrorKind::UnknownBuild(id.to_owned()))?;
        Ok(indices)
    }

    /// Adds the rows of a `builds` table.
    pub(super) fn add_builds(&mut self, chunk: &Chunk) -> Result<(), TableError> {
        for_each_build(chunk, |_, row| {
            if self.indices.contains_key(&row.build.info.id) {
                return Err(TableErrorKind::DuplicateBuild(row.build.info.id));
            }
            self.push(row);
            Ok(())
        })
    }

    /// Adds the builds of a flat table's rows, and returns the index of each row's build.
    pub(super) fn add_flat_rows(
        &mut self,
        chunk: &Chunk,
    ) -> Result<Vec<Option<usize>>, TableError> {
        let is_suite_mapped =
            chunk.find_column("suite").is_some_and(|(column, _)| column.is_mapped);
        let mut build_indices = vec![None; chunk.row_numbers.len()];
        for_each_build(chunk, |row_index, row| {
            let info = &row.build.info;
            let indices = self.indices.get(&info.id).map_or(&[][..], Vec::as_slice);
            let get_suite_key = |index: &usize| &self.rows[*index].build.info.suite_key;
            // Test reports call a class a suite, so a flat table's `suite` may mean either.
            if !is_suite_mapped
                && indices
                    .first()
                    .is_some_and(|index| get_suite_key(index).suite != info.suite_key.suite)
            {
                return Err(TableErrorKind::AmbiguousSuite(row.build.info.id));
            }
            let index = match indices.iter().find(|index| *get_suite_key(index) == info.suite_key) {
                Some(&index) => self.rows[index].merge(row).map(|()| index)?,
                None => self.push(row),
            };
            build_indices[row_index] = Some(index);
            Ok(())
        })?;
        Ok(build_indices)
    }

    /// Sorts the builds by the first key that all of them have, and returns that key's name.
    pub(super) fn sort(&mut self) -> Result<&'static str, TableErrorKind> {
        self.indices.clear();
        let count_keys = |get_key: GetKey| self.rows.iter().filter_map(get_key).count();
        let keys = get_sort_keys();
        // A column that only some builds fill is an error, not a reason to use another key.
        let usable = keys.iter().position(|(name, get_key)| match *name {
            "seq" => count_keys(*get_key) > 0,
            _ => count_keys(*get_key) == self.rows.len() || self.rows.len() == 1,
        });
        let index = usable.unwrap_or(1);
        let (name, get_key) = keys[index];
        if let Some(row) = self.rows.iter().find(|row| get_key(row).is_none())
            && self.rows.len() > 1
        {
            return Err(TableErrorKind::UnknownOrder(row.build.info.id.clone()));
        }
        // Equal seqs keep the order of their rows. The other keys break each other's ties.
        let keys = if index == 0 { &keys[..1] } else { &keys[index..] };
        self.rows.sort_by(|left, right| {
            let mut orderings = keys.iter().map(|(_, get_key)| {
                let [left, right] = [left, right].map(|row| get_key(row).unwrap_or_default());
                left.total_cmp(&right)
            });
            orderings.find(|ordering| ordering.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
        });
        Ok(name)
    }

    pub(super) fn has_seq(&self) -> bool {
        self.rows.iter().any(|row| row.seq.is_some())
    }
}

type GetKey = fn(&BuildRow) -> Option<f64>;

fn get_sort_keys() -> [(&'static str, GetKey); 4] {
    [
        ("seq", |row| row.seq),
        ("time", |row| row.build.info.time.map(|time| time as f64)),
        ("build number", |row| {
            let number = row.build.info.id.trim_prefix('#').trim_suffix(".0").parse::<u64>().ok();
            number
                .filter(|_| row.build.info.commit.as_ref() != Some(&row.build.info.id))
                .map(|number| number as f64)
        }),
        ("commit", |row| {
            let origin = row.origin.as_ref().filter(|origin| origin.info.commit.is_some());
            origin.map(|origin| origin.sort_key.0 as f64)
        }),
    ]
}

impl BuildRow {
    /// Adds another row of the same build. Each test may have its own start time.
    fn merge(&mut self, other: Self) -> Result<(), TableErrorKind> {
        fn merge_cell<T: PartialEq>(cell: &mut Option<T>, other: Option<T>) -> bool {
            let is_consistent = cell.is_none() || other.is_none() || *cell == other;
            *cell = cell.take().or(other);
            is_consistent
        }
        let (info, other_info) = (&mut self.build.info, other.build.info);
        info.time = info.time.into_iter().chain(other_info.time).min();
        self.build.is_partial |= other.build.is_partial;
        let checks = [
            ("seq", merge_cell(&mut self.seq, other.seq)),
            ("commit", merge_cell(&mut info.commit, other_info.commit)),
            ("branch", merge_cell(&mut info.branch, other_info.branch)),
            ("changes_known", merge_cell(&mut self.is_change_known, other.is_change_known)),
        ];
        match checks.into_iter().find(|(_, is_consistent)| !is_consistent) {
            Some((name, _)) => {
                Err(TableErrorKind::InconsistentBuild { name, build_id: other_info.id })
            }
            None => Ok(()),
        }
    }
}
