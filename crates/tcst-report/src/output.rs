//! Writes the report's directory.

use std::path::{Path, PathBuf};

use crate::export::{ReportError, write_file};
use crate::page::render_page;
use crate::report::Report;

impl Report<'_> {
    /// Writes `index.html` to `directory`, with each plot as SVG and all data as CSV. Returns the
    /// page's path.
    pub fn write_directory(&self, directory: &Path) -> Result<PathBuf, ReportError> {
        let page = render_page(self);
        for (name, contents) in &page.attachments {
            write_file(&directory.join(name), contents)?;
        }
        self.write_metrics(&directory.join("metrics.csv"))?;
        let page_path = directory.join("index.html");
        write_file(&page_path, page.html.as_bytes())?;
        Ok(page_path)
    }
}
