//! From the files of an archive to a history.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tcst_core::{Build, History, TestIdBuilder, TestIdInterner};

use super::error::ArchiveError;
use super::group::BuildGroup;
use super::infer::infer_builds;
use super::layout::Layout;
use super::name::is_full_hash;
use super::order::{ArchivedBuild, BuildOrder, sort_builds};
use super::scan::scan_archive;
use crate::commits::{CommitSource, UnknownChange};
use crate::report::{
    Report, ReportError, ReportErrorKind, ReportFile, TestedRevision, merge_attempts, merge_reports,
};
use crate::time::find_timestamp_in_path;

/// How to read an archive.
pub struct ArchiveOptions<'a> {
    /// The layout. Without one it is inferred.
    pub layout: Option<&'a Layout>,
    /// The order. Without one it is inferred.
    pub order: Option<BuildOrder>,
    /// Where to look up commits.
    pub commits: CommitSource<'a>,
    /// Builds the test ids.
    pub id_builder: &'a TestIdBuilder,
    /// Called with the number of files that have been read, and their total.
    pub on_progress: &'a dyn Fn(usize, usize),
}

/// The builds of an archive, and how they were found.
#[derive(Default)]
pub struct Archive {
    /// The builds, oldest first.
    pub history: History,
    /// The layout that was given or inferred.
    pub layout: String,
    /// The order that was given or inferred, unless there is no report.
    pub order: Option<BuildOrder>,
    /// The number of reports in each format.
    pub report_counts: BTreeMap<&'static str, usize>,
    /// The number of XML and JSON files that are not test reports.
    pub foreign_file_count: usize,
    /// The reports that belong to no build, such as those that the layout does not match.
    pub unmatched_paths: Vec<PathBuf>,
    /// The builds in which several reports have the same tests, whose results were merged.
    pub merged_paths: Vec<String>,
    /// The builds whose position in the history is not determined.
    pub unordered_ids: Vec<String>,
    /// The builds whose commit was not found.
    pub unknown_changes: Vec<UnknownChange>,
    /// The reports that could not be read. Their builds are partial.
    pub errors: Vec<ReportError>,
}

/// Reads `sources`, which are directories, containers or reports, as one archive.
pub fn read_archive(
    sources: &[PathBuf],
    options: &ArchiveOptions,
) -> Result<Archive, ArchiveError> {
    let mut archive = Archive::default();
    let test_ids = &mut archive.history.test_ids;
    let scanned = scan_archive(sources, options.id_builder, test_ids, options.on_progress)?;
    archive.foreign_file_count = scanned.foreign_file_count;
    let to_error =
        |path: &PathBuf| ReportError { path: path.clone(), cause: ReportErrorKind::NoReports };
    archive.errors.extend(scanned.empty_sources.iter().map(to_error));
    if scanned.files.is_empty() {
        return Ok(archive);
    }
    let names = scanned.files.iter().flat_map(|file| file.get_stems());
    let gerrit_repository = options.commits.open_gerrit_repository(names);
    let commits = gerrit_repository.as_ref().map_or(options.commits, CommitSource::Mirrors);
    let groups = match options.layout {
        Some(layout) => {
            archive.layout = layout.to_string();
            layout.group_reports(&scanned)?
        }
        None => {
            let inference = infer_builds(&scanned, commits)?;
            (archive.layout, archive.merged_paths) = (inference.layout, inference.merged_paths);
            inference.groups
        }
    };
    let mut files: Vec<_> = scanned.files.into_iter().map(|file| Some(file.file)).collect();
    let mut builds: Vec<_> = (groups.into_iter())
        .filter_map(|group| archive.assemble_build(group, &mut files, commits))
        .collect();
    for file in files.into_iter().flatten() {
        match file.report {
            Ok(report) if report.results.is_empty() => {}
            Ok(_) => archive.unmatched_paths.push(file.path),
            Err(cause) => archive.errors.push(ReportError { path: file.path, cause }),
        }
    }
    archive.add_origins(&mut builds, commits)?;
    let (order, unordered_ids) = sort_builds(&mut builds, options.order)?;
    (archive.order, archive.unordered_ids) = (Some(order), unordered_ids);
    archive.history.builds = builds.into_iter().map(|archived| archived.build).collect();
    Ok(archive)
}

