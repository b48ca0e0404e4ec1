// One run of a `Mocha` instance, which runs the tests that tcst requests.
"use strict";

const { resolve } = require("node:path");
const { isFiltered } = require("./filters.cjs");
const { Listing } = require("./listing.cjs");
const { extendParallelRunner } = require("./parallel.cjs");
const { SerialScheduler } = require("./serial.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */

const BYPASSED_OPTIONS = ["watch", "dry-run", "pass-on-failing-test-suite"];
const PRINTING_REPORTER = /^(spec|dot|min|list|progress|tap|nyan|landing)$/i;
/** How long a run of some tests may stay alive, since an unselected hook may own an open handle. */
const EXIT_DELAY_MILLISECONDS = 500;

class MochaRun {
  #session;
  /** @type {import("./coverage.cjs").LineTracer | undefined} */
  #tracer;
  /** @type {SerialScheduler | undefined} */
  #scheduler;

  /** @param {import("../session.cjs").Session} session */
  constructor(session) {
    this.#session = session;
    // V8 counts blocks only in code that loads after this.
    const { measurementDirectory } = session;
    if (measurementDirectory)
      this.#tracer = new (require("./coverage.cjs").LineTracer)(measurementDirectory, session.name);
  }

  /**
   * Calls `load`, and reports its error.
   * @param {() => unknown} load
   */
  async supervise(load) {
    try {
      return await load();
    } catch (error) {
      this.#session.reportError("load", error);
      throw error;
    }
  }

  /**
   * @param {RunnerObject} mocha Before it loads its files.
   * @param {RunnerObject} options The parsed command line and configuration.
   */
  attach(mocha, options) {
    const session = this.#session;
    const bypassedOption = BYPASSED_OPTIONS.find((name) => options[name]);
    if (bypassedOption) return session.bypass(`--${bypassedOption} is set`);
    if (session.config.fail_fast) mocha.bail(true).options.bail = true;
    if (this.#tracer) {
      options.parallel = false;
      mocha.parallelMode(false).bail(false);
      this.#tracer.traceLoading(mocha.suite);
    }
    this.#adaptReporter(mocha, options);
    for (const name of ["runGlobalSetup", "runGlobalTeardown"]) {
      const runFixtures = mocha[name].bind(mocha);
      mocha[name] = (/** @type {unknown[]} */ ...args) =>
        runFixtures(...args).catch((/** @type {unknown} */ error) => {
          // Whether this fails the command depends on Mocha's version.
          session.suspectError(error);
          throw error;
        });
    }
    mocha.run = (/** @type {(failureCount: number) => void} */ done) => {
      delete mocha.run;
      // Mocha is exiting, because a --file does not exist.
      if (!done) return mocha.run();
      if (mocha.options.parallel) this.#listFiles(mocha, options);
      else this.#listTests(mocha, options);
      session.exitIfIdle();
      return mocha.run((/** @type {number} */ failureCount) => this.#finish(failureCount, done));
    };
    return undefined;
  }

  /**
   * @param {RunnerObject} mocha
   * @param {RunnerObject} options
   */
  #adaptReporter(mocha, { reporter }) {
    const { output, mochaFile } = mocha.options.reporterOptions ?? {};
    const junitPath = { xunit: output, "mocha-junit-reporter": mochaFile }[String(reporter)];
    if (this.#session.config.is_auxiliary) {
      if (!PRINTING_REPORTER.test(reporter)) mocha.reporter("spec");
    } else if (junitPath && !junitPath.includes("[")) {
      this.#session.send({ junit_path: resolve(junitPath) });
    }
  }

  /**
   * @param {RunnerObject} mocha
   * @param {RunnerObject} options
   */
  #listFiles(mocha, options) {
    const files = [...mocha.files];
    this.#session.listUnits(
      files.map((selector) => ({ selector })),
      {
        granularity: "file",
        batch_mode: "in_process",
        order_scope: "none",
        is_filtered: isFiltered(mocha, options),
        worker_count: mocha.options.jobs,
      },
    );
    mocha._runnerClass = extendParallelRunner(this.#session, mocha._runnerClass, files);
  }

  /**
   * @param {RunnerObject} mocha
   * @param {RunnerObject} options
   */
  #listTests(mocha, options) {
    const session = this.#session;
    const list = () => {
      const listing = new Listing(mocha);
      session.listUnits(
        listing.buildUnits((options.file ?? []).map((/** @type {string} */ path) => resolve(path))),
        {
          granularity: "test",
          batch_mode: "in_process",
          order_scope: "suite",
          is_filtered: isFiltered(mocha, options),
          worker_count: 1,
        },
        listing.buildFixtureNames(session.config.directory),
      );
      return listing;
    };
    // With --delay or `.only`, the tests are not final until after the global set-up.
    const earlyListing = mocha.options.delay || mocha.suite.hasOnly() ? undefined : list();
    const onStart = (/** @type {RunnerObject} */ runner) => {
      this.#tracer?.traceRun(runner);
      this.#scheduler = new SerialScheduler(session, earlyListing ?? list(), runner);
      this.#scheduler.install();
    };
    mocha._runnerClass = class extends mocha._runnerClass {
      /** @param {unknown[]} args */
      constructor(...args) {
        super(...args);
        this.once("start", () => onStart(this));
      }
    };
  }

  /**
   * @param {number} failureCount
   * @param {(failureCount: number) => void} done Sets the exit code.
   */
  #finish(failureCount, done) {
    const session = this.#session;
    if (failureCount > 0) session.reportSuspectedErrors();
    if (failureCount > 0 && !session.hasFailure && !session.isCancelled())
      session.reportError("execution", "Mocha failed outside any test");
    session.complete();
    done(failureCount);
    if (session.isCancelled()) session.scheduleExit();
    else if (this.#scheduler?.hasRunAllTests === false)
      session.scheduleExit(EXIT_DELAY_MILLISECONDS);
  }
}

exports.MochaRun = MochaRun;
