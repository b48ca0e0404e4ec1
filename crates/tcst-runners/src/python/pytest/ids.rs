//! From pytest's node ids to the ids of its JUnit report.

use tcst_core::{CaseName, TestIdBuilder};

/// The id that pytest's JUnit report gives the node `node_id`.
pub(super) fn build_test_id(ids: &TestIdBuilder, node_id: &str) -> String {
    let (path, parameters) = node_id.split_at(node_id.find('[').unwrap_or(node_id.len()));
    let mut parts: Vec<_> = path.split("::").map(str::to_owned).collect();
    parts[0] = parts[0].trim_suffix(".py").replace('/', ".");
    let name = parts.pop().unwrap_or_default() + parameters;
    ids.build_id(CaseName { suite: "pytest", class: &parts.join("."), name: &name, file: "" })
}
