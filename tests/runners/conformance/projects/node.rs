use crate::conformance::fault::Fault;
use crate::conformance::project::{Project, SPECIAL_CHARACTERS};
use crate::node::project::link_packages;

const HOOKS: &str = "const { spawn, spawnSync } = require('node:child_process');

function obeyHook(code) {
  if (code === 2) process.kill(process.pid, 'SIGKILL');
  if (code === 3) setTimeout(() => { throw new Error('stray'); });
  else if (code !== 0) throw new Error('seeded');
}

exports.callHookSync = (point) => obeyHook(spawnSync('sh', [process.env.HOOK, point]).status);
exports.callHook = async (point) => {
  obeyHook(await new Promise((resolve) => spawn('sh', [process.env.HOOK, point]).on('exit', resolve)));
  await new Promise((resolve) => setTimeout(resolve, 10));
};
";

fn format_group(group: &str, tests: &[&str]) -> (String, String) {
    let format_test =
        |test| format!("  it(`{test} {SPECIAL_CHARACTERS}`, () => callHook('{test}'));\n");
    let text = format!(
        "const {{ callHook, callHookSync }} = require('../hooks.cjs');
callHookSync('{group}.load');
describe('Cart', () => {{
  (globalThis.before ?? beforeAll)(() => callHook('{group}.setup'));
  (globalThis.after ?? afterAll)(() => callHook('{group}.teardown'));
{}}});
",
        tests.iter().map(format_test).collect::<String>()
    );
    (format!("test/{group} [é].test.js"), text)
}

pub const JEST_PROJECT: Project = Project {
    tool: "jest",
    command: "jest -i",
    filter_arguments: Some("alpha"),
    impossible_faults: &[],
    format_group,
    configure: |sandbox, _| {
        link_packages(sandbox, "jest");
        sandbox.write("hooks.cjs", HOOKS);
        sandbox.write("package.json", r#"{"jest": {"testTimeout": 1e9, "transform": {}}}"#);
    },
    report_script: Some(
        "JEST_JUNIT_ADD_FILE_ATTRIBUTE=true JEST_JUNIT_OUTPUT_NAME=own.xml jest -i --reporters=jest-junit",
    ),
    selection_script: Some((
        "jest",
        r#"tr "\n" "\0" < selection.log | xargs -0 jest -i --runTestsByPath"#,
    )),
};

pub const VITEST_PROJECT: Project = Project {
    tool: "vitest",
    command: "vitest run",
    configure: |sandbox, _| {
        link_packages(sandbox, "vitest");
        sandbox.write("hooks.cjs", HOOKS);
        let options = "globals: true, fileParallelism: false, testTimeout: 0, hookTimeout: 0";
        let config = format!("export default {{ cacheDir: '.git/vite', test: {{ {options} }} }};");
        sandbox.write("vitest.config.mjs", config);
    },
    report_script: Some("vitest run --reporter=junit --outputFile=own.xml"),
    selection_script: Some(("vitest", r#"tr "\n" "\0" < selection.log | xargs -0 vitest run"#)),
    ..JEST_PROJECT
};

pub const MOCHA_PROJECT: Project = Project {
    tool: "mocha",
    command: "mocha -t 0",
    filter_arguments: Some("-g alpha"),
    configure: |sandbox, _| sandbox.write("hooks.cjs", HOOKS),
    report_script: Some("mocha -t 0 -R xunit -O output=own.xml"),
    // A plan has single tests, which `--format mocha` cannot select.
    selection_script: None,
    ..JEST_PROJECT
};

pub const MOCHA_PARALLEL_PROJECT: Project = Project {
    command: "mocha -t 0 --parallel --jobs 2",
    impossible_faults: &[Fault::OrderDependency],
    selection_script: Some(("mocha", r#"tr "\n" "\0" < selection.log | xargs -0 mocha -t 0"#)),
    ..MOCHA_PROJECT
};

pub const NODE_TEST_PROJECT: Project = Project {
    tool: "node",
    command: "node --test --test-concurrency=1",
    filter_arguments: Some("--test-name-pattern=alpha"),
    format_group: |group, tests| {
        let (path, text) = format_group(group, tests);
        (path, format!("Object.assign(globalThis, {{ ...require('node:test') }});\n{text}"))
    },
    report_script: Some("node --test --test-reporter=junit --test-reporter-destination=own.xml"),
    // Its arguments are globs, so the brackets in these file names would match nothing.
    selection_script: None,
    ..MOCHA_PROJECT
};
