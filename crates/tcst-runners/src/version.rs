//! Refusing runners that are too old.

use crate::error::RunnerError;

/// The leading numbers of a version such as `9.2.0rc1`.
fn parse_version(version: &str) -> Vec<u32> {
    version
        .split(|character: char| !character.is_ascii_digit())
        .map_while(|n| n.parse().ok())
        .collect()
}

/// Fails if `version` of `runner` is before `min_version`. A version without a number passes.
pub fn ensure_min_version(
    runner: &'static str,
    version: &str,
    min_version: &'static str,
) -> Result<(), RunnerError> {
    let numbers = parse_version(version);
    if numbers.is_empty() || numbers >= parse_version(min_version) {
        return Ok(());
    }
    Err(RunnerError::TooOld { runner, version: version.to_owned(), min_version })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ensure_min_version_compares_numbers_and_names_the_runner() {
        for version in ["7.0.0", "10.1.0rc1", "devel"] {
            assert!(ensure_min_version("pytest", version, "7.0").is_ok(), "{version}");
        }
        let error = ensure_min_version("pytest", "6.12.5", "7.0").unwrap_err();
        assert_eq!(error.to_string(), "pytest 6.12.5 is too old: tcst needs pytest 7.0 or later");
    }
}
