// Attaches to Vitest's command-line program.
"use strict";

const { readdirSync } = require("node:fs");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");

/** @typedef {import("../types").RunnerObject} RunnerObject */

const VITEST_SCRIPT = /^(.*[\\/]vitest)[\\/](?:vitest\.mjs|dist[\\/]cli\.js)$/;

/**
 * The `Vitest` class, which only a chunk with a hashed name exports in every supported version.
 * @param {string} packageDirectory
 * @returns {Promise<RunnerObject>}
 */
async function importVitestClass(packageDirectory) {
  const directory = join(packageDirectory, "dist", "chunks");
  const name = readdirSync(directory).find((chunkName) => /^cli-api\..*\.js$/.test(chunkName));
  const moduleExports = name ? await import(pathToFileURL(join(directory, name)).href) : {};
  return Object.values(moduleExports).find(
    (value) => typeof value === "function" && value.name === "Vitest",
  );
}

/**
 * @param {string} packageDirectory
 * @param {import("../session.cjs").Session} session
 */
async function patchVitest(packageDirectory, session) {
  const prototype = (await importVitestClass(packageDirectory).catch(() => undefined))?.prototype;
  if (!prototype) return session.bypass("tcst does not recognise the files of this Vitest version");
  const { start } = prototype;
  prototype.start = function (/** @type {string[] | undefined} */ filters) {
    prototype.start = start;
    return new (require("./run.cjs").VitestRun)(session, this, filters ?? []).start();
  };
}

/** @param {string} scriptPath */
function installHook(scriptPath) {
  const packageDirectory = VITEST_SCRIPT.exec(scriptPath)?.[1];
  if (!packageDirectory) return;
  const { version } = require(join(packageDirectory, "package.json"));
  const session = require("../session.cjs").Session.open("vitest", version);
  if (!session) return;
  if (session.measurementDirectory) {
    const end = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
    process.argv.splice(end, 0, "--coverage.enabled=true");
  }
  // Vitest's logger listens for SIGINT before the configuration loads. An earlier import could
  // precede the module loaders that the command registers, such as Yarn's.
  process.on("newListener", function onNewListener(eventName) {
    if (eventName !== "SIGINT") return;
    process.off("newListener", onNewListener);
    void patchVitest(packageDirectory, session);
  });
}

exports.installHook = installHook;