impl Archive {
    /// Takes the reports of `group` out of `files` and merges them. Returns `None` without results.
    fn assemble_build(
        &mut self,
        group: BuildGroup,
        files: &mut [Option<ReportFile>],
        commits: CommitSource,
    ) -> Option<ArchivedBuild> {
        let error_count = self.errors.len();
        let mut attempts = BTreeMap::<u64, Vec<Report>>::new();
        for (attempt, index) in group.files {
            let ReportFile { path, report } = files[index].take().expect("a file is in one group");
            match report {
                Ok(report) => {
                    if !report.is_build_metadata {
                        *self.report_counts.entry(report.format_name).or_default() += 1;
                    }
                    attempts.entry(attempt).or_default().push(report);
                }
                Err(cause) => self.errors.push(ReportError { path, cause }),
            }
        }
        let report = merge_build_attempts(attempts.into_values(), &self.history.test_ids)?;
        let mut info = group.info;
        let revision = info.commit.clone();
        if let Some(tested) = select_revision(&report.revisions, commits) {
            info.commit.get_or_insert_with(|| tested.commit.clone());
            info.branch = info.branch.or(tested.branch.clone());
        }
        info.time = info.time.or(report.time).or_else(|| find_timestamp_in_path(&group.path));
        let is_partial = report.is_interrupted || self.errors.len() > error_count;
        let build = Build { info, is_partial, change: None, results: report.results };
        Some(ArchivedBuild { build, revision, commit_time: None, commit_position: (0, 0) })
    }

    /// Completes each build that names a commit with what git knows about it.
    fn add_origins(
        &mut self,
        builds: &mut [ArchivedBuild],
        commits: CommitSource,
    ) -> Result<(), ArchiveError> {
        let revisions = builds.iter().filter_map(|archived| archived.build.info.commit.as_deref());
        let origins = commits.find_origins(revisions)?;
        for archived in builds {
            let info = &mut archived.build.info;
            let Some(revision) = info.commit.take() else { continue };
            let origin = origins[&revision].clone();
            (archived.commit_time, archived.commit_position) = (origin.info.time, origin.sort_key);
            info.commit = origin.info.commit.or(is_full_hash(&revision).then_some(revision));
            info.branch = info.branch.take().or(origin.info.branch);
            info.time = info.time.or(origin.info.time);
            match origin.change {
                Ok(change) => archived.build.change = Some(change),
                Err(reason) => {
                    self.unknown_changes.push(UnknownChange { build_id: info.id.clone(), reason });
                }
            }
        }
        Ok(())
    }
}

/// One report for a build, given the reports of each attempt at it. Returns `None` without results.
fn merge_build_attempts(
    attempts: impl Iterator<Item = Vec<Report>>,
    test_ids: &TestIdInterner,
) -> Option<Report> {
    let mut attempts: Vec<_> = attempts.map(|reports| merge_reports(reports, test_ids)).collect();
    let results =
        merge_attempts(attempts.iter_mut().map(|report| std::mem::take(&mut report.results)));
    let is_interrupted = attempts.iter().all(|report| report.is_interrupted);
    let first_attempt = attempts.into_iter().next().filter(|_| !results.is_empty())?;
    Some(Report { results, is_interrupted, ..first_attempt })
}

/// A Jenkins build also names the commits of its shared libraries, which the repository lacks.
fn select_revision<'a>(
    revisions: &'a [TestedRevision],
    commits: CommitSource,
) -> Option<&'a TestedRevision> {
    match revisions {
        [only] => Some(only),
        _ => revisions.iter().find(|revision| commits.has_revision(&revision.commit)),
    }
}
