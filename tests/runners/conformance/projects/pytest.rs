use crate::conformance::fault::Fault;
use crate::conformance::project::{Project, SPECIAL_CHARACTERS};

/// A stray error makes the session fail when it ends, as leak checkers do.
const CONFTEST: &str = "from hooks import STRAY_ERROR
import pytest

@pytest.fixture(scope='session', autouse=True)
def check_leaks():
    yield
    assert not STRAY_ERROR
";
const HOOKS: &str = "import os, subprocess
STRAY_ERROR = []

def call_hook(point):
    code = subprocess.call(['sh', os.environ['HOOK'], point])
    if code == 2:
        os.kill(os.getpid(), 9)
    if code == 3:
        STRAY_ERROR.append(point)
    assert code in (0, 3)
";

fn format_group(group: &str, tests: &[&str]) -> (String, String) {
    let mut text = format!(
        "import pytest
from hooks import call_hook
call_hook('{group}.load')

@pytest.fixture(scope='module', autouse=True)
def shared():
    call_hook('{group}.setup')
    yield
    call_hook('{group}.teardown')
"
    );
    for test in tests {
        text += &format!(
            "
@pytest.mark.parametrize('value', ['''{SPECIAL_CHARACTERS}::x/y.z'''])
def test_é_{test}(value):
    call_hook('{test}')
"
        );
    }
    (format!("tests/sub.d/test_{group}.py"), text)
}

pub const PROJECT: Project = Project {
    tool: "pytest",
    command: "pytest",
    filter_arguments: Some("-k alpha"),
    impossible_faults: &[],
    format_group,
    configure: |sandbox, _| {
        sandbox.write("conftest.py", CONFTEST);
        sandbox.write("hooks.py", HOOKS);
    },
    report_script: Some("pytest --junitxml=own.xml"),
    selection_script: Some(("pytest", "pytest @selection.log")),
};

pub const XDIST_PROJECT: Project = Project {
    tool: "sh -c 'pytest --help | grep -e --dist'",
    command: "pytest -n 2",
    impossible_faults: &[Fault::OrderDependency],
    ..PROJECT
};
