//! Which suite a command applies to, in a repository with several packages.

#[cfg(unix)]
mod running;

use crate::support::{CommandOutput, Sandbox, format_report};

fn create_repository() -> Sandbox {
    let project = Sandbox::with_repository();
    for package in ["core", "web"] {
        project.write(&format!("packages/{package}/tests/test_basic.py"), "");
        project.write(
            &format!("{package}.xml"),
            format_report(&[(&format!("{package}::t"), false, 1.0)]),
        );
    }
    project.write("build/Makefile", "");
    project.commit();
    project
}

fn run_in(project: &Sandbox, directory: &str, command: &str) -> CommandOutput {
    CommandOutput::capture(project.build_command(command).current_dir(project.path(directory)))
}

fn record_in(project: &Sandbox, directory: &str, package: &str, build_id: &str) {
    let path = project.path(&format!("{package}.xml"));
    run_in(project, directory, &format!("tcst record '{}' --build {build_id}", path.display()))
        .assert_success();
}

#[test]
fn packages_have_separate_histories() {
    let project = create_repository();
    record_in(&project, "packages/core", "core", "b1");
    assert_eq!(
        project
            .run("tcst-predict")
            .assert_success()
            .assert_stderr_contains("the only package")
            .list_lines(),
        ["core::t"]
    );
    record_in(&project, "packages/web/tests", "web", "b2");
    record_in(&project, "build", "web", "b3");
    assert_eq!(project.read_table("builds", &["suite"]), ["packages/core", "packages/web", ""]);
    assert_eq!(
        run_in(&project, "packages/core", "tcst-predict").assert_success().list_lines(),
        ["core::t"]
    );
}

#[test]
fn history_without_directories_continues_for_one_package_only() {
    let project = create_repository();
    project.write("tables/builds.csv", "build,seq\nold,1\n");
    project.write("tables/changes.csv", "build,path\n");
    project.write("tables/results.csv", "build,test,outcome\nold,core::t,pass\n");
    project.run("tcst import tables").assert_success();
    assert_eq!(
        run_in(&project, "packages/core", "tcst-predict").assert_success().list_lines(),
        ["core::t"]
    );
    for (index, package) in ["core", "web", "core", "web"].into_iter().enumerate() {
        record_in(&project, &format!("packages/{package}"), package, &format!("b{index}"));
    }
    assert_eq!(
        project.read_table("builds", &["suite"]),
        ["", "", "packages/web", "", "packages/web"]
    );
}

#[test]
fn suite_must_be_defined_when_settings_define_any() {
    let project = create_repository();
    project.run("tcst record web.xml --suite wbe").assert_success();
    project.write("tcst.toml", "[suites.web]\ndirectory = 'packages/web'\n");
    for command in ["tcst record web.xml --suite wbe", "tcst-predict --suite wbe"] {
        project
            .run(command)
            .assert_exit_code(2)
            .assert_stderr_contains("does not define the suite \"wbe\"; use one of web");
    }
    record_in(&project, "packages/web", "web", "b1");
    assert_eq!(project.run("tcst-predict --suite web").assert_success().list_lines(), ["web::t"]);
}
