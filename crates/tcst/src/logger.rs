//! Prints the log messages of tcst's own crates on standard error.

use std::io::Write;

use clap::builder::styling::AnsiColor;
use log::{Level, LevelFilter, Log, Metadata, Record};
use tcst_project::text::escape_control_characters;

struct StderrLogger;

impl Log for StderrLogger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("tcst")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let format_label = |label, color: AnsiColor| {
            let style = color.on_default().bold();
            format!("{style}{label}:{style:#} ")
        };
        let label = match record.level() {
            Level::Error => format_label("error", AnsiColor::Red),
            Level::Warn => format_label("warning", AnsiColor::Yellow),
            _ => String::new(),
        };
        let message = record.args().to_string();
        let lines: Vec<_> = message.lines().map(escape_control_characters).collect();
        let _ = writeln!(anstream::stderr().lock(), "{label}{}", lines.join("\n"));
    }

    fn flush(&self) {}
}

/// Installs the logger, unless the process already has one.
pub fn install_logger() {
    if log::set_logger(&StderrLogger).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}
