// Makes Mocha's serial runner run tcst's batches, inside one pass of the root hooks.
"use strict";

const { setImmediate } = require("node:timers");
const { getAncestors } = require("./listing.cjs");
const { Reporter, isSharedHook } = require("./reporter.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */
/** @typedef {(failedSuite?: RunnerObject) => void} SuiteCallback */

const TEST_EVENTS = new Set(["test", "pass", "pending", "retry", "test end"]);

class SerialScheduler {
  /**
   * The units that are running, all from one top-level suite.
   * @type {Set<number>}
   */
  #segment = new Set();
  /**
   * The rest of the batch.
   * @type {{suite: RunnerObject, units: number[]}[]}
   */
  #waitingSegments = [];
  #isCancelled = false;
  #session;
  #listing;
  #runner;
  #reporter;
  #runTests;

  /**
   * @param {import("../session.cjs").Session} session
   * @param {import("./listing.cjs").Listing} listing
   * @param {RunnerObject} runner Before it starts the root suite.
   */
  constructor(session, listing, runner) {
    this.#session = session;
    this.#listing = listing;
    this.#runner = runner;
    this.#reporter = new Reporter(session, listing, (suite) =>
      listing.getUnits(suite).filter((unit) => this.#segment.has(unit)),
    );
    this.#runTests = runner.runTests.bind(runner);
  }

  /** Whether every listed test has run, so that every after-all hook has. */
  get hasRunAllTests() {
    return this.#reporter.finishedUnits.size === this.#listing.tests.length;
  }

  install() {
    const runner = this.#runner;
    this.#reporter.listenTo(runner);
    this.#deferCleanup();
    this.#loadBatch();
    runner.grepTotal = (/** @type {RunnerObject} */ suite) => this.#countSelectedTests(suite);
    runner.runTests = (/** @type {RunnerObject} */ suite, /** @type {SuiteCallback} */ done) =>
      suite.root ? this.#runNextSegment(done) : this.#runSelectedTests(suite, done);
    void this.#session.cancellation.then(() => this.#cancel());
  }

  /** Mocha drops a suite's functions when it ends, but a later batch may enter the suite again. */
  #deferCleanup() {
    this.#runner.on("suite", (/** @type {RunnerObject} */ suite) => {
      suite.cleanReferences = () => {
        const hasEnded = (/** @type {number} */ unit) =>
          this.#listing.tests[unit].state !== undefined;
        delete suite.cleanReferences;
        if (suite.root || this.#listing.getUnits(suite).every(hasEnded)) suite.cleanReferences();
      };
    });
  }

  /** @param {RunnerObject} test */
  #isSelected(test) {
    if (this.#listing.isDynamic(test)) return test.state === undefined;
    return this.#segment.has(this.#listing.findUnit(test) ?? -1);
  }

  /** @param {RunnerObject} suite */
  #countSelectedTests(suite) {
    if (suite.root) return this.#waitingSegments.length;
    let count = 0;
    suite.eachTest((/** @type {RunnerObject} */ test) => (count += Number(this.#isSelected(test))));
    return count;
  }

  /** Splits the next batch by top-level suite, so that each suite's hooks run once for it. */
  #loadBatch() {
    /** @type {Map<RunnerObject, number[]>} */
    const segments = new Map();
    for (const unit of this.#session.requestBatch() ?? []) {
      const ancestors = getAncestors(this.#listing.tests[unit]);
      const suite = ancestors.at(-2) ?? ancestors[0];
      if (!segments.has(suite)) segments.set(suite, []);
      segments.get(suite)?.push(unit);
    }
    this.#waitingSegments = [...segments].map(([suite, units]) => ({ suite, units }));
  }

  /**
   * Runs the batches. `done` continues Mocha's own pass, which finds only the tests that hooks added.
   * @param {SuiteCallback} done
   * @param {RunnerObject} [failedSuite] The root, if one of its hooks failed.
   */
  #runNextSegment(done, failedSuite) {
    const runner = this.#runner;
    const root = getAncestors(this.#listing.tests[0]).at(-1);
    this.#reporter.finishUnit();
    this.#segment = new Set();
    runner.suite = root;
    if (failedSuite || runner._abort || (runner.failures > 0 && root.bail()))
      return done(failedSuite);
    if (this.#waitingSegments.length === 0) this.#loadBatch();
    if (this.#session.isCancelled()) return done(root);
    const segment = this.#waitingSegments.shift();
    if (!segment) return this.#runSelectedTests(root, done);
    this.#segment = new Set(segment.units);
    /** @type {SuiteCallback} */
    const runNext = (suite) => void setImmediate(() => this.#runNextSegment(done, suite));
    return segment.suite.root
      ? this.#runSelectedTests(root, runNext)
      : runner.runSuite(segment.suite, runNext);
  }

  /**
   * @param {RunnerObject} suite
   * @param {SuiteCallback} done
   */
  #runSelectedTests(suite, done) {
    // `runTests` copies the list at once, and hooks and reporters must see the whole of it.
    const { tests } = suite;
    const selectedTests = tests.filter((/** @type {RunnerObject} */ test) =>
      this.#isSelected(test),
    );
    this.#runTests(Object.create(suite, { tests: { value: selectedTests } }), done);
  }

  /** Ends the running test without a result, and lets Mocha run the hooks that tear down. */
  #cancel() {
    const runner = this.#runner;
    if (this.#isCancelled || runner.state === "stopped") return;
    this.#isCancelled = true;
    const runnable = runner.currentRunnable;
    const isTeardown = (/** @type {RunnerObject} */ hook) =>
      hook?.type === "hook" && hook.parent._afterAll.includes(hook);
    this.#reporter.abandonUnit();
    runner.abort();
    const emit = runner.emit.bind(runner);
    runner.emit = (/** @type {string} */ name, /** @type {unknown[]} */ ...args) =>
      TEST_EVENTS.has(name) || emit(name, ...args);
    const fail = runner.fail.bind(runner);
    runner.fail = (/** @type {RunnerObject} */ failed, /** @type {unknown[]} */ ...args) =>
      isTeardown(failed) && fail(failed, ...args);
    runner.runTest = (/** @type {() => void} */ callback) => callback();
    if (runnable && !isTeardown(runnable)) endRunnable(runnable);
  }
}

/**
 * Makes Mocha continue as if `runnable` had failed, unless it has ended.
 * @param {RunnerObject} runnable
 */
function endRunnable(runnable) {
  const isAfterEach =
    runnable.type === "hook" &&
    !isSharedHook(runnable) &&
    runnable.parent._afterEach.includes(runnable);
  if (!isAfterEach) runnable.callback?.(new Error("cancelled by tcst"));
}

exports.SerialScheduler = SerialScheduler;
