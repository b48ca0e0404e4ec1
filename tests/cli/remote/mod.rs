//! The shared history, against a real bare repository, a real S3 server and a directory.

mod concurrency;
mod failures;
mod fixture;
mod recipes;
mod shards;
mod sharing;
mod suite;
