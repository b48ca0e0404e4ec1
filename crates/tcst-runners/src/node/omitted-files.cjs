// Whether path arguments narrow the suite, for runners whose usual configuration is such arguments.
"use strict";

const { readdirSync, readFileSync, statSync } = require("node:fs");
const { dirname, extname, join, resolve } = require("node:path");

const TEST_DECLARATION = /^\s*(describe|context|suite|it|specify|test)\s*\(\s*["'`]/m;

/**
 * Whether a file with tests is left out, from `test/` or from beside a file that an argument names.
 * @param {string[]} files What the runner found.
 * @param {string[]} pathArguments
 */
function omitsTestFile(files, pathArguments) {
  if (pathArguments.length === 0) return false;
  const foundPaths = new Set(files.map((file) => resolve(file)));
  const namedPaths = pathArguments
    .map((path) => resolve(path))
    .filter((path) => foundPaths.has(path));
  const extensions = new Set(files.map((file) => extname(file)));
  const isOmittedTestFile = (/** @type {string} */ path) =>
    !foundPaths.has(path) &&
    extensions.has(extname(path)) &&
    statSync(path, { throwIfNoEntry: false })?.isFile() &&
    TEST_DECLARATION.test(readFileSync(path, "utf8"));
  return [...new Set([resolve("test"), ...namedPaths.map((path) => dirname(path))])]
    .filter((directory) => statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    .some((directory) =>
      readdirSync(directory).some((name) => isOmittedTestFile(join(directory, name))),
    );
}

exports.omitsTestFile = omitsTestFile;
