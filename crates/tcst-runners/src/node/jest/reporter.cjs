// Streams Jest's results to tcst, under the names that jest-junit gives them.
"use strict";

const { readFileSync } = require("node:fs");

/** @typedef {import("../types").RunnerObject} RunnerObject */

/**
 * @param {RunnerObject} result
 * @returns {import("../types").Result}
 */
function convertResult({ status, invocations, ancestorTitles, title, failureMessages }) {
  const passingOutcome = invocations > 1 ? "flaky" : "pass";
  return {
    name: `${ancestorTitles.join(" ")} ${title}`,
    outcome: status === "passed" ? passingOutcome : status === "failed" ? "fail" : "skip",
    message: failureMessages?.join("\n"),
  };
}

/**
 * Whether a failure in `test` may be followed by a retry, which Jest's events do not say.
 * @param {RunnerObject} test
 */
function mayRetry({ path, context }) {
  const paths = [path, ...context.config.setupFilesAfterEnv];
  return paths.some((file) => readFileSync(file, "utf8").includes("retryTimes"));
}

class Reporter {
  hasRunCompleted = false;
  #session;
  #units;
  /**
   * The files that are running, and whether a failure of theirs has been sent.
   * @type {Map<RunnerObject, boolean>}
   */
  #runningTests = new Map();

  /**
   * @param {import("../session.cjs").Session} session
   * @param {RunnerObject[]} tests The listed files.
   */
  constructor(session, tests) {
    this.#session = session;
    this.#units = new Map(tests.map((test, unit) => [test, unit]));
  }

  /** @param {RunnerObject} test */
  onTestFileStart(test) {
    if (!this.#units.has(test)) return;
    this.#runningTests.set(test, false);
    this.#session.send({ unit_started: this.#units.get(test) });
  }

  /**
   * Sends a failure before its file ends, so that it survives a cancellation.
   * @param {{path: string}} file
   * @param {RunnerObject} result
   */
  onTestCaseResult({ path }, result) {
    if (result.status !== "failed" || this.#session.isCancelled()) return;
    const test = [...this.#runningTests.keys()].find((running) => running.path === path);
    if (!test || mayRetry(test)) return;
    this.#runningTests.set(test, true);
    this.#session.reportResult({ ...convertResult(result), unit: this.#units.get(test) });
  }

  /**
   * @param {RunnerObject} test
   * @param {RunnerObject} fileResult
   */
  onTestFileResult(test, { testResults, testExecError, failureMessage }) {
    const unit = this.#units.get(test);
    if (unit === undefined) return;
    /** @type {import("../types").Result[]} */
    const results = testResults.map((/** @type {RunnerObject} */ result) => ({
      ...convertResult(result),
      milliseconds: result.duration,
    }));
    if (testExecError)
      results.push({ outcome: "fail", message: failureMessage ?? testExecError.message });
    // A module that `mayRetry` does not read has turned retries on.
    if (this.#runningTests.get(test) && results.some(({ outcome }) => outcome === "flaky")) {
      this.#session.send({ unit_retried: unit });
    }
    this.#runningTests.delete(test);
    for (const result of results) this.#session.reportResult({ ...result, unit });
    this.#session.send({ unit_finished: unit });
  }

  onRunComplete() {
    this.hasRunCompleted = true;
  }
}

exports.Reporter = Reporter;
