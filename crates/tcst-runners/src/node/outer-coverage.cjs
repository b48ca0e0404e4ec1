// Thresholds of c8 and nyc. They check in a process of their own, so a plugin cannot omit the check.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const { dirname, join } = require("node:path");

const TOOL_SCRIPT = /[\\/](c8|nyc)[\\/]bin[\\/]\1\.js$/;
const THRESHOLD_OPTION = /check-?coverage(?!["']?\s*[:=]\s*false)|--100\b|"100"\s*:\s*true/i;
const CONFIG_OPTION = /^(?:-c|--config|--nycrc-path)(?:=(.*))?$/;
const CONFIG_NAMES = [
  // Its scripts count too, since a later step may run `c8 check-coverage`.
  "package.json",
  ".c8rc",
  ".c8rc.json",
  ".nycrc",
  ".nycrc.json",
  ".nycrc.yml",
  ".nycrc.yaml",
  "nyc.config.js",
  "nyc.config.cjs",
  "nyc.config.mjs",
];

/**
 * The nearest file called `name` in `directory` or above it.
 * @param {string} name
 * @param {string} directory
 * @returns {string[]}
 */
function findUpwards(name, directory) {
  if (existsSync(join(directory, name))) return [join(directory, name)];
  return dirname(directory) === directory ? [] : findUpwards(name, dirname(directory));
}

/**
 * In c8 or nyc with a threshold, sets a variable for the runner that it starts.
 * @param {string} scriptPath
 */
function markOuterThreshold(scriptPath) {
  if (!TOOL_SCRIPT.test(scriptPath)) return;
  const args = process.argv.slice(2);
  const namedPaths = args.flatMap((arg, index) => {
    const match = CONFIG_OPTION.exec(arg);
    return match ? [match[1] ?? args[index + 1]] : [];
  });
  const paths = [
    ...namedPaths,
    ...CONFIG_NAMES.flatMap((name) => findUpwards(name, process.cwd())),
  ];
  const configs = paths.filter(existsSync).map((path) => readFileSync(path, "utf8"));
  if ([...args, ...configs].some((text) => THRESHOLD_OPTION.test(text))) {
    process.env.TCST_COVERAGE_THRESHOLD = "1";
  }
}

/** Whether nyc started this process with a threshold, which may come from a shared preset. */
function hasNycThreshold() {
  return /"checkCoverage":true/.test(process.env.NYC_CONFIG ?? "");
}

exports.hasNycThreshold = hasNycThreshold;
exports.markOuterThreshold = markOuterThreshold;
