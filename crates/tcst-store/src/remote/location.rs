//! Parsing the `remote` setting, and keeping its credentials out of messages.

use std::fmt;
use std::path::{Path, PathBuf};

use object_store::ObjectStoreScheme;
use percent_encoding::percent_decode_str;
use url::Url;

/// A `remote` setting that names no supported kind of remote.
#[derive(Debug, thiserror::Error)]
#[error(
    "the remote `{0}` is not valid; use `git`, `git+URL`, an s3://, gs:// or az:// URL, a directory, or `none`"
)]
pub struct LocationError(String);

#[derive(Clone)]
pub(crate) struct BucketLocation {
    /// Without credentials.
    pub(crate) url: Url,
    /// An S3 access key id and its secret.
    pub(crate) access_key: Option<(String, String)>,
    /// An Azure shared access signature.
    pub(crate) query: Option<String>,
}

#[derive(Clone)]
pub(crate) enum LocationKind {
    /// The repository at the URL, or else `origin`.
    Git(Option<String>),
    Bucket(BucketLocation),
    Directory(PathBuf),
}

/// Where a history is shared. `Display` and `Debug` omit credentials.
#[derive(Clone)]
pub struct RemoteLocation {
    pub(crate) kind: LocationKind,
    text: String,
}

impl RemoteLocation {
    /// Parses `text`, resolving a relative path against `base_directory`. An empty string and
    /// `none` mean no remote.
    pub fn parse(text: &str, base_directory: &Path) -> Result<Option<Self>, LocationError> {
        let text = text.trim();
        let is_scp_url = text.split_once(':').is_some_and(|(host, _)| host.contains('@'));
        let kind = match text {
            "" | "none" => return Ok(None),
            "git" => Some(LocationKind::Git(None)),
            _ if let Some(url) = text.strip_prefix("git+") => {
                Some(LocationKind::Git(Some(url.to_owned())))
            }
            _ if text.starts_with("file://") => Url::parse(text)
                .ok()
                .and_then(|url| url.to_file_path().ok())
                .map(LocationKind::Directory),
            _ if text.contains("://") => parse_bucket(text).map(LocationKind::Bucket),
            _ if is_scp_url => None,
            _ if let Some(path) = text.strip_prefix("~/") => {
                std::env::home_dir().map(|home| LocationKind::Directory(home.join(path)))
            }
            _ => Some(LocationKind::Directory(base_directory.join(text))),
        };
        let kind = kind.ok_or_else(|| LocationError(redact_url(text)))?;
        Ok(Some(Self { kind, text: text.to_owned() }))
    }

    /// Removes this location's credentials, and those of any URL, from `message`.
    pub(crate) fn redact_message(&self, message: &str) -> String {
        let words: Vec<_> = message.split_whitespace().map(redact_url).collect();
        let (user_info, _, query) = split_credentials(&self.text);
        let secrets = user_info.into_iter().flat_map(|text| text.splitn(2, ':')).chain(query);
        // A short user name, such as `git`, is no secret and occurs in other words.
        secrets
            .filter(|secret| secret.len() >= 8)
            .flat_map(|secret| [secret.to_owned(), decode_percent(secret)])
            .fold(words.join(" "), |message, secret| message.replace(&secret, "***"))
    }
}

impl fmt::Display for RemoteLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&redact_url(&self.text))
    }
}

impl fmt::Debug for RemoteLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Splits a URL into its user information, the URL without credentials, and its query. A URL
/// parser would misread a secret with an unescaped `/`, which AWS keys often have.
fn split_credentials(text: &str) -> (Option<&str>, String, Option<&str>) {
    let Some((scheme, rest)) = text.split_once("://") else {
        return (None, text.to_owned(), None);
    };
    let (user_info, rest) = match rest.rsplit_once('@') {
        // In Azure's `abfs` URLs this part is the container.
        Some((user_info, rest)) if !scheme.starts_with("abfs") => (Some(user_info), rest),
        _ => (None, rest),
    };
    let (path, query) =
        rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query)));
    (user_info, format!("{scheme}://{path}"), query)
}

fn redact_url(text: &str) -> String {
    split_credentials(text).1
}

fn decode_percent(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn parse_bucket(text: &str) -> Option<BucketLocation> {
    use ObjectStoreScheme::{AmazonS3, GoogleCloudStorage, MicrosoftAzure};
    let (user_info, url, query) = split_credentials(text);
    let url = Url::parse(&url).ok()?;
    let (scheme, _) = ObjectStoreScheme::parse(&url).ok()?;
    let access_key = user_info.and_then(|text| text.split_once(':'));
    let is_supported = match scheme {
        AmazonS3 => query.is_none() && user_info.is_some() == access_key.is_some(),
        GoogleCloudStorage => query.is_none() && user_info.is_none(),
        MicrosoftAzure => user_info.is_none(),
        _ => false,
    };
    is_supported.then(|| BucketLocation {
        url,
        access_key: access_key.map(|(id, secret)| (decode_percent(id), decode_percent(secret))),
        query: query.map(str::to_owned),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Option<RemoteLocation>, LocationError> {
        RemoteLocation::parse(text, Path::new("/project"))
    }

    #[test]
    fn parse_reads_access_key_with_slash_and_display_omits_it() {
        let location = parse("s3://KEYID123:se/cr%2Bet+1@bucket/ci").unwrap().unwrap();
        assert_eq!(format!("{location} {location:?}"), "s3://bucket/ci s3://bucket/ci");
        assert_eq!(location.redact_message("key KEYID123: se/cr+et+1"), "key ***: ***");
        let LocationKind::Bucket(bucket) = location.kind else { panic!("expected a bucket") };
        assert_eq!(bucket.access_key, Some(("KEYID123".into(), "se/cr+et+1".into())));
    }

    #[test]
    fn parse_rejects_unsupported_url_without_printing_credentials() {
        for text in ["https://me:token@example.invalid/x.git", "ftp://host/x?token", "git@host:x"] {
            let message = parse(text).unwrap_err().to_string();
            assert!(message.contains("git+URL") && !message.contains("token"), "{message}");
        }
    }

    #[test]
    fn parse_resolves_relative_directory_against_base_directory() {
        let location = parse("../shared").unwrap().unwrap();
        assert!(
            matches!(location.kind, LocationKind::Directory(path) if path == Path::new("/project/../shared"))
        );
        assert!(parse(" none ").unwrap().is_none());
    }

    #[test]
    fn redact_message_removes_credentials_of_other_urls() {
        let location = parse("git").unwrap().unwrap();
        let message = location.redact_message("no password for 'https://token@host/x?sig=1");
        assert_eq!(message, "no password for 'https://host/x");
    }
}
