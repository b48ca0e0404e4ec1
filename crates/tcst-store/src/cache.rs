//! Files that only save time. One that is missing, corrupt or of another layout is rebuilt.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tcst_platform::files::write_cache;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// postcard does not describe its data, so the checksum also covers the version and `layout_hash`.
fn compute_checksum(bytes: &[u8], layout_hash: u64) -> [u8; 8] {
    let seed = xxh3_64(env!("CARGO_PKG_VERSION").as_bytes()) ^ layout_hash;
    xxh3_64_with_seed(bytes, seed).to_le_bytes()
}

/// The value at `path`, if it was saved with the same `layout_hash`.
pub(crate) fn load_value<T: DeserializeOwned>(path: &Path, layout_hash: u64) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (body, checksum) = bytes.split_last_chunk()?;
    (*checksum == compute_checksum(body, layout_hash)).then(|| postcard::from_bytes(body).ok())?
}

/// A failure is not reported: the records are durable, and the next command tries again.
pub(crate) fn save_value(path: &Path, layout_hash: u64, value: &impl Serialize) {
    if let Ok(mut bytes) = postcard::to_vec(value) {
        bytes.extend(compute_checksum(&bytes, layout_hash));
        let _ = write_cache(path, &bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn load_value_rejects_file_of_another_layout() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("value");
        save_value(&path, 1, &(7u8, 8u8));
        assert_eq!(load_value(&path, 1), Some((7u8, 8u8)));
        assert_eq!(load_value::<(u8, u8)>(&path, 2), None);
    }
}
