//! One flat table, and `--column`.

use crate::support::Sandbox;

fn create_project(csv: &str) -> Sandbox {
    let project = Sandbox::with_repository();
    project.write("runs.csv", csv);
    project
}

#[test]
fn import_maps_columns_and_units_and_orders_by_time() {
    let project = create_project(
        "Run,Class,Name,Status,elapsed,started,host\n\
         new,Cart,init,Passed,1100,14/03/2026 9:00,a\n\
         new,Login,init,Failed,250,14/03/2026 9:01,a\n\
         old,Cart,init,ok,2 s,01/03/2026 9:00,b\n",
    );
    let mappings = "--column build=Run --column test=name --column outcome=status --column duration=elapsed:ms --column time=started";
    project
        .run(&format!("tcst import runs.csv {mappings}"))
        .assert_success()
        .assert_stderr_contains(r#"ignored the unknown columns ["host"]"#);
    assert_eq!(
        project.read_table("builds", &["build", "time"]),
        ["old 2026-03-01T09:00:00Z", "new 2026-03-14T09:00:00Z"]
    );
    assert_eq!(
        project.read_table("results", &["test", "outcome", "duration"]),
        ["Cart::init pass 2.0", "Cart::init pass 1.1", "Login::init fail 0.25"]
    );
}

#[test]
fn import_reads_the_unit_in_a_duration_header() {
    for (header, value) in [
        ("Duration (s)", "1.5"),
        ("duration_ms", "1500"),
        ("durationMs", "1500"),
        ("Duration", "0:00:01.5"),
    ] {
        let project = create_project(&format!("build,test,outcome,{header}\n1,a,pass,{value}\n"));
        project.run("tcst import runs.csv").assert_success();
        assert_eq!(project.read_table("results", &["duration"]), ["1.5"], "{header}");
    }
}

#[test]
fn import_takes_the_change_and_the_order_of_a_commit_from_git() {
    let project = Sandbox::with_repository();
    let [first, second] = ["one", "two"].map(|path| {
        project.write(path, "");
        project.commit()
    });
    project.write("runs.csv", format!("commit,test,outcome\n{second},a,fail\n{first},a,pass\n"));
    project.run("tcst import runs.csv --column build=commit").assert_success();
    assert_eq!(
        project.read_table("changes", &["build", "path"]),
        [format!("{first} one"), format!("{second} two")]
    );
}

#[test]
fn import_reads_a_flat_parquet_file() {
    let project = create_project("build,test,outcome\n10,a,fail\n9,a,pass\n");
    project.run("tcst import runs.csv --dir first").assert_success();
    project.run("tcst export tables --dir first").assert_success();
    project.run("tcst import tables/results.parquet").assert_success();
    assert_eq!(project.read_table("results", &["build", "outcome"]), ["9 pass", "10 fail"]);
}

#[test]
fn import_names_the_cause_of_an_ambiguous_or_invalid_table() {
    for (csv, options, message) in [
        ("build,name,outcome\n1,a,pass\n", "", "--column test=SOURCE"),
        ("build,test,outcome\n1,a,pass\n", "--column duration=ms", "\"ms\", which no table has"),
        ("build,test,outcome\n1,a,pass\n", "--layout {build}", "--layout has no effect"),
        ("build,test,outcome\nx,a,pass\ny,a,pass\n", "", "cannot determine the position"),
        (
            "build,test,outcome,time\nx,a,pass,3/4/2026\n",
            "",
            "row 2: time is \"3/4/2026\", which may be day first",
        ),
        (
            "build,test,outcome,module\n1,a,pass,x\n1,a,fail,y\n",
            "",
            "[\"module\"] may tell them apart",
        ),
        ("build,test,outcome,suite\n1,a,pass,x\n1,b,fail,y\n", "", "--column classname=suite"),
        ("build,test,outcome,commit\n1,a,pass,x\n1,b,fail,y\n", "", "row 3: commit differs"),
        (
            "title\r\n\r\nbuild,test,outcome\r\n\r\n1,a[1,2],pass\r\n",
            "",
            "row 5: the row has 4 cells",
        ),
        ("build,outcome,test\n1,pass,\"a\n1,pass,b\n", "", "row 2: a double quote is never closed"),
    ] {
        let project = create_project(csv);
        project
            .run(&format!("tcst import runs.csv {options}"))
            .assert_exit_code(10)
            .assert_stderr_contains(message);
        assert!(!project.path(".tcst").exists());
    }
}
