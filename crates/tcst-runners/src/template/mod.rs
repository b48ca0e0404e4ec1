//! Any other runner, through commands that the user describes and the JUnit reports that they write.

mod adapter;
mod reports;

use std::path::PathBuf;

use serde::Deserialize;

use self::adapter::TemplateAdapter;
use crate::error::RunnerError;
use crate::runner::ProcessAdapter;

/// The `[runner]` table of `tcst.toml`. Commands are split as a shell would, but no shell runs them.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    /// Prints a line per test, file or class: its id, and optionally a tab and what `run` calls it.
    list: String,
    /// Runs `{test}` (a word for each), `{tests}` (joined by commas) or those in `{tests_file}`.
    run: String,
    /// The JUnit file, directory or glob that `run` writes, unless it writes to `{report}`.
    report: Option<PathBuf>,
}

fn create_error(cause: &str) -> RunnerError {
    RunnerError::Unsupported(format!("[runner] in tcst.toml: {cause}"))
}

/// The words of the table's value `line` at `key`, with `command` in place of `{command}`.
fn split_words(key: &str, line: &str, command: &[String]) -> Result<Vec<String>, RunnerError> {
    let words = shlex::split(line)
        .ok_or_else(|| create_error(&format!("`{key}` has an unclosed quote")))?;
    let expand = |word: String| if word == "{command}" { command.to_vec() } else { vec![word] };
    let words: Vec<_> = words.into_iter().flat_map(expand).collect();
    if words.is_empty() { Err(create_error(&format!("`{key}` is empty"))) } else { Ok(words) }
}

impl Template {
    /// The adapter for one invocation. `command` is the user's, and may be empty.
    pub fn create_adapter(
        &self,
        command: &[String],
    ) -> Result<Box<dyn ProcessAdapter>, RunnerError> {
        if !["{test}", "{tests}", "{tests_file}"].iter().any(|name| self.run.contains(name)) {
            return Err(create_error("`run` must contain {test}, {tests} or {tests_file}"));
        }
        if self.report.is_some() == self.run.contains("{report}") {
            return Err(create_error("set either `report`, or {report} in `run`"));
        }
        if self.run.contains("{command}") == command.is_empty() {
            return Err(create_error(
                "`run` must contain {command} exactly when a command follows `--`",
            ));
        }
        let (list, run) =
            (split_words("list", &self.list, command)?, split_words("run", &self.run, command)?);
        Ok(Box::new(TemplateAdapter::new(list, run, self.report.clone())))
    }
}
