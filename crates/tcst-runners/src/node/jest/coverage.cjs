// Adapts Jest's CoverageReporter to partial runs, and to `tcst collect`.
"use strict";

const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { loadCoverageParts, saveCoveragePart, saveUnitCoverage } = require("../coverage-files.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */
/** @typedef {import("../session.cjs").Session} Session */

/**
 * The reporter's data before conversion, since only that merges exactly. It includes the source maps
 * of the V8 provider, which are files in this machine's cache.
 * @param {RunnerObject} reporter
 */
function exportData(reporter) {
  const v8Results = reporter._v8CoverageResults;
  /** @type {Set<string>} */
  const paths = new Set(
    v8Results
      .flat()
      .map((/** @type {RunnerObject} */ script) => script.codeTransformResult?.sourceMapPath),
  );
  const sourceMaps = [...paths]
    .filter((path) => path && existsSync(path))
    .map((path) => [path, readFileSync(path, "utf8")]);
  return { istanbul: reporter._coverageMap, v8Results, sourceMaps };
}

/**
 * @param {RunnerObject} reporter
 * @param {ReturnType<typeof exportData>} data
 * @param {string} pathPrefix Where to write the source maps.
 */
function importData(reporter, { istanbul, v8Results, sourceMaps }, pathPrefix) {
  const localPaths = new Map(
    sourceMaps.map(([path], index) => [path, `${pathPrefix}-${index}.map`]),
  );
  sourceMaps.forEach(([path, text]) => writeFileSync(String(localPaths.get(path)), text));
  for (const { codeTransformResult } of v8Results.flat()) {
    if (codeTransformResult)
      codeTransformResult.sourceMapPath = localPaths.get(codeTransformResult.sourceMapPath);
  }
  reporter._coverageMap.merge(istanbul);
  reporter._v8CoverageResults.push(...v8Results);
}

/**
 * Makes the reports and thresholds apply to the whole suite, or not at all.
 * @param {Session} session
 * @param {RunnerObject} reporter
 */
function deferCoverage(session, reporter) {
  const onRunComplete = reporter.onRunComplete.bind(reporter);
  reporter.onRunComplete = async (/** @type {unknown[]} */ ...args) => {
    const parts = session.isPartial ? [] : loadCoverageParts(session);
    saveCoveragePart(session, () => exportData(reporter));
    if (session.isPartial) return;
    parts.forEach((part, index) =>
      importData(reporter, part, join(session.temporaryDirectory, `${session.name}-${index}`)),
    );
    await onRunComplete(...args);
    if (reporter.getLastError())
      session.reportError("suite_check", reporter.getLastError().message);
  };
}

/**
 * Saves the coverage of each test file separately, and writes no report.
 * @param {Session} session
 * @param {RunnerObject} reporter
 * @param {(test: RunnerObject) => string} getSelector
 */
function measureFiles(session, reporter, getSelector) {
  reporter.onRunComplete = () => {};
  reporter.onTestResult = async (
    /** @type {RunnerObject} */ test,
    /** @type {RunnerObject} */ result,
  ) => {
    const fileReporter = new reporter.constructor(reporter._globalConfig, reporter._context);
    fileReporter.onTestResult(test, result);
    saveUnitCoverage(session, getSelector(test), (await fileReporter._getCoverageResult()).map);
  };
}

exports.deferCoverage = deferCoverage;
exports.measureFiles = measureFiles;
