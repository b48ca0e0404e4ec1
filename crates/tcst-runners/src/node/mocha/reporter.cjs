// Streams the results of a serial Mocha run to tcst.
"use strict";

const { getSelector } = require("./listing.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */

// Mocha rounds a quick test down to zero. This is taken before a test can fake the clock.
const getNanoseconds = process.hrtime.bigint;

/** @param {bigint} start */
function getMillisecondsSince(start) {
  return Number(getNanoseconds() - start) / 1e6;
}

/**
 * Whether `hook` is a before-all or after-all hook.
 * @param {RunnerObject} hook
 */
function isSharedHook(hook) {
  return hook.parent._beforeAll.includes(hook) || hook.parent._afterAll.includes(hook);
}

/** A unit lasts from its suites' before-all hooks to the last hook before the next unit. */
class Reporter {
  /** @type {Set<number>} */
  finishedUnits = new Set();
  /** @type {{unit: number, hasResult: boolean} | undefined} */
  #current;
  /** @type {{unit: number, fixture: number, start: bigint} | undefined} */
  #runningFixture;
  #testStart = 0n;
  #session;
  #listing;
  #getRequestedUnits;
  #staticallySkippedTests;

  /**
   * @param {import("../session.cjs").Session} session
   * @param {import("./listing.cjs").Listing} listing
   * @param {(suite: RunnerObject) => number[]} getRequestedUnits The units of the batch below `suite`.
   */
  constructor(session, listing, getRequestedUnits) {
    this.#session = session;
    this.#listing = listing;
    this.#getRequestedUnits = getRequestedUnits;
    this.#staticallySkippedTests = new Set(listing.tests.filter((test) => test.isPending()));
  }

  /** @param {RunnerObject} runner */
  listenTo(runner) {
    runner.on(
      "suite",
      (/** @type {RunnerObject} */ suite) =>
        suite.root || this.#startUnit(this.#getRequestedUnits(suite)[0]),
    );
    runner.on("test", (/** @type {RunnerObject} */ test) => {
      this.#startUnit(this.#listing.findUnit(test));
      this.#testStart = getNanoseconds();
    });
    runner.on("hook", (/** @type {RunnerObject} */ hook) => this.#startFixture(hook));
    runner.on("hook end", () => this.#finishFixture());
    runner.on("pass", (/** @type {RunnerObject} */ test) =>
      this.#reportTest(test, test.currentRetry() > 0 ? "flaky" : "pass"),
    );
    runner.on("pending", (/** @type {RunnerObject} */ test) => this.#reportSkip(test));
    runner.on("fail", (/** @type {RunnerObject} */ runnable, /** @type {unknown} */ error) =>
      this.#reportFailure(runnable, error),
    );
  }

  /** @param {number | undefined} unit */
  #startUnit(unit) {
    if (unit === undefined || unit === this.#current?.unit || this.finishedUnits.has(unit)) return;
    this.finishUnit();
    this.#current = { unit, hasResult: false };
    this.#session.send({ unit_started: unit });
  }

  /** Ends the current unit. One that has no result stays pending. */
  finishUnit() {
    if (!this.#current) return;
    const { unit, hasResult } = this.#current;
    this.#current = undefined;
    if (hasResult) this.finishedUnits.add(unit);
    this.#session.send(hasResult ? { unit_finished: unit } : { unit_paused: unit });
  }

  /** Leaves the current unit running, as a cancellation found it. */
  abandonUnit() {
    this.#current = this.#runningFixture = undefined;
  }

  /** @param {RunnerObject} hook */
  #startFixture(hook) {
    const fixture = this.#listing.fixtures.get(hook.parent);
    if (fixture === undefined || !this.#current || !isSharedHook(hook)) return;
    const { unit } = this.#current;
    this.#runningFixture = { unit, fixture, start: getNanoseconds() };
    this.#session.send({ fixture_started: { unit, fixture } });
  }

  #finishFixture() {
    if (!this.#runningFixture) return;
    const { unit, fixture, start } = this.#runningFixture;
    this.#runningFixture = undefined;
    this.#session.send({
      fixture_finished: { unit, fixture, seconds: getMillisecondsSince(start) / 1000 },
    });
  }

  /**
   * @param {RunnerObject} test
   * @param {import("../types").Outcome} outcome
   * @param {any} [error]
   */
  #reportTest(test, outcome, error) {
    const unit = this.#listing.findUnit(test);
    const isRunning =
      unit === undefined || (unit === this.#current?.unit && !this.#current?.hasResult);
    const milliseconds =
      isRunning && outcome !== "skip" ? getMillisecondsSince(this.#testStart) : null;
    if (this.#current && unit === this.#current.unit) this.#current.hasResult = true;
    const target = unit === undefined ? { selector: getSelector(test) } : { unit };
    this.#session.reportResult({ ...target, outcome, milliseconds, message: error });
  }

  /** @param {RunnerObject} test */
  #reportSkip(test) {
    const unit = this.#listing.findUnit(test);
    this.#startUnit(unit);
    if (unit !== undefined && !this.#staticallySkippedTests.has(test))
      this.#session.send({ skipped_at_runtime: unit });
    this.#reportTest(test, "skip");
  }

  /**
   * @param {RunnerObject} runnable
   * @param {unknown} error
   */
  #reportFailure(runnable, error) {
    if (runnable.type === "test") {
      // Under --forbid-pending, a test fails without starting.
      if (runnable.isPending()) this.#failUnit(this.#listing.findUnit(runnable), error);
      else this.#reportTest(runnable, "fail", error);
    } else if (runnable.type === "hook") {
      this.#finishFixture();
      this.#findAffectedUnits(runnable).forEach((unit) => this.#failUnit(unit, error));
    } else {
      this.#failUnit(undefined, error);
    }
  }

  /**
   * The units that fail with `hook`; `undefined` stands for the run itself.
   * @param {RunnerObject} hook
   * @returns {(number | undefined)[]}
   */
  #findAffectedUnits(hook) {
    const suite = hook.parent;
    if (!isSharedHook(hook)) return [this.#current?.unit];
    if (suite.root) return [undefined];
    const units = this.#getRequestedUnits(suite);
    if (!suite._afterAll.includes(hook)) return units.length > 0 ? units : [undefined];
    // An after-all hook may need every test of its suite. After a cancellation, the exit code alone
    // keeps the passes pending. For a run error, tcst checks the whole suite.
    if (this.#session.isCancelled()) return [];
    return [units.length === this.#listing.getUnits(suite).length ? units.at(-1) : undefined];
  }

  /**
   * @param {number | undefined} unit
   * @param {any} error
   */
  #failUnit(unit, error) {
    if (unit === undefined) return this.#session.reportError("execution", error);
    this.#startUnit(unit);
    if (this.#current?.unit === unit) this.#current.hasResult = true;
    return this.#session.reportResult({ unit, outcome: "fail", message: error });
  }
}

exports.Reporter = Reporter;
exports.isSharedHook = isSharedHook;
