// The environment variables that tcst adds, which a runner's tests must not inherit.
"use strict";

const { existsSync } = require("node:fs");
const { delimiter, join } = require("node:path");

// `__dirname` has symbolic links resolved, unlike the paths in the variables.
const PRELOAD_OPTION = / ?--require[ =]"?(?:(?! --)[^"])*tcst-node[\\/]+preload\.cjs"?/g;
const SHIM_DIRECTORY = /tcst-node[\\/]bin$/;

/** Puts the `node` shim back on PATH for child processes, since the shim removes itself. */
function restoreShim() {
  const shimDirectory = join(__dirname, "bin");
  const directories = (process.env.PATH ?? "").split(delimiter);
  if (!existsSync(shimDirectory) || directories.some((path) => SHIM_DIRECTORY.test(path))) return;
  process.env.PATH = [shimDirectory, ...directories].join(delimiter);
}

/** Removes everything that tcst added, and returns the values that a session needs. */
function takeVariables() {
  const { env } = process;
  const variables = {
    channelDirectory: env.TCST_CHANNEL,
    measurementDirectory: env.TCST_MEASUREMENT_DIRECTORY,
    hasOuterThreshold: env.TCST_COVERAGE_THRESHOLD !== undefined,
  };
  delete env.TCST_CHANNEL;
  delete env.TCST_MEASUREMENT_DIRECTORY;
  delete env.TCST_COVERAGE_THRESHOLD;
  env.NODE_OPTIONS = (env.NODE_OPTIONS ?? "").replace(PRELOAD_OPTION, "").trimStart();
  if (env.NODE_OPTIONS === "") delete env.NODE_OPTIONS;
  const directories = env.PATH?.split(delimiter).filter((path) => !SHIM_DIRECTORY.test(path));
  if (directories) env.PATH = directories.join(delimiter);
  return variables;
}

exports.restoreShim = restoreShim;
exports.takeVariables = takeVariables;
