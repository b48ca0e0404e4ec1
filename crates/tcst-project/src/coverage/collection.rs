//! Combines coverage reports into one measurement, with the repository's paths.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tcst_core::text::read_text;
use tcst_core::{CaseName, TestIdBuilder};
use tcst_impact::coverage::formats::{
    CoverageReport, CoverageReportError, HitContext, parse_report,
};
use tcst_impact::coverage::{Coverage, CoverageBuilder, PathResolver, UnresolvedPath};
use tcst_impact::imports::parse_go_module_path;
use tcst_ingest::git::{GitError, Oid};

use super::files::{REPORT_EXTENSIONS, derive_unit_name, find_report_files, list_relative_paths};
use crate::impact::get_working_directory;
use crate::project::Project;
use crate::text::{format_count, format_list};

/// Why coverage could not be collected.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum CollectionError {
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("cannot read {}: {cause}", path.display())]
    Report { path: PathBuf, cause: CoverageReportError },
    #[error("{} contains no file with the extension .{}", .0.display(), REPORT_EXTENSIONS.join(", ."))]
    NoReports(PathBuf),
    #[error("no coverage was stored: {}", causes.join("; "))]
    NoCoverage { causes: Vec<String> },
}

/// One measurement, while its reports are being added.
pub struct CoverageCollection<'a> {
    project: &'a Project,
    id_builder: TestIdBuilder,
    resolver: PathResolver,
    builder: CoverageBuilder,
    unresolved_paths: BTreeSet<UnresolvedPath>,
    skipped_reports: Vec<CollectionError>,
}

/// The tracked files and the new ones; outside git, all files.
fn list_project_files(project: &Project) -> Result<Vec<String>, GitError> {
    let Ok(repo) = &project.repo else { return Ok(list_relative_paths(&project.root)) };
    let mut paths = repo.list_tracked_files()?;
    let uncommitted = repo.get_changed_files(repo.resolve_commit("HEAD").ok(), None)?;
    paths.extend(uncommitted.files().iter().map(|file| file.path.clone()));
    Ok(paths)
}

fn create_path_resolver(project: &Project) -> Result<PathResolver, GitError> {
    let paths = list_project_files(project)?;
    let read_go_module = |path: &String| {
        let directory = path.strip_suffix("go.mod")?.to_owned();
        let manifest = fs::read_to_string(project.root.join(path)).ok()?;
        Some((parse_go_module_path(&manifest)?.to_owned(), directory))
    };
    let go_modules: BTreeSet<_> = paths.iter().filter_map(read_go_module).collect();
    let mut resolver = PathResolver::new(paths);
    for root in [project.root.clone()].into_iter().chain(project.root.canonicalize()) {
        resolver.add_prefix(&root.to_string_lossy(), "");
    }
    go_modules
        .iter()
        .rev()
        .for_each(|(module_path, directory)| resolver.add_prefix(module_path, directory));
    resolver.add_prefix("", &get_working_directory(project));
    resolver.add_prefix("", "");
    Ok(resolver)
}

impl<'a> CoverageCollection<'a> {
    /// An empty measurement of `project`.
    pub fn new(project: &'a Project) -> Result<Self, CollectionError> {
        Ok(Self {
            project,
            id_builder: project.create_id_builder(),
            resolver: create_path_resolver(project)?,
            builder: CoverageBuilder::default(),
            unresolved_paths: BTreeSet::new(),
            skipped_reports: Vec::new(),
        })
    }

    /// Adds a `report` that names tests by their ids. Hits that name no test belong to `default_unit`.
    pub fn add_report(&mut self, mut report: CoverageReport, default_unit: &str) {
        self.unresolved_paths.extend(self.resolver.resolve_paths(&mut report));
        self.builder.add_report(default_unit, report);
    }

    /// The same for the report file at `path`, which names tests as their runner does.
    pub fn add_report_file(
        &mut self,
        path: &Path,
        default_unit: &str,
    ) -> Result<(), CollectionError> {
        let text = File::open(path)
            .and_then(read_text)
            .map_err(|cause| CollectionError::Io { path: path.into(), cause })?;
        let mut report = parse_report(&text)
            .map_err(|cause| CollectionError::Report { path: path.into(), cause })?;
        for hits in &mut report.hits {
            if let HitContext::Test(name) = &mut hits.context {
                *name = self.id_builder.build_id(CaseName { name, ..CaseName::default() });
            }
        }
        self.add_report(report, default_unit);
        Ok(())
    }

    /// Adds the report at `source`, or the reports in that directory, each named after its unit. A
    /// report that cannot be read is skipped, and [`Self::finish`] names it.
    pub fn add_reports_from(&mut self, source: &Path) {
        let reports: Vec<_> = find_report_files(source).collect();
        if reports.is_empty() {
            self.skipped_reports.push(CollectionError::NoReports(source.into()));
        }
        for report in reports {
            let result = match report {
                Ok(path) => self.add_report_file(&path, &derive_unit_name(&path, source)),
                Err(error) => {
                    Err(CollectionError::Io { path: source.into(), cause: io::Error::other(error) })
                }
            };
            self.skipped_reports.extend(result.err());
        }
    }

    /// Whether [`Self::add_reports_from`] skipped a report.
    pub fn has_skipped_reports(&self) -> bool {
        !self.skipped_reports.is_empty()
    }

    /// The coverage of the files as they are on disk, or as they were at `measured_commit`.
    pub fn finish(mut self, measured_commit: Option<Oid>) -> Result<Coverage, CollectionError> {
        let (root, repo) = (&self.project.root, self.project.repo.as_ref().ok());
        let commit = measured_commit.or_else(|| repo?.resolve_commit("HEAD").ok());
        let commit_files = repo
            .zip(measured_commit)
            .map(|(repo, commit)| repo.get_commit_files(commit))
            .transpose()?;
        let read_file = |path: &str| match &commit_files {
            Some(files) => files.read_file(path).ok(),
            None => fs::read(root.join(path)).ok(),
        };
        let builder = std::mem::take(&mut self.builder);
        let (mut coverage, mismatched_paths) =
            builder.finish(commit.map(|commit| commit.to_string()), read_file);
        let mut causes = self.describe_omissions(&mismatched_paths);
        if coverage.units.iter().all(|unit| unit.line_count == 0) {
            causes
                .extend(causes.is_empty().then(|| "no test executed a line of the project".into()));
            return Err(CollectionError::NoCoverage { causes });
        }
        causes.iter().for_each(|cause| log::warn!("{cause}"));
        tcst_impact::index_mentions(&mut coverage, read_file);
        Ok(coverage)
    }

    fn describe_omissions(&self, mismatched_paths: &[String]) -> Vec<String> {
        let mut messages = Vec::new();
        if self.has_skipped_reports() {
            let reports = format_count(self.skipped_reports.len(), "report");
            messages.push(format!("skipped {reports}: {}", format_list(&self.skipped_reports)));
        }
        if !self.unresolved_paths.is_empty() {
            messages.push(format!(
                "{} in the reports cannot be matched to a file of {}: {}",
                format_count(self.unresolved_paths.len(), "path"),
                self.project.root.display(),
                format_list(&self.unresolved_paths)
            ));
        }
        if !mismatched_paths.is_empty() {
            messages.push(format!(
                "the reports are of another version of {}, which lacks some of their lines; name the commit that they measured with --commit",
                format_list(mismatched_paths)
            ));
        }
        messages
    }
}
