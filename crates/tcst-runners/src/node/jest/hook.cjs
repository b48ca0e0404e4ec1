// Attaches to Jest in any process that calls `runCLI`, as `jest` and `react-scripts test` do.
"use strict";

const Module = /** @type {any} */ (require("node:module"));

/** @typedef {import("../types").RunnerObject} RunnerObject */

/**
 * Replaces one export of the package `packageName` for the modules that load it from now on. Jest's
 * exports cannot be assigned.
 * @param {string} packageName
 * @param {string} exportName
 * @param {(exports: RunnerObject, getPackagePath: () => string) => unknown} createExport
 */
function replaceExport(packageName, exportName, createExport) {
  const loadModule = Module._load;
  Module._load = function (/** @type {any[]} */ ...args) {
    const moduleExports = loadModule.apply(this, args);
    const [request, parent] = args;
    if (request !== packageName) return moduleExports;
    const value = createExport(moduleExports, () => Module._resolveFilename(request, parent));
    const descriptors = Object.getOwnPropertyDescriptors(moduleExports);
    return Object.defineProperties(
      {},
      { ...descriptors, [exportName]: { value, enumerable: true } },
    );
  };
}

function installHook() {
  replaceExport("@jest/core", "runCLI", (core, getCorePath) => (/** @type {any[]} */ ...args) => {
    const session = require("../session.cjs").Session.open("jest", core.getVersion());
    if (!session) return core.runCLI(...args);
    const run = require("./run.cjs").JestRun.create(session, core, getCorePath(), args[0]);
    replaceExport(
      "jest-config",
      "readConfigs",
      (jestConfig) =>
        async (/** @type {any[]} */ ...configArgs) =>
          run.adaptConfigs(await jestConfig.readConfigs(...configArgs)),
    );
    return run.supervise(() => core.runCLI(...args));
  });
}

exports.installHook = installHook;
