//! One module per command, each with its `Args` and `run`.

pub mod augment;
pub mod collect;
pub mod delete;
pub mod eval;
pub mod export;
pub mod import;
pub mod init;
pub mod predict;
pub mod pretrain;
pub mod prune;
pub mod record;
pub mod run;
pub mod stage;
pub mod status;
pub mod sync;
pub mod train;
