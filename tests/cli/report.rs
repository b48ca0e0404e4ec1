//! The HTML report.

use crate::support::{Sandbox, has_tool};
use crate::synthetic::{Build, generate_noisy_builds, write_tables};

/// Builds with a test whose name is markup, one whose name is a formula, and one with a long name.
fn generate_builds_with_awkward_names() -> Vec<Build> {
    let mut builds = generate_noisy_builds(100, 7);
    for build in &mut builds {
        build.results.extend([
            (r#""<b>&""x""""#.to_owned(), "flaky", 50.0),
            ("=1+1".to_owned(), "pass", 40.0),
            ("long".repeat(60), "flaky", 30.0),
        ]);
    }
    // An aborted build must not hide the other tests from the report.
    builds.last_mut().unwrap().results.truncate(2);
    builds
}

/// Writes the report of `builds` to `out`, and returns its page.
fn write_report(project: &Sandbox, builds: &[Build], options: &str) -> String {
    write_tables(project, "tables", builds);
    project.run(&format!("tcst eval tables --report out --no-tuning {options}")).assert_success();
    project.read("out/index.html")
}

/// Returns the DOM of the file at `path` after its scripts have run.
fn render_in_chromium(project: &Sandbox, path: &str) -> String {
    let sandbox = if project.run("id -u").stdout.trim() == "0" { "--no-sandbox" } else { "" };
    let offline = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    let url = format!("file://{}", project.path(path).display());
    project
        .run(&format!(
            "chromium --headless {sandbox} {offline} --user-data-dir=profile --dump-dom {url}"
        ))
        .assert_success()
        .stdout
}

#[test]
fn report_is_self_contained_and_shows_names_as_text() {
    let project = Sandbox::new();
    let options = "--compare 'pom --epochs 2 --augment --gan-epochs 2'";
    let page = write_report(&project, &generate_builds_with_awkward_names(), options);
    assert!(page.contains(">&lt;b&gt;&amp;&quot;x&quot;</td>"));
    let without_namespaces =
        page.replace("http://www.w3.org/2000/svg", "").replace("http-equiv", "");
    for reference in ["http", "src=", "<script", "<link", "url("] {
        assert!(!without_namespaces.contains(reference), "{reference}");
    }
    for plot in
        ["caught-first-failures", "wait-repeats", "knapsack-repeats", "loss-2", "real", "synthetic"]
    {
        assert!(page.contains(&project.read(&format!("out/{plot}.svg"))), "{plot}");
        assert!(project.read(&format!("out/{plot}.csv")).lines().count() > 2, "{plot}");
    }
    assert!(project.read("out/slow.csv").contains("\n'=1+1,40,"));
}

#[test]
fn report_leads_with_budget_chosen_in_advance_and_states_its_origin() {
    let project = Sandbox::new();
    let page = write_report(&project, &generate_noisy_builds(200, 7), "--seed 4");
    let figures =
        project.run("tcst eval tables --json --no-tuning --seed 4").assert_success().parse_json();
    let [advance, hindsight] =
        ["budget", "hindsight"].map(|key| 100.0 * figures["confidence"][0][key].as_f64().unwrap());
    assert!((advance - hindsight).abs() > 0.1);
    let (_, after_first_card) = page.split_once(r#"<p class="big">"#).unwrap();
    assert!(after_first_card.starts_with(&format!("{advance:.1}%")));
    for expected in [
        "beats random on first failures",
        "80 builds, from b120 to b199",
        "tcst eval tables --report out --no-tuning --seed 4",
        env!("CARGO_PKG_VERSION"),
        "Wait by change size",
    ] {
        assert!(page.contains(expected), "{expected}");
    }
    assert!(!project.path("out/synthetic.svg").exists());
}

#[test]
fn report_shows_no_times_for_history_without_durations() {
    let project = Sandbox::new();
    write_tables(&project, "tables", &generate_noisy_builds(100, 7));
    let results = project.read("tables/results.csv");
    let rows: Vec<_> = results.lines().map(|row| row.rsplit_once(',').unwrap().0).collect();
    project.write("tables/results.csv", rows.join("\n"));
    let text = project.run("tcst eval tables --report out --no-tuning").assert_success().stdout;
    let page = project.read("out/index.html");
    assert!(text.contains("no durations") && !text.contains("TUFFTC"));
    assert!(page.contains("of the tests.") && !page.contains("40.0s") && !page.contains("Slowest"));
    project
        .run("tcst eval tables --budgets 5s")
        .assert_exit_code(10)
        .assert_stderr_contains("no durations");
}

/// Loads the page in frames of each width, and lists the widths at which it or a table overflows.
const OVERFLOW_PROBE: &str = r#"<body><script>
const overflowing = [];
for (const width of [360, 700, 1200]) {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.style.cssText = `width: ${width}px; border: 0`;
  frame.contentDocument.write(PAGE);
  frame.contentDocument.close();
  frame.contentDocument.querySelectorAll("details").forEach((details) => (details.open = true));
  const boxes = [...frame.contentDocument.querySelectorAll("html, .table")];
  if (boxes.length < 10 || boxes.some((box) => box.scrollWidth > box.clientWidth)) overflowing.push(width);
}
document.body.textContent = `overflowing: [${overflowing}]`;
</script>"#;

#[test]
fn report_clips_no_table_at_phone_and_desktop_widths() {
    if !has_tool("chromium") {
        return;
    }
    let project = Sandbox::new();
    let options = "--compare 'pom --epochs 2 --layers 10,20,15 --activation relu' --seeds 2";
    let page = write_report(&project, &generate_builds_with_awkward_names(), options);
    assert!(render_in_chromium(&project, "out/index.html").contains(">&lt;b&gt;&amp;\"x\"</td>"));
    project.write(
        "probe.html",
        OVERFLOW_PROBE.replace("PAGE", &serde_json::to_string(&page).unwrap()),
    );
    let result = render_in_chromium(&project, "probe.html");
    assert!(result.contains("overflowing: []"), "{result}");
}
