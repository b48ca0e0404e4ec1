// Whether Mocha's arguments hide part of the suite.
"use strict";

const { omitsTestFile } = require("../omitted-files.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */

/**
 * @param {RunnerObject} mocha
 * @param {{spec?: string[], ignore?: string[]}} options The parsed command line and configuration.
 */
function isFiltered(mocha, { spec = [], ignore = [] }) {
  const hasIgnoreArgument = process.argv.some((arg) => /^--(ignore|exclude)(=|$)/.test(arg));
  if (mocha.options.grep || hasIgnoreArgument || mocha.suite.hasOnly()) return true;
  // Arguments add to the paths of a configuration file.
  const isConfigured =
    ignore.length > 0 || spec.some((/** @type {string} */ path) => !process.argv.includes(path));
  return !isConfigured && omitsTestFile(mocha.files, spec);
}

exports.isFiltered = isFiltered;
