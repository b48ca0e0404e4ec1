// Which of Jest's options hide part of the suite, or run no suite.
"use strict";

/** @typedef {import("../types").RunnerObject} RunnerObject */

const BYPASSED_OPTIONS = [
  "watch",
  "watchAll",
  "listTests",
  "collectTests",
  "showConfig",
  "clearCache",
];
const FILTER_ARGUMENTS = [
  "testNamePattern",
  "selectProjects",
  "ignoreProjects",
  "testPathIgnorePatterns",
  "filter",
];
const FILTER_SETTINGS = [
  "onlyChanged",
  "lastCommit",
  "changedSince",
  "onlyFailures",
  "findRelatedTests",
];

/**
 * Why tcst must leave this run alone, if it must.
 * @param {RunnerObject} argv
 * @param {RunnerObject} globalConfig
 */
function findBypassReason(argv, globalConfig) {
  const option = BYPASSED_OPTIONS.find((name) => argv[name] || globalConfig[name]);
  if (option) return `--${option} is set`;
  return globalConfig.testFailureExitCode === 0 ? "`testFailureExitCode` is 0" : undefined;
}

/**
 * Whether the command line leaves out tests of the configured suite.
 * @param {RunnerObject} core The exports of `@jest/core`.
 * @param {RunnerObject} argv
 * @param {RunnerObject} globalConfig
 * @param {RunnerObject[]} contexts
 * @param {RunnerObject[]} foundTests The files that the path arguments matched.
 */
function isFiltered(core, argv, globalConfig, contexts, foundTests) {
  if (
    FILTER_ARGUMENTS.some((name) => argv[name]) ||
    FILTER_SETTINGS.some((name) => globalConfig[name])
  )
    return true;
  if (globalConfig.shard?.shardCount > 1) return true;
  if (!argv._?.length && !argv.testPathPattern && !argv.testPathPatterns) return false;
  const foundPaths = new Set(foundTests.map((test) => test.path));
  return contexts.some((context) => {
    const source = new core.SearchSource(context);
    const isOmitted = (/** @type {string} */ path) =>
      !foundPaths.has(path) && source.isTestFilePath(path);
    return context.hasteFS.getAllFiles().some(isOmitted);
  });
}

exports.findBypassReason = findBypassReason;
exports.isFiltered = isFiltered;
