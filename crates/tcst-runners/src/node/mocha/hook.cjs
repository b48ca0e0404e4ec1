// Attaches to Mocha's command-line program.
"use strict";

const { existsSync } = require("node:fs");
const { join } = require("node:path");

const MOCHA_SCRIPT = /^(.*[\\/]mocha)[\\/](?:bin[\\/]_?mocha(?:\.js)?|lib[\\/]cli[\\/]cli\.js)$/;

/** @param {string} scriptPath */
function installHook(scriptPath) {
  const packageDirectory = MOCHA_SCRIPT.exec(scriptPath)?.[1];
  if (!packageDirectory) return;
  const paths = ["cjs", "js"].map((extension) =>
    join(packageDirectory, "lib", "cli", `run-helpers.${extension}`),
  );
  const helpersPath = paths.find(existsSync);
  if (!helpersPath) return;
  const helpers = require(helpersPath);
  const { handleRequires, runMocha } = helpers;
  /** @type {import("./run.cjs").MochaRun | undefined} */
  let run;
  // Given options for Node, Mocha starts itself again. Only the second process gets this far.
  helpers.handleRequires = (/** @type {unknown[]} */ ...args) => {
    const { version } = require(join(packageDirectory, "package.json"));
    const session = require("../session.cjs").Session.open("mocha", version);
    if (!session) return handleRequires(...args);
    run = new (require("./run.cjs").MochaRun)(session);
    return run.supervise(() => handleRequires(...args));
  };
  helpers.runMocha = (/** @type {unknown} */ mocha, /** @type {unknown} */ options) => {
    run?.attach(mocha, options);
    return run ? run.supervise(() => runMocha(mocha, options)) : runMocha(mocha, options);
  };
}

exports.installHook = installHook;
