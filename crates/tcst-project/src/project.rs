//! Where a command runs: the repository, the store, the model file and the CI job.

use std::io;
use std::path::PathBuf;

use tcst_core::{SuiteKey, TestIdBuilder};
use tcst_ingest::ci::CiEnvironment;
use tcst_ingest::git::{GitError, Repo};
use tcst_ingest::manifest::Workspace;
use tcst_store::Store;
use tcst_store::remote::LocationError;

use crate::remote::{Remote, RemoteOverrides};
use crate::settings_file::{SettingsError, SettingsFile};

/// The model's file name in the store's directory.
pub const MODEL_FILE: &str = "model.safetensors";

/// The locations of a project's files.
#[derive(Clone, Debug, Default)]
pub struct ProjectOptions {
    /// The store's directory. The default is `.tcst` at the project's root.
    pub store_directory: Option<PathBuf>,
    /// The model file. The default is `model.safetensors` in the store's directory.
    pub model_path: Option<PathBuf>,
    /// The settings of the remote that override `tcst.toml`.
    pub remote: RemoteOverrides,
}

/// The suite and variant that the user named.
#[derive(Clone, Debug, Default)]
pub struct SuiteFilter {
    /// The value of `--suite`.
    pub suite: Option<String>,
    /// The value of `--variant`.
    pub variant: Option<String>,
}

impl SuiteFilter {
    /// The key with the default suite or variant where none was named.
    pub fn to_suite_key(&self) -> SuiteKey {
        SuiteKey {
            suite: self.suite.clone().unwrap_or_default(),
            variant: self.variant.clone().unwrap_or_default(),
        }
    }

    /// Whether `key` has the suite and variant that were named.
    pub fn matches(&self, key: &SuiteKey) -> bool {
        self.suite.as_ref().is_none_or(|suite| *suite == key.suite)
            && self.variant.as_ref().is_none_or(|variant| *variant == key.variant)
    }
}

/// Why a project could not be opened.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum ProjectError {
    #[error("cannot determine the working directory: {0}")]
    WorkingDirectory(io::Error),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Remote(#[from] LocationError),
}

/// A checkout with its store.
pub struct Project {
    /// The root of the workspace or repository, else the working directory.
    pub root: PathBuf,
    /// The absolute directory in which the command runs.
    pub working_directory: PathBuf,
    /// The git repository that contains the working directory.
    pub repo: Result<Repo, GitError>,
    /// The `repo` workspace that contains the working directory. It defines the root and the change.
    pub workspace: Option<Workspace>,
    /// The nearest `tcst.toml`.
    pub settings_file: SettingsFile,
    /// The history.
    pub store: Store,
    /// Where the history is shared, if anywhere.
    pub remote: Option<Remote>,
    /// The model file, which need not exist.
    pub model_path: PathBuf,
    /// Whether the user named `model_path`. A command that reads the model then requires the file.
    pub is_model_explicit: bool,
    /// The CI system's variables.
    pub ci: CiEnvironment,
}

impl Project {
    /// The project that contains the process's working directory. Creates no file.
    pub fn open(options: &ProjectOptions) -> Result<Self, ProjectError> {
        let working_directory = std::env::current_dir().map_err(ProjectError::WorkingDirectory)?;
        let repo = Repo::discover(&working_directory);
        let workspace = Workspace::discover(&working_directory);
        let root = workspace
            .as_ref()
            .map(|workspace| workspace.root.clone())
            .or(repo.as_ref().ok().and_then(Repo::root))
            .unwrap_or_else(|| working_directory.clone());
        let settings_file = SettingsFile::find(&working_directory, &root)?;
        let store_directory = options.store_directory.clone().unwrap_or_else(|| root.join(".tcst"));
        let model_path =
            options.model_path.clone().unwrap_or_else(|| store_directory.join(MODEL_FILE));
        let ci = CiEnvironment::from_env();
        let remote = Remote::resolve(&options.remote, &settings_file, &working_directory, &ci)?;
        Ok(Self {
            root,
            working_directory,
            repo,
            workspace,
            settings_file,
            store: Store::new(store_directory),
            model_path,
            is_model_explicit: options.model_path.is_some(),
            remote,
            ci,
        })
    }

    /// A builder of test ids that are independent of the checkout's location.
    pub fn create_id_builder(&self) -> TestIdBuilder {
        TestIdBuilder::new(&self.root)
    }
}
