// Adapts Vitest's coverage provider to partial runs, and to `tcst collect`.
"use strict";

const { resolve } = require("node:path");
const { loadCoverageParts, saveCoveragePart, saveUnitCoverage } = require("../coverage-files.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */
/** @typedef {import("../session.cjs").Session} Session */

/**
 * Merges `part` into `coverageMap`. The placeholder for a file that no test loaded has other
 * functions and branches than measured data, so it is replaced.
 * @param {RunnerObject} coverageMap
 * @param {Record<string, RunnerObject>} part
 */
function mergePart(coverageMap, part) {
  const isExecuted = (/** @type {RunnerObject} */ file) =>
    [...Object.values(file.s), ...Object.values(file.f)].some((count) => count > 0);
  for (const [path, file] of Object.entries(part)) {
    const ownFile = coverageMap.data[path];
    if (ownFile && !isExecuted(ownFile)) delete coverageMap.data[path];
    else if (ownFile && !isExecuted(file)) continue;
    coverageMap.addFileCoverage(file);
  }
}

/**
 * Makes the reports and thresholds apply to the whole suite, or not at all.
 * @param {Session} session
 * @param {RunnerObject} provider
 */
function deferCoverage(session, provider) {
  const generateCoverage = provider.generateCoverage.bind(provider);
  const reportCoverage = provider.reportCoverage.bind(provider);
  provider.generateCoverage = async (/** @type {RunnerObject} */ options) => {
    const parts = session.isPartial ? [] : loadCoverageParts(session);
    const coverageMap = await generateCoverage({ ...options, allTestsRun: !session.isPartial });
    saveCoveragePart(session, () => coverageMap);
    parts.forEach((part) => mergePart(coverageMap, part));
    return coverageMap;
  };
  provider.reportCoverage = (
    /** @type {RunnerObject} */ coverageMap,
    /** @type {RunnerObject} */ options,
  ) => {
    if (session.isPartial) return provider.cleanAfterRun?.();
    // With `allTestsRun`, `thresholds.autoUpdate` rewrites the configuration.
    return reportCoverage(coverageMap, { ...options, allTestsRun: !session.config.is_auxiliary });
  };
}

/**
 * Saves the coverage of each test file separately, and writes no report.
 * @param {Session} session
 * @param {RunnerObject} vitest
 * @param {(specification: {moduleId: string}) => string} getSelector
 */
function measureFiles(session, vitest, getSelector) {
  const provider = vitest.coverageProvider;
  const generateCoverage = provider.generateCoverage.bind(provider);
  const onAfterSuiteRun = provider.onAfterSuiteRun.bind(provider);
  let conversions = Promise.resolve();
  /** @param {RunnerObject} coverage */
  const convert = async (coverage) => {
    provider.coverageFiles = new Map();
    await onAfterSuiteRun(coverage);
    const coverageMap = await generateCoverage({ allTestsRun: false });
    const { root } = vitest.getProjectByName(coverage.projectName ?? "").config;
    for (const name of coverage.testFiles)
      saveUnitCoverage(session, getSelector({ moduleId: resolve(root, name) }), coverageMap);
  };
  provider.onAfterSuiteRun = (/** @type {RunnerObject} */ coverage) => {
    conversions = conversions.then(() => convert(coverage));
  };
  provider.generateCoverage = () => conversions;
  provider.reportCoverage = () => {};
}

exports.deferCoverage = deferCoverage;
exports.measureFiles = measureFiles;
