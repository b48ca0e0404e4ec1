//! A remote in S3, Google Cloud Storage or Azure Blob Storage.

use std::env;
use std::time::Instant;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path as ObjectPath;
use object_store::prefix::PrefixStore;
use object_store::{Error, ObjectStore, ObjectStoreExt, ObjectStoreScheme, PutMode, RetryConfig};
use tokio::runtime::{Builder, Runtime};

use crate::remote::backend::interface::{Backend, Object};
use crate::remote::error::RemoteError;
use crate::remote::location::BucketLocation;

const MAX_CONCURRENT_REQUESTS: usize = 8;
/// The default would retry a refused connection until the deadline, and hide the cause.
const MAX_RETRIES: usize = 2;

pub(crate) struct BucketBackend {
    store: PrefixStore<Box<dyn ObjectStore>>,
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
}

impl BucketBackend {
    /// Credentials come from `location`, or else from the provider's usual variables.
    pub(crate) fn open(location: &BucketLocation) -> Result<Self, RemoteError> {
        // This fails only if a provider is already installed.
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but already signs requests"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (scheme, prefix) = ObjectStoreScheme::parse(&location.url).map_err(Error::from)?;
        let retry = RetryConfig { max_retries: MAX_RETRIES, ..RetryConfig::default() };
        let url = location.url.as_str();
        let store: Box<dyn ObjectStore> = match scheme {
            ObjectStoreScheme::AmazonS3 => {
                Box::new(configure_s3(location).with_url(url).with_retry(retry).build()?)
            }
            ObjectStoreScheme::MicrosoftAzure => {
                let mut builder = MicrosoftAzureBuilder::from_env();
                if let Some(signature) = &location.query {
                    builder = builder.with_config(AzureConfigKey::SasKey, signature);
                }
                Box::new(builder.with_url(url).with_retry(retry).build()?)
            }
            _ => Box::new(
                GoogleCloudStorageBuilder::from_env().with_url(url).with_retry(retry).build()?,
            ),
        };
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Self { store: PrefixStore::new(store, prefix), runtime: Some(runtime) })
    }

    fn run_until<T>(
        &self,
        deadline: Instant,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, RemoteError> {
        let runtime = self.runtime.as_ref().expect("the backend is not dropped");
        let result =
            runtime.block_on(async { tokio::time::timeout_at(deadline.into(), request).await });
        Ok(result.map_err(|_| RemoteError::Timeout)??)
    }

    /// Sends `requests` concurrently, and returns their responses in order.
    fn run_all_until<T>(
        &self,
        deadline: Instant,
        requests: impl Iterator<Item = impl Future<Output = Result<T, Error>>>,
    ) -> Result<Vec<T>, RemoteError> {
        self.run_until(
            deadline,
            stream::iter(requests).buffered(MAX_CONCURRENT_REQUESTS).try_collect(),
        )
    }
}

fn configure_s3(location: &BucketLocation) -> AmazonS3Builder {
    let mut builder = AmazonS3Builder::from_env();
    if let Some((id, secret)) = &location.access_key {
        builder = builder.with_access_key_id(id).with_secret_access_key(secret);
    }
    // An explicit `http://` endpoint, as a private MinIO has, needs no second opt-in.
    let endpoints = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"].map(env::var);
    if endpoints.iter().flatten().next().is_some_and(|url| url.starts_with("http://")) {
        builder = builder.with_allow_http(true);
    }
    // Without credentials object_store queries the instance metadata service, whatever this says.
    let is_metadata_disabled =
        env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true"));
    let credential_keys = [
        AmazonS3ConfigKey::AccessKeyId,
        AmazonS3ConfigKey::WebIdentityTokenFile,
        AmazonS3ConfigKey::ContainerCredentialsRelativeUri,
        AmazonS3ConfigKey::ContainerCredentialsFullUri,
    ];
    let has_credentials = credential_keys.iter().any(|key| builder.get_config_value(key).is_some());
    if is_metadata_disabled && !has_credentials {
        builder = builder.with_skip_signature(true);
    }
    builder
}

impl Drop for BucketBackend {
    /// Dropping a runtime waits for its DNS lookups, which have no deadline.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl From<Error> for RemoteError {
    fn from(error: Error) -> Self {
        match error {
            Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => {
                Self::Denied(error.to_string())
            }
            _ => Self::Transport(error.to_string()),
        }
    }
}

impl Backend for BucketBackend {
    fn list_objects(&mut self, deadline: Instant) -> Result<Vec<String>, RemoteError> {
        let names = self.store.list(None).map_ok(|object| object.location.to_string());
        self.run_until(deadline, names.try_collect())
    }

    fn get_objects(
        &mut self,
        names: &[String],
        deadline: Instant,
    ) -> Result<Vec<Vec<u8>>, RemoteError> {
        let get_object = async |name: &String| {
            let response = self.store.get(&ObjectPath::from(name.as_str())).await?;
            Ok(response.bytes().await?.into())
        };
        self.run_all_until(deadline, names.iter().map(get_object))
    }

    fn put_objects(&mut self, objects: Vec<Object>, deadline: Instant) -> Result<(), RemoteError> {
        let put_object =
            async |(name, bytes): Object| self.store.put(&name.into(), bytes.into()).await;
        self.run_all_until(deadline, objects.into_iter().map(put_object)).map(drop)
    }

    fn create_object(&mut self, object: Object, deadline: Instant) -> Result<(), RemoteError> {
        let (path, payload) = (object.0.into(), object.1.into());
        self.run_until(deadline, self.store.put_opts(&path, payload, PutMode::Create.into()))
            .map(drop)
    }

    fn delete_objects(&mut self, names: &[String], deadline: Instant) -> Result<(), RemoteError> {
        let delete_object =
            async |name: &String| match self.store.delete(&ObjectPath::from(name.as_str())).await {
                Err(Error::NotFound { .. }) => Ok(()),
                result => result,
            };
        self.run_all_until(deadline, names.iter().map(delete_object)).map(drop)
    }
}
