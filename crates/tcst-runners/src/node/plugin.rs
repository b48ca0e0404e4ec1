//! Installing a Node runner's plugin.

use std::path::Path;

use tcst_core::TestIdBuilder;

use super::ids::{build_selector_id, build_test_id};
use crate::command::{Launch, get_program_name};
use crate::error::RunnerError;
use crate::runner::Plugin;
use crate::workspace::Workspace;

/// The plugins' directory in the workspace. `environment.cjs` recognises paths by it.
const PLUGIN_DIRECTORY: &str = "tcst-node";

/// Embeds files of the calling module's directory as [`PluginFile`]s.
macro_rules! embed_files {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!($name))),+]
    };
}
pub(super) use embed_files;

/// A file's name and contents.
type PluginFile = (&'static str, &'static str);

const SHARED_FILES: &[PluginFile] = embed_files![
    "channel.cjs",
    "coverage-files.cjs",
    "environment.cjs",
    "hooks.cjs",
    "omitted-files.cjs",
    "outer-coverage.cjs",
    "preload.cjs",
    "session.cjs",
    "v8-lines.cjs",
];

/// The plugin of one runner.
pub(super) struct NodePlugin {
    /// The name of its directory.
    pub(super) directory: &'static str,
    /// Its files, one of which is `hook.cjs`.
    pub(super) files: &'static [PluginFile],
}

impl Plugin for NodePlugin {
    fn install_hooks(&self, workspace: &Workspace, launch: &mut Launch) -> Result<(), RunnerError> {
        // A wrapper gets every plugin, and one preload serves them all.
        if !workspace.directory().join(PLUGIN_DIRECTORY).exists() {
            install_preload(workspace, launch)?;
        }
        write_files(workspace, &format!("{PLUGIN_DIRECTORY}/{}", self.directory), self.files)
    }

    fn build_unit_id(&self, ids: &TestIdBuilder, selector: &str) -> String {
        build_selector_id(ids, selector)
    }

    fn build_case_id(&self, ids: &TestIdBuilder, file: &str, class: &str, name: &str) -> String {
        build_test_id(ids, file, class, name)
    }
}

/// Counts the first of `words` if it is one of the programs `names`.
pub(super) fn detect_program(words: &[String], names: &[&str]) -> Option<usize> {
    names.contains(&get_program_name(words.first()?)).then_some(1)
}

fn write_files(
    workspace: &Workspace,
    directory: &str,
    files: &[PluginFile],
) -> Result<(), RunnerError> {
    for (name, contents) in files {
        workspace.write_file(&format!("{directory}/{name}"), contents)?;
    }
    Ok(())
}

fn install_preload(workspace: &Workspace, launch: &mut Launch) -> Result<(), RunnerError> {
    write_files(workspace, PLUGIN_DIRECTORY, SHARED_FILES)?;
    let preload_path = workspace.directory().join(PLUGIN_DIRECTORY).join("preload.cjs");
    launch.append_to_variable("NODE_OPTIONS", " ", &format_require_option(&preload_path));
    #[cfg(unix)]
    install_shim(workspace, launch)?;
    Ok(())
}

fn format_require_option(path: &Path) -> String {
    let escaped_path = path.display().to_string().replace('\\', r"\\").replace('"', "\\\"");
    format!("--require \"{escaped_path}\"")
}

/// Puts `shim.sh` on `PATH` as `node`, if the command may replace `NODE_OPTIONS`.
#[cfg(unix)]
fn install_shim(workspace: &Workspace, launch: &mut Launch) -> Result<(), RunnerError> {
    use std::os::unix::fs::PermissionsExt;
    use std::{env, fs};

    let launcher = &launch.command.launcher;
    let has_script =
        launch.is_wrapper || launcher.iter().any(|word| word.contains("NODE_OPTIONS="));
    // A script that tests for Node must not find one where there is none.
    let search_path = env::var_os("PATH").unwrap_or_default();
    if !has_script || !env::split_paths(&search_path).any(|path| path.join("node").is_file()) {
        return Ok(());
    }
    let shim_path =
        workspace.write_file(&format!("{PLUGIN_DIRECTORY}/bin/node"), include_str!("shim.sh"))?;
    fs::set_permissions(&shim_path, fs::Permissions::from_mode(0o755))
        .map_err(RunnerError::for_file("set the permissions of", Path::new(&shim_path)))?;
    launch.prepend_to_variable("PATH", ":", shim_path.trim_suffix("/node"));
    Ok(())
}
