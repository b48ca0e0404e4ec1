//! The suite that every runner passes, with the plain runner as its oracle.
//!
//! Each [`Fault`](fault::Fault) is crossed with each [`Mode`](modes::Mode). A runner joins with a
//! [`Project`](project::Project) under `projects/` and a line below. `CONFORMANCE_FILTER` selects
//! scenarios by a part of their name, as in `Crash/Shards`, and `/` selects all. Without it, each
//! runner gets a quarter of them: every fault and every mode, but not every pair.

mod fault;
mod matrix;
mod modes;
mod project;
mod projects;
mod scenario;
mod selection;

macro_rules! test_conformance {
    ($($runner:ident: $project:expr,)*) => {
        const RUNNER_NAMES: &[&str] = &[$(stringify!($runner)),*];
        $(mod $runner {
            use super::*;

            #[test]
            fn verdict_matches_the_plain_command() {
                let index = RUNNER_NAMES.iter().position(|&name| name == stringify!($runner));
                matrix::check_matrix(&$project, index.unwrap());
            }

            #[test]
            fn ids_order_and_selection_match_the_runner() {
                selection::check_selection(&$project);
            }
        })*
    };
}

test_conformance! {
    ctest: projects::ctest::PROJECT,
    go: projects::go::PROJECT,
    jest: projects::node::JEST_PROJECT,
    mocha: projects::node::MOCHA_PROJECT,
    mocha_parallel: projects::node::MOCHA_PARALLEL_PROJECT,
    nextest: projects::nextest::PROJECT,
    node_test: projects::node::NODE_TEST_PROJECT,
    pytest: projects::pytest::PROJECT,
    pytest_xdist: projects::pytest::XDIST_PROJECT,
    template: projects::template::PROJECT,
    vitest: projects::node::VITEST_PROJECT,
}
