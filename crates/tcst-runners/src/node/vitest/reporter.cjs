// Streams Vitest's results to tcst, under the names that its JUnit reporter gives them.
"use strict";

const { describeError } = require("../session.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */

/** @param {unknown[]} errors */
function describeErrors(errors = []) {
  return errors.map(describeError).join("\n");
}

/** @param {RunnerObject} item A specification or a test module. */
function getFileKey(item) {
  const isTypeCheck =
    (item.task ?? item).pool === "typescript" || item.task?.meta?.typecheck === true;
  return JSON.stringify([item.project.name, item.moduleId, isTypeCheck]);
}

class Reporter {
  /** @type {Set<number>} */
  finishedUnits = new Set();
  /** @type {Set<number>} */
  #startedUnits = new Set();
  /** @type {Set<number>} */
  #failedUnits = new Set();
  /** @type {Set<number>} */
  #bailedUnits = new Set();
  /** @type {Map<number, RunnerObject>} */
  #endedModules = new Map();
  /** @type {Set<string>} */
  #reportedTestIds = new Set();
  #session;
  #vitest;
  #units;

  /**
   * @param {import("../session.cjs").Session} session
   * @param {RunnerObject} vitest
   * @param {RunnerObject[]} specifications The listed files.
   */
  constructor(session, vitest, specifications) {
    this.#session = session;
    this.#vitest = vitest;
    this.#units = new Map(
      specifications.map((specification, unit) => [getFileKey(specification), unit]),
    );
  }

  /** @param {RunnerObject} testModule */
  findUnit(testModule) {
    return this.#units.get(getFileKey(testModule));
  }

  /** @param {RunnerObject} testModule */
  onTestModuleQueued(testModule) {
    const unit = this.findUnit(testModule);
    if (unit === undefined || this.#startedUnits.has(unit)) return;
    this.#startedUnits.add(unit);
    this.#session.send({ unit_started: unit });
  }

  /** @param {RunnerObject} test */
  onTestCaseResult(test) {
    const unit = this.findUnit(test.module);
    if (unit === undefined || this.#reportedTestIds.has(test.id)) return;
    const { state, errors } = test.result();
    const hasRun = state === "passed" || state === "failed";
    // After --bail, Vitest reports the tests that never ran as skipped.
    if (!hasRun && this.#vitest.isCancelling) return void this.#bailedUnits.add(unit);
    this.onTestModuleQueued(test.module);
    this.#reportedTestIds.add(test.id);
    const { duration, flaky } = test.diagnostic() ?? {};
    const name = test.fullName;
    if (state === "failed")
      this.#reportFailure(unit, { name, milliseconds: duration, message: describeErrors(errors) });
    else
      this.#session.reportResult({
        unit,
        name,
        milliseconds: duration,
        outcome: hasRun ? (flaky ? "flaky" : "pass") : "skip",
      });
  }

  /** @param {RunnerObject} testModule */
  onTestModuleEnd(testModule) {
    const unit = this.findUnit(testModule);
    if (unit === undefined || this.#endedModules.has(unit)) return;
    this.onTestModuleQueued(testModule);
    this.#endedModules.set(unit, testModule);
    for (const test of testModule.children.allTests()) this.onTestCaseResult(test);
    for (const suite of testModule.children.allSuites()) {
      if (suite.errors().length > 0)
        this.#reportFailure(unit, {
          name: suite.fullName,
          message: describeErrors(suite.errors()),
        });
    }
    if (testModule.errors().length > 0 || (!testModule.ok() && !this.#failedUnits.has(unit))) {
      this.#reportFailure(unit, { message: describeErrors(testModule.errors()) });
    }
    // A file's coverage arrives later, and a cancellation must not lose that of a finished file.
    if (!this.#vitest.coverageProvider) this.#finishUnit(unit);
  }

  /** @param {RunnerObject} coverage The argument of the provider's `onAfterSuiteRun`. */
  onFileCoverage({ testFiles, projectName = "" }) {
    for (const [unit, { task }] of this.#endedModules) {
      if (testFiles.includes(task.name) && (task.projectName ?? "") === projectName)
        this.#finishUnit(unit);
    }
  }

  /**
   * Reports the files of a batch for which Vitest sent no final event.
   * @param {[number, RunnerObject][]} batch Units and their specifications.
   * @param {unknown} poolError Why the batch failed, if it did.
   */
  finishBatch(batch, poolError) {
    for (const [unit, { testModule }] of batch) {
      if (["passed", "failed", "skipped"].includes(testModule?.state()))
        this.onTestModuleEnd(testModule);
      if (this.#endedModules.has(unit)) {
        this.#finishUnit(unit);
      } else if (this.#startedUnits.has(unit) && poolError) {
        this.#reportFailure(unit, { message: describeError(poolError) });
        this.#finishUnit(unit);
      } else if (this.#startedUnits.has(unit)) {
        this.#session.send({ unit_paused: unit });
      }
    }
  }

  /**
   * @param {number} unit
   * @param {Omit<import("../types").Result, "outcome">} result
   */
  #reportFailure(unit, result) {
    this.#failedUnits.add(unit);
    this.#session.reportResult({ ...result, unit, outcome: "fail" });
  }

  /** @param {number} unit */
  #finishUnit(unit) {
    if (this.finishedUnits.has(unit)) return;
    this.finishedUnits.add(unit);
    this.#session.send(
      this.#bailedUnits.has(unit) ? { unit_paused: unit } : { unit_finished: unit },
    );
  }
}

exports.Reporter = Reporter;
