//! Atomic file replacement.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// The prefix of temporary files, so that readers of a directory can ignore them.
pub const TEMPORARY_PREFIX: &str = ".tmp";

/// Replaces `path` with `bytes` atomically, and returns once they are on disk.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = write_temporary_sibling(path, bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    if cfg!(unix) {
        File::open(get_parent_directory(path))?.sync_all()?;
    }
    Ok(())
}

/// Writes a file that the user named: atomically, unless `path` is a device, pipe or symbolic link
/// such as `/dev/stdout`, which a rename would replace.
pub fn write_output(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if !metadata.is_file() => fs::write(path, bytes),
        _ => write_atomically(path, bytes),
    }
}

/// As [`write_atomically`], without `fsync`: for files that can be rebuilt.
pub fn write_cache(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_temporary_sibling(path, bytes)?.persist(path)?;
    Ok(())
}

fn get_parent_directory(path: &Path) -> &Path {
    path.parent().filter(|directory| !directory.is_empty()).unwrap_or(Path::new("."))
}

fn write_temporary_sibling(path: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let directory = get_parent_directory(path);
    fs::create_dir_all(directory)?;
    // `create_new` gives the default permissions; tempfile's own would exclude other users.
    let mut file = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .make_in(directory, |path| File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file)
}
