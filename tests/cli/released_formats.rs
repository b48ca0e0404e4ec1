//! What the released version stored opens with nothing lost.
//!
//! `tests/fixtures/format-1-run` was written by `tcst collect` and three `tcst run`s of fd31f1c:
//! one under `--observe` with a failing test, one with a saved plan, and one that crashed.

use tcst_core::RunLog;
use tcst_store::Store;

use crate::support::{Sandbox, get_repository_path};

const SUITE: &str = "--dir .git/store --suite api --variant linux";

fn copy_fixture() -> Sandbox {
    let project = Sandbox::with_repository();
    let fixture = get_repository_path("tests/fixtures/format-1-run");
    project.run(&format!("cp -R '{}/.' .", fixture.display())).assert_success();
    project.run("mv store expected plan.json .git").assert_success();
    project.commit();
    project
}

fn read_run_logs(project: &Sandbox) -> Vec<RunLog> {
    let store = Store::new(project.path(".git/store"));
    let snapshot = store.read_snapshot().unwrap().ensure_intact().unwrap();
    snapshot
        .list_builds()
        .iter()
        .flat_map(|build| build.headers())
        .flat_map(|header| header.run.clone())
        .collect()
}

#[test]
fn released_records_export_unchanged() {
    let project = copy_fixture();
    project.run("tcst export .git/actual --format csv --dir .git/store").assert_success();
    for table in ["builds", "changes", "results"] {
        assert_eq!(
            project.read(&format!(".git/actual/{table}.csv")),
            project.read(&format!(".git/expected/{table}.csv"))
        );
    }
}

#[test]
fn released_run_logs_keep_every_field() {
    let project = copy_fixture();
    let [observed, planned, crashed] = read_run_logs(&project).try_into().unwrap();
    assert_eq!(
        observed.observed.map(|observed| (observed.selected, observed.caught)),
        Some((3, 1))
    );
    let plan = tcst_predict::SavedPlan::read(&project.path(".git/plan.json")).unwrap();
    assert_eq!(
        (planned.plan_id, planned.budget, planned.listed_count),
        (Some(plan.compute_id()), Some(60.0), 3)
    );
    let batch = &planned.batches[0];
    assert_eq!((batch.selected_count, batch.finished_count, batch.worker_count), (3, 3, 1));
    assert!(
        batch.expected_seconds > 0.0 && batch.slowdown_factor.is_some() && batch.overhead.is_some()
    );
    assert_eq!(crashed.required_reruns[0], "test_shop::test_stock");
    assert_eq!(crashed.unfinished, ["test_shop::test_stock"]);
    assert!(crashed.omitted_seconds > 0.0);
}

#[test]
fn released_coverage_names_the_test_of_a_changed_line() {
    let project = copy_fixture();
    project.write("shop.py", project.read("shop.py").replace("return 2", "return 3"));
    let explained =
        project.run(&format!("tcst-predict {SUITE} --explain --base HEAD")).assert_success();
    let covering =
        explained.list_lines().into_iter().filter(|line| line.contains("covers changed lines"));
    assert_eq!(
        Vec::from_iter(covering.map(|line| line.contains("test_tax"))),
        [true],
        "{explained:?}"
    );
}
