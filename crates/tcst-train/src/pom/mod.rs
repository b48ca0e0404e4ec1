//! Training POM: softmax cross-entropy against each failing build's failed tests.

mod fit;
mod output;

pub(crate) use fit::train_pom;
