//! The second stage's inputs beyond the history: the coverage, its weights, and the diff's text.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rayon::prelude::*;
use tcst_core::text::read_text;
use tcst_core::{ChangedFile, RankedTest, SuiteKey, TestIdInterner, normalize_path};
use tcst_impact::coverage::{Coverage, CoverageFileError};
use tcst_impact::{
    ChangeRisk, Checkout, FileDiff, ImpactAnalysis, ImpactInputs, StageWeights, estimate_risk,
};
use tcst_ingest::git::Repo;
use xxhash_rust::xxh3::xxh3_64;

use crate::changes::Revision;
use crate::project::Project;

/// A file of this name in the store replaces the shipped weights.
pub const WEIGHTS_FILE: &str = "second-stage.json";
/// A larger file is generated or data, and counts as changed throughout.
const MAX_FILE_BYTES: usize = 1 << 20;
/// So do the files of a change after this much text has been read.
const MAX_TOTAL_BYTES: usize = 16 << 20;

/// What the second stage needs to analyze a change.
pub struct ImpactContext {
    /// The suite's coverage, if it was collected.
    pub coverage: Option<Coverage>,
    /// The second stage's weights.
    pub weights: StageWeights,
    root: PathBuf,
    working_directory: String,
    import_cache_path: Option<PathBuf>,
}

/// The working directory, relative to the project's root.
pub fn get_working_directory(project: &Project) -> String {
    let to_relative = || {
        let directory = project.working_directory.canonicalize().ok()?;
        let root = project.root.canonicalize().ok()?;
        Some(normalize_path(&directory.strip_prefix(root).ok()?.to_string_lossy()))
    };
    to_relative().unwrap_or_default()
}

/// The import cache is in the user's cache directory, because a prediction must not write to the store.
fn get_import_cache_path(project: &Project, suite_key: &SuiteKey) -> Option<PathBuf> {
    let configured =
        ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let directory = configured
        .chain(env::home_dir().map(|home| home.join(".cache")))
        .find(|path| path.is_absolute())?;
    let key = format!("{}\0{}", project.root.canonicalize().ok()?.display(), suite_key.suite);
    Some(directory.join(format!("tcst/imports-{:016x}.bin", xxh3_64(key.as_bytes()))))
}

fn read_weights(path: &Path) -> io::Result<StageWeights> {
    Ok(StageWeights::from_json(&read_text(fs::File::open(path)?)?)?)
}

impl ImpactContext {
    /// An unusable file is added to `load_errors`. Only coverage in a newer format is an error.
    pub fn load(
        project: &Project,
        suite_key: &SuiteKey,
        load_errors: &mut Vec<String>,
    ) -> Result<Self, CoverageFileError> {
        let directory = project.store.directory();
        let coverage = match Coverage::load(&Coverage::get_path(directory, suite_key)) {
            Err(error @ CoverageFileError::NewerFormat { .. }) => return Err(error),
            loaded => {
                loaded.map_err(|error| load_errors.push(error.to_string())).unwrap_or_default()
            }
        };
        let path = directory.join(WEIGHTS_FILE);
        let weights = path.exists().then(|| read_weights(&path)).transpose();
        let weights = weights
            .map_err(|error| {
                load_errors.push(format!("{} cannot be used: {error}", path.display()))
            })
            .unwrap_or_default();
        let weights = weights.unwrap_or_else(StageWeights::load_shipped);
        Ok(Self { coverage, weights, ..Self::without_stored_files(project, suite_key) })
    }

    /// No coverage, and the shipped weights.
    pub(crate) fn without_stored_files(project: &Project, suite_key: &SuiteKey) -> Self {
        Self {
            coverage: None,
            weights: StageWeights::load_shipped(),
            root: project.root.clone(),
            working_directory: get_working_directory(project),
            import_cache_path: get_import_cache_path(project, suite_key),
        }
    }

    /// The files of the change, with their edits if git computed it.
    pub fn read_diffs(&self, revision: &Revision) -> Vec<FileDiff> {
        let Ok(change) = &revision.change else { return Vec::new() };
        let repo = revision.base.as_ref().and_then(|_| Repo::discover(&self.root).ok());
        let base = revision.base.as_ref().and_then(|base| base.commit);
        // The checked-out commit is read from the disk, which has the uncommitted edits.
        let head = repo.as_ref().and_then(|repo| {
            let head = repo.resolve_commit(revision.commit.as_ref()?).ok();
            head.filter(|&head| repo.resolve_commit("HEAD").ok() != Some(head))
        });
        let [base, head] = [base, head].map(|commit| repo.as_ref()?.get_commit_files(commit?).ok());
        let mut bytes_read = 0;
        let mut read_versions = |file: &ChangedFile| {
            if repo.is_none() || bytes_read >= MAX_TOTAL_BYTES {
                return None;
            }
            let new = match &head {
                Some(head) => head.read_file(&file.path).ok()?,
                None => {
                    let path = self.root.join(&file.path);
                    let metadata = path.metadata().ok()?;
                    (metadata.is_file() && metadata.len() <= MAX_FILE_BYTES as u64)
                        .then(|| fs::read(path).ok())??
                }
            };
            let old_path = file.old_path.as_ref().unwrap_or(&file.path);
            let old =
                base.as_ref().and_then(|base| base.read_file(old_path).ok()).unwrap_or_default();
            bytes_read += old.len() + new.len();
            let is_text = |bytes: &[u8]| bytes.len() <= MAX_FILE_BYTES && !bytes.contains(&0);
            let decode = |bytes| String::from_utf8_lossy(bytes).into_owned();
            (is_text(&old) && is_text(&new)).then(|| (decode(&old), decode(&new)))
        };
        let versions: Vec<_> =
            change.files().iter().map(|file| (file, read_versions(file))).collect();
        let compute_diff = |(file, texts): &(&ChangedFile, Option<(String, String)>)| {
            FileDiff::new(file, texts.as_ref().map(|(old, new)| (&**old, &**new)))
        };
        versions.par_iter().map(compute_diff).collect()
    }

    /// The location of the source files.
    pub fn get_checkout(&self) -> Checkout<'_> {
        Checkout {
            root: &self.root,
            working_directory: &self.working_directory,
            cache_path: self.import_cache_path.as_deref(),
        }
    }

    /// The impact of `revision` on the tests of the ranker's `order`.
    pub fn analyze_change(
        &self,
        test_ids: &TestIdInterner,
        revision: &Revision,
        order: &[RankedTest],
    ) -> ImpactAnalysis {
        let (diffs, coverage) = (self.read_diffs(revision), self.coverage.as_ref());
        let checkout = Some(self.get_checkout());
        ImpactAnalysis::new(ImpactInputs { test_ids, diffs, coverage, checkout }, order)
    }

    /// The probability that each test of `analysis` is the one that detects a fault in its change.
    pub fn estimate_risk(&self, analysis: &ImpactAnalysis) -> ChangeRisk {
        estimate_risk(analysis, self.coverage.as_ref(), &self.weights, &self.root)
    }
}
