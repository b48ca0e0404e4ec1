// Loads the hook of each runner that tcst installed in this directory.
"use strict";

const { existsSync, readdirSync, realpathSync } = require("node:fs");
const { join } = require("node:path");
const { restoreShim } = require("./environment.cjs");
const { markOuterThreshold } = require("./outer-coverage.cjs");

/** The real path of the process's script, or an empty string for `node -e` and the like. */
function findScriptPath() {
  const path = process.argv[1] ?? "";
  return existsSync(path) ? realpathSync(path) : "";
}

function installHooks() {
  restoreShim();
  const scriptPath = findScriptPath();
  markOuterThreshold(scriptPath);
  for (const name of readdirSync(__dirname)) {
    const hookPath = join(__dirname, name, "hook.cjs");
    if (existsSync(hookPath)) require(hookPath).installHook(scriptPath);
  }
}

exports.installHooks = installHooks;
