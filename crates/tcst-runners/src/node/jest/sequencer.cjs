// Jest's `testSequencer`: the project's own, whose final order is the listing.
"use strict";

const { JestRun } = require("./run.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */

/** @param {RunnerObject} options */
module.exports = function createSequencer(options) {
  const run = /** @type {InstanceType<typeof JestRun>} */ (JestRun.current);
  const own = new run.ownSequencerClass(options);
  /** @type {RunnerObject[]} */
  let foundTests = [];
  return {
    shard: own.shard?.bind(own),

    /** @param {RunnerObject[]} tests */
    async sort(tests) {
      foundTests = [...tests];
      const sortedTests = await own.sort(tests);
      return run.globalConfig.onlyFailures
        ? sortedTests
        : run.listTests(sortedTests, foundTests, options);
    },

    /** @param {RunnerObject[]} tests */
    async allFailedTests(tests) {
      return run.listTests(await own.allFailedTests(tests), foundTests, options);
    },

    /** @param {RunnerObject[]} args */
    cacheResults(...args) {
      if (!run.session.config.is_auxiliary) own.cacheResults(...args);
    },
  };
};
