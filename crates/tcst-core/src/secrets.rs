//! Keeping the values of secret variables out of stored text.

use std::borrow::Cow;

/// A variable is secret if one of the `_`-separated words of its name ends with one of these.
const SECRET_WORDS: [&str; 10] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASS",
    "KEY",
    "CREDENTIAL",
    "CREDENTIALS",
    "AUTH",
    "DSN",
];
/// A shorter value occurs in test names by chance.
const MIN_SECRET_LENGTH: usize = 6;
/// So does a lowercase word shorter than this, such as a test database's `password`.
const MIN_WORD_LENGTH: usize = 12;

/// Secret values, longest first, each with its placeholder `${NAME}`.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Vec<(String, String)>);

fn is_secret(name: &str, value: &str) -> bool {
    let is_secret_word = |word: &str| SECRET_WORDS.iter().any(|secret| word.ends_with(secret));
    let user_info =
        value.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
    let has_url_password = user_info.is_some_and(|(user_info, _)| user_info.contains(':'));
    let is_word = value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    (name.to_ascii_uppercase().split('_').any(is_secret_word) || has_url_password)
        && value.len() >= if is_word { MIN_WORD_LENGTH } else { MIN_SECRET_LENGTH }
}

impl Secrets {
    /// The secrets among `variables`, which are names and values.
    pub fn from_variables(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let secrets = variables.into_iter().filter(|(name, value)| is_secret(name, value.trim()));
        let mut secrets: Vec<_> = secrets
            .map(|(name, value)| (value.trim().to_owned(), format!("${{{name}}}")))
            .collect();
        secrets.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(a.cmp(b)));
        Self(secrets)
    }

    /// The secrets of this process's environment.
    pub fn from_environment() -> Self {
        let to_text = |text: std::ffi::OsString| text.into_string().ok();
        Self::from_variables(
            std::env::vars_os().filter_map(|(name, value)| to_text(name).zip(to_text(value))),
        )
    }

    /// `text` with a placeholder for each secret value.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0
            .iter()
            .fold(text.into(), |text, (value, placeholder)| replace_all(text, value, placeholder))
    }

    /// The inverse of [`Self::mask`], for text that a runner has to recognize.
    pub fn unmask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0
            .iter()
            .fold(text.into(), |text, (value, placeholder)| replace_all(text, placeholder, value))
    }
}

fn replace_all<'a>(text: Cow<'a, str>, pattern: &str, replacement: &str) -> Cow<'a, str> {
    if text.contains(pattern) { text.replace(pattern, replacement).into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mask_replaces_secret_values_but_not_common_words() {
        let variables = [
            ("API_TOKEN", "t0k3n-abc"),
            ("DATABASE_URL", "postgres://app:s3cret@db/app"),
            ("POSTGRES_PASSWORD", "password"),
            ("HOME", "/home/ci-1"),
        ];
        let secrets =
            Secrets::from_variables(variables.map(|(name, value)| (name.into(), value.into())));
        let id = "test_password[t0k3n-abc-postgres://app:s3cret@db/app-/home/ci-1]";
        assert_eq!(secrets.mask(id), "test_password[${API_TOKEN}-${DATABASE_URL}-/home/ci-1]");
        assert_eq!(secrets.unmask(&secrets.mask(id)), id);
    }
}
