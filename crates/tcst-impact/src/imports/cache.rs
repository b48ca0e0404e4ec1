//! A cache of parsed imports, keyed by the hash of a file's content.

use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use tcst_platform::files::write_cache;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::parse::{Language, ParsedFile};

/// Part of every key and of the checksum. Increment it when the parsers' output changes.
const PARSER_VERSION: u64 = 1;
/// Parsing less than this again is quicker than rewriting the cache.
const MIN_PARSED_BYTES_TO_SAVE: usize = 256 << 10;

type Entries = HashMap<u128, ParsedFile>;

#[derive(Default)]
pub struct ParseCache {
    stored: Entries,
    /// The entries that this run needed. Only these are saved, which bounds the file's size.
    used: Mutex<Entries>,
    parsed_bytes: AtomicUsize,
}

impl ParseCache {
    /// A missing or corrupt file gives an empty cache.
    pub fn load(path: &Path) -> Self {
        let read_entries = || -> Option<Vec<_>> {
            let bytes = fs::read(path).ok()?;
            let (checksum, body) = bytes.split_first_chunk()?;
            (*checksum == compute_checksum(body)).then(|| postcard::from_bytes(body).ok())?
        };
        Self { stored: read_entries().into_iter().flatten().collect(), ..Self::default() }
    }

    pub fn parse_file(&self, language: Language, content: &[u8]) -> ParsedFile {
        let key = xxh3_128_with_seed(content, PARSER_VERSION << 8 | language as u64);
        let parsed = self.stored.get(&key).cloned().unwrap_or_else(|| {
            self.parsed_bytes.fetch_add(content.len(), Ordering::Relaxed);
            language.parse_file(content)
        });
        self.used.lock().expect("no thread panics with the lock").insert(key, parsed.clone());
        parsed
    }

    /// A cache that cannot be written only makes the next run slower, so errors are ignored.
    pub fn save(self, path: &Path) {
        if self.parsed_bytes.into_inner() < MIN_PARSED_BYTES_TO_SAVE {
            return;
        }
        let entries =
            Vec::from_iter(self.used.into_inner().expect("no thread panics with the lock"));
        let body = postcard::to_vec(&entries).expect("writing to a Vec cannot fail");
        let _ = write_cache(path, &[&compute_checksum(&body)[..], &body].concat());
    }
}

fn compute_checksum(body: &[u8]) -> [u8; 8] {
    (xxh3_64(body) ^ PARSER_VERSION).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_file_reuses_saved_results_only_for_equal_content() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("imports.bin");
        let content = format!("import a\n{}", "x = 1\n".repeat(MIN_PARSED_BYTES_TO_SAVE / 6));
        let cache = ParseCache::load(&path);
        let expected = cache.parse_file(Language::Python, content.as_bytes());
        cache.save(&path);

        let cache = ParseCache::load(&path);
        assert_eq!(cache.parse_file(Language::Python, content.as_bytes()), expected);
        assert_eq!(cache.parsed_bytes.load(Ordering::Relaxed), 0);
        let edited = content.replace("import a", "import b");
        assert_eq!(cache.parse_file(Language::Python, edited.as_bytes()).imports[0].module, "b");

        fs::write(&path, "corrupt content").unwrap();
        assert!(ParseCache::load(&path).stored.is_empty());
    }
}
