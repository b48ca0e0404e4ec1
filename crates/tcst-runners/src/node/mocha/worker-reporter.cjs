// The reporter in Mocha's parallel workers. The main process hears of a file only at its end, so this
// sends each failure to tcst at once, and a cancellation cannot lose it.
"use strict";

const { appendFileSync } = require("node:fs");
const { formatLine } = require("../channel.cjs");
const { describeError } = require("../session.cjs");
const { getTitles } = require("./listing.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */

/**
 * @param {RunnerObject} runner
 * @param {RunnerObject} options
 */
module.exports = function createReporter(runner, options) {
  const { unit, eventsPath, reporterPath } = options.tcst;
  runner.on("fail", (/** @type {RunnerObject} */ runnable, /** @type {unknown} */ error) => {
    const result = { unit, ...getTitles(runnable), outcome: "fail", message: describeError(error) };
    try {
      appendFileSync(eventsPath, formatLine({ test_finished: result }));
    } catch {
      // A test has mocked the file system. The main process reports the failure later.
    }
  });
  return new (require(reporterPath))(runner, options);
};
