//! The three tables, in and out.

use crate::support::Sandbox;

const BUILDS: &str = "build,seq,time,commit,branch,suite,variant,partial,changes_known
007,0,2026-03-02T10:00:00.25Z,abc,main,unit,linux,false,true
earlier,1,2026-03-01T10:00:00Z,,,,,true,false
idle,2,,,,,,false,true
";
const CHANGES: &str = "build,path,old_path\n007,\"src/a, b.c\",\n007,src/new.c,src/old.c\n";
const RESULTS: &str = "build,test,outcome,duration,position
007,'=1+1,fail,0.1,5
007,\"größe \"\"x\"\"\",flaky,1234.000001,2
007,0042,skip,,
earlier,0042,pass,0.0,0
";

fn create_project_with_tables(builds: &str, changes: &str, results: &str) -> Sandbox {
    let project = Sandbox::new();
    for (name, text) in [("builds", builds), ("changes", changes), ("results", results)] {
        project.write(&format!("in/{name}.csv"), text);
    }
    project
}

fn export_tables(project: &Sandbox) -> [String; 3] {
    project.run("tcst export out --format csv").assert_success();
    ["builds", "changes", "results"].map(|name| project.read(&format!("out/{name}.csv")))
}

#[test]
fn nothing_is_lost_through_csv_parquet_and_another_store() {
    let project = create_project_with_tables(BUILDS, CHANGES, RESULTS);
    for step in [
        "import in --dir one",
        "export parquet --dir one",
        "import parquet --dir two",
        "import two",
        "import in",
    ] {
        project.run(&format!("tcst {step}")).assert_success();
    }
    assert_eq!(export_tables(&project), [BUILDS, CHANGES, RESULTS]);
}

#[test]
fn a_history_with_no_changes_still_has_that_table() {
    let project = create_project_with_tables(BUILDS, "build,path\n", RESULTS);
    project.run("tcst import in").assert_success();
    assert_eq!(export_tables(&project)[1], "build,path,old_path\n");
}

#[test]
fn tables_as_people_save_them_give_the_same_history() {
    let project = create_project_with_tables(
        "\u{feff}Build;Seq;Time\r\n\r\nb ;2;2026-03-01 10:00\r\n;;\r\na;1;\r\n",
        "Changed files\n\nbuild\tPath\na\t.\\src\\a.c\n",
        "BUILD;Test;Outcome;Duration\ra; t ;Passed;1,250\rb;t;FAIL;n/a\rb;t;pass;2\r",
    );
    project.run("tcst import in").assert_success();
    assert_eq!(project.read_table("builds", &["build", "time"]), ["a", "b 2026-03-01T10:00:00Z"]);
    assert_eq!(project.read_table("changes", &["build", "path"]), ["a src/a.c"]);
    assert_eq!(
        project.read_table("results", &["build", "test", "outcome", "duration"]),
        ["a t pass 1.25", "b t fail 2.0"]
    );
}

#[test]
fn a_bad_cell_is_named_and_nothing_is_imported() {
    for (results, message) in [
        ("", "results.csv: there is no header row"),
        ("build,test\n007,t\n", "results.csv: there is no column `outcome`"),
        ("build,test,outcome\n007,t,pass\n007,u,good\n", "results.csv: row 3: outcome is \"good\""),
        ("build,test,outcome\n7,t,pass\n", "row 2: the build \"7\" is not in the builds table"),
        (
            "build,test,outcome,duration\n007,t,pass,\"1,234\"\n",
            "row 2: duration is \"1,234\"; write a plain number",
        ),
    ] {
        let project = create_project_with_tables(BUILDS, CHANGES, results);
        project.run("tcst import in").assert_exit_code(10).assert_stderr_contains(message);
        assert!(!project.path(".tcst").exists());
    }
}
