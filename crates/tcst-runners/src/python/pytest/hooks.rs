//! Loading the plugin in `tcst_pytest/` without changing pytest's arguments.

use tcst_core::TestIdBuilder;

use super::ids::build_test_id;
use crate::command::{Launch, get_program_name};
use crate::error::RunnerError;
use crate::runner::Plugin;
use crate::workspace::Workspace;

const PACKAGE: &str = "tcst_pytest";
const PLUGIN_FILES: [(&str, &str); 11] = [
    ("tcst_pytest/__init__.py", include_str!("tcst_pytest/__init__.py")),
    ("tcst_pytest/channel.py", include_str!("tcst_pytest/channel.py")),
    ("tcst_pytest/listing.py", include_str!("tcst_pytest/listing.py")),
    ("tcst_pytest/outputs.py", include_str!("tcst_pytest/outputs.py")),
    ("tcst_pytest/reporting.py", include_str!("tcst_pytest/reporting.py")),
    ("tcst_pytest/session.py", include_str!("tcst_pytest/session.py")),
    ("tcst_pytest/tracer.py", include_str!("tcst_pytest/tracer.py")),
    ("tcst_pytest/tracing.py", include_str!("tcst_pytest/tracing.py")),
    ("tcst_pytest/child/sitecustomize.py", include_str!("tcst_pytest/child/sitecustomize.py")),
    // An entry point, unlike PYTEST_PLUGINS, breaks nothing if a wrapper replaces PYTHONPATH.
    (
        "tcst-0.dist-info/METADATA",
        concat!("Metadata-Version: 2.1\nName: tcst\nVersion: ", env!("CARGO_PKG_VERSION"), "\n"),
    ),
    ("tcst-0.dist-info/entry_points.txt", "[pytest11]\ntcst_pytest = tcst_pytest\n"),
];
/// Runs pytest as `-m` does, with the directory in the first argument on the path.
const BOOTSTRAP: &str = "import runpy, sys; sys.path.append(sys.argv.pop(1)); runpy.run_module('pytest', run_name='__main__', alter_sys=True)";
/// Makes tox, which hides most variables, pass on those that load the plugin.
const TOX_OVERRIDE: &str = "testenv.pass_env+=PYTHONPATH,TCST_CHANNEL,TCST_TRACE_DIRECTORY";

pub(super) struct PytestPlugin;

impl Plugin for PytestPlugin {
    fn install_hooks(&self, workspace: &Workspace, launch: &mut Launch) -> Result<(), RunnerError> {
        for (path, source) in PLUGIN_FILES {
            workspace.write_file(&format!("python/{path}"), source)?;
        }
        let directory = workspace.directory().join("python").display().to_string();
        launch.append_to_variable("PYTHONPATH", if cfg!(windows) { ";" } else { ":" }, &directory);
        if launch.is_wrapper {
            if launch.command.launcher.iter().any(|word| get_program_name(word) == "tox") {
                launch.append_to_variable("TOX_OVERRIDE", ";", TOX_OVERRIDE);
            }
            return Ok(());
        }
        // This works even if entry points are disabled.
        launch.append_to_variable("PYTEST_PLUGINS", ",", PACKAGE);
        bootstrap_isolated_python(&mut launch.command.launcher, directory);
        Ok(())
    }

    fn build_unit_id(&self, ids: &TestIdBuilder, selector: &str) -> String {
        build_test_id(ids, selector)
    }

    fn build_case_id(
        &self,
        ids: &TestIdBuilder,
        selector: &str,
        _class: &str,
        _name: &str,
    ) -> String {
        build_test_id(ids, selector)
    }
}

/// `python -I` and `python -E` ignore PYTHONPATH, so `-m pytest` becomes a script that extends the path.
fn bootstrap_isolated_python(launcher: &mut Vec<String>, directory: String) {
    let is_isolating = |word: &String| {
        !word.starts_with("--") && word.starts_with('-') && word.contains(['I', 'E'])
    };
    let Some(python) =
        launcher.iter().rposition(|word| get_program_name(word).starts_with("python"))
    else {
        return;
    };
    let module_word_count = match &launcher[python + 1..] {
        [.., option, _] if option == "-m" => 2,
        [.., joined] if joined == "-mpytest" => 1,
        _ => return,
    };
    if launcher[python + 1..].iter().any(is_isolating) {
        launcher.truncate(launcher.len() - module_word_count);
        launcher.extend(["-c".to_owned(), BOOTSTRAP.to_owned(), directory]);
    }
}
