//! Sharing coverage and the model.

use std::error::Error;
use std::path::Path;

use tcst_impact::coverage::Coverage;
use tcst_model::Model;
use tcst_platform::files::write_atomically;
use tcst_store::remote::{FileVersion, RemoteError, Session};

use crate::project::{MODEL_FILE, Project};

fn is_coverage_file(file_name: &str) -> bool {
    file_name.starts_with("coverage") && file_name.ends_with(".bin")
}

/// The newest model on the remote.
pub(crate) fn find_shared_model(session: &Session) -> Option<FileVersion> {
    session.list_file_versions().into_iter().rfind(|version| version.file_name == MODEL_FILE)
}

/// Merges the remote's coverage into the store's, and takes its newest model unless the store has
/// one that was trained locally.
pub(crate) fn fetch_files(project: &Project, session: &mut Session) -> Result<(), RemoteError> {
    let mut versions = session.list_file_versions();
    versions
        .retain(|version| version.file_name == MODEL_FILE || is_coverage_file(&version.file_name));
    let newest_model = find_shared_model(session).filter(|_| !session.is_file_modified(MODEL_FILE));
    session.fetch_files(versions, |version, bytes| {
        let path = project.store.directory().join(&version.file_name);
        let result = if is_coverage_file(&version.file_name) {
            merge_coverage(bytes, &path)
        } else if newest_model.as_ref() == Some(version) {
            replace_model(bytes, &path)
        } else {
            Ok(())
        };
        result.map_err(|error| error.to_string())
    })
}

fn merge_coverage(bytes: &[u8], path: &Path) -> Result<(), Box<dyn Error>> {
    Coverage::decode(bytes, Path::new("the coverage file"))?.merge_into_file(path)?;
    Ok(())
}

fn replace_model(bytes: &[u8], path: &Path) -> Result<(), Box<dyn Error>> {
    let download_path = tempfile::NamedTempFile::with_prefix("tcst-model-")?.into_temp_path();
    std::fs::write(&download_path, bytes)?;
    Model::load(&download_path)?;
    Ok(write_atomically(path, bytes)?)
}

/// Uploads the store's coverage and model where they are new and readable.
pub(crate) fn publish_files(project: &Project, session: &mut Session) -> Result<(), RemoteError> {
    let directory = project.store.directory();
    let mut paths = Coverage::list_paths(directory).unwrap_or_default();
    paths.push(directory.join(MODEL_FILE));
    for path in paths {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_readable = || match &*file_name {
            MODEL_FILE => Model::load(&path).is_ok(),
            _ => Coverage::load(&path).is_ok(),
        };
        if session.is_file_unpublished(&file_name) && is_readable() {
            session.publish_file(&file_name)?;
            log::info!("published {file_name}");
        }
    }
    Ok(())
}
