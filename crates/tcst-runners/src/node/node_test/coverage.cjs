// Adapts the coverage of `node --test` to partial runs, and measures files for `tcst collect`.
"use strict";

const { appendFileSync, readdirSync, readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { formatLine } = require("../channel.cjs");
const { loadCoverageParts, saveCoveragePart } = require("../coverage-files.cjs");
const {
  findAllLines,
  findExecutedLines,
  findSpans,
  takeProcessCoverage,
} = require("../v8-lines.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */
/** @typedef {import("../session.cjs").Session} Session */

/**
 * Makes the reports and thresholds apply to the whole suite, or not at all.
 * @param {Session} session
 * @param {RunnerObject} harness
 */
function deferCoverage(session, harness) {
  const summarize = harness.coverage;
  const directory = String(process.env.NODE_V8_COVERAGE);
  harness.coverage = () => {
    const earlierFiles = session.isPartial ? [] : loadCoverageParts(session).flat();
    saveCoveragePart(session, () =>
      readdirSync(directory).map((name) => readFileSync(join(directory, name), "utf8")),
    );
    // Node reads only files that are named like this.
    earlierFiles.forEach((text, index) =>
      writeFileSync(join(directory, `coverage-0-${Date.now()}-${index}.json`), text),
    );
    // This also removes the directory.
    const summary = summarize();
    return session.isPartial ? null : summary;
  };
}

/**
 * Saves the lines that the processes of the file `selector` executed, as `line_coverage.rs` reads them.
 * @param {Session} session
 * @param {string} selector
 * @param {string} directory Their NODE_V8_COVERAGE.
 */
function saveFileLines(session, selector, directory) {
  for (const { url, source, functions } of takeProcessCoverage(directory)) {
    const spans = findSpans(url, source);
    const executed = findExecutedLines(
      spans,
      functions.flatMap(({ ranges }) => ranges),
    );
    const sample = { selectors: [selector], executed, executable: findAllLines(spans) };
    appendFileSync(join(String(session.measurementDirectory), "lines.jsonl"), formatLine(sample));
  }
}

exports.deferCoverage = deferCoverage;
exports.saveFileLines = saveFileLines;
