//! The definitions that the page gives of its terms.

/// (term, definition) for the metrics.
pub(crate) const METRICS: [(&str, &str); 12] = [
    (
        "replay",
        "Each build's tests are ordered knowing only its change, its list of tests and the earlier builds. The order is then scored on the build's real results.",
    ),
    (
        "first failure",
        "A failing build in which none of the failing tests had failed in its previous run. This is the news that a developer waits for.",
    ),
    (
        "repeat",
        "A failing build in which a failing test had also failed in its previous run. Any order that remembers failures does well on these.",
    ),
    (
        "wait",
        "The share of the suite's time that passes before the first failing test starts. Lower is better.",
    ),
    ("TUFFTC", "Time until the first failed test case: the wait in seconds."),
    (
        "APFDc",
        "Cost-aware average percentage of faults detected: the mean share of the suite's time that remains at the midpoint of each failing test. Higher is better, and 0.5 is random.",
    ),
    (
        "caught",
        "The share of failing builds in which a failing test finishes within the budget. Where no budget is named, it is 10% of the suite's time.",
    ),
    ("failure inclusion", "The share of all failing tests that finish within that budget."),
    (
        "test coverage",
        "The share of all failing tests that are among their build's first k tests, where k is that build's number of failures. It is not code coverage.",
    ),
    (
        "speedup",
        "The other order's mean wait divided by the model's, with 0.1% of the suite added to both. Above 1 the model is sooner. A model beats another order if the whole 95% interval is above 1.",
    ),
    (
        "95% interval",
        "A percentile bootstrap over the scored builds and over each model's seeds. Compared orders share the resampled builds. Builds are treated as independent, so a streak of repeats makes an interval too narrow.",
    ),
    (
        "budget in hindsight",
        "The smallest budget that would have reached the confidence on the replayed builds. It could not have been known in advance.",
    ),
];

/// (name, definition) for the baselines.
pub(crate) const BASELINES: [(&str, &str); 5] = [
    ("default", "The test runner's own order."),
    ("random", "A random order."),
    ("frequency", "The tests with the most failures so far come first."),
    (
        "recent",
        "Ascending runs since the last failure, times the last duration. New tests come first.",
    ),
    ("quickest", "Ascending last duration."),
];
