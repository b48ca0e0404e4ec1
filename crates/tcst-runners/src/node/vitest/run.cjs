// One run of a `Vitest` instance, which runs the files that tcst requests.
"use strict";

const { join, relative } = require("node:path");
const { deferCoverage, measureFiles } = require("./coverage.cjs");
const listing = require("./listing.cjs");
const { Reporter } = require("./reporter.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */
/** @typedef {import("../session.cjs").Session} Session */

const PRINTING_REPORTER = /^(Default|Basic|Verbose|Dot|Tree|Minimal|Agent|Tap|TapFlat)Reporter$/;

/** Keeps the order of a batch. The project's sequencer has ordered the listing. */
class IdentitySequencer {
  /** @param {RunnerObject[]} specifications */
  sort(specifications) {
    return specifications;
  }
}

/**
 * Replaces a method of `target`. `wrapper` gets the original, and then the arguments.
 * @param {RunnerObject} target
 * @param {string} name
 * @param {(original: (...args: any[]) => any, ...args: any[]) => unknown} wrapper
 */
function wrapMethod(target, name, wrapper) {
  const original = target[name].bind(target);
  target[name] = (/** @type {unknown[]} */ ...args) => wrapper(original, ...args);
}

class VitestRun {
  #session;
  #vitest;
  #filters;

  /**
   * @param {Session} session
   * @param {RunnerObject} vitest
   * @param {string[]} filters The path arguments.
   */
  constructor(session, vitest, filters) {
    this.#session = session;
    this.#vitest = vitest;
    this.#filters = filters;
  }

  /** Replaces `Vitest.start`. */
  async start() {
    const [session, vitest] = [this.#session, this.#vitest];
    const isBenchmark = vitest.mode === "benchmark" || vitest.config.cliOptions?.benchmarkOnly;
    if (vitest.config.watch || isBenchmark) {
      session.bypass(isBenchmark ? "it runs benchmarks" : "it is in watch mode");
      return vitest.start(this.#filters);
    }
    if (session.config.is_auxiliary) this.#disableReports();
    if (session.config.fail_fast || session.measurementDirectory) {
      for (const { config } of [vitest, ...vitest.projects])
        config.bail = session.measurementDirectory ? 0 : 1;
    }
    wrapMethod(vitest, "runFiles", (runFiles, specifications) =>
      this.#runFiles(runFiles, specifications),
    );
    wrapMethod(vitest, "close", (close) => this.#close(close));
    try {
      return await vitest.start(this.#filters);
    } catch (error) {
      if (/** @type {RunnerObject} */ (error)?.code === "VITEST_FILES_NOT_FOUND") {
        session.listUnits([], await listing.buildTraits(vitest, this.#filters, []));
      } else {
        session.reportError(session.isStarting ? "load" : "execution", error);
      }
      throw error;
    }
  }

  #disableReports() {
    const vitest = this.#vitest;
    vitest.reporters = vitest.reporters.filter((/** @type {object} */ reporter) =>
      PRINTING_REPORTER.test(reporter.constructor.name),
    );
    const reportsDirectory = join(
      this.#session.temporaryDirectory,
      `coverage-${this.#session.name}`,
    );
    for (const { config } of [vitest, ...vitest.projects])
      Object.assign(config.coverage, { reportsDirectory, reporter: [] });
    // The cache of results decides the order of the next run.
    if (vitest.cache._update) vitest.cache._update = () => {};
    else vitest.cache.results.writeToCache = () => {};
  }

  /** @param {{moduleId: string}} specification */
  #getSelector = ({ moduleId }) =>
    join(this.#session.relativeDirectory, relative(this.#vitest.config.root, moduleId));

  /**
   * @param {(specifications: RunnerObject[], allTestsRun: boolean) => Promise<unknown>} runFiles
   * @param {RunnerObject[]} foundSpecifications
   */
  async #runFiles(runFiles, foundSpecifications) {
    const [session, vitest] = [this.#session, this.#vitest];
    if (listing.hasTooManyShards(vitest, foundSpecifications)) {
      session.bypass("--shard has more shards than there are files");
      return runFiles(foundSpecifications, true);
    }
    const specifications = await listing.sequenceSpecifications(vitest, foundSpecifications);
    const traits = await listing.buildTraits(vitest, this.#filters, foundSpecifications);
    for (const { reportFile } of vitest.reporters)
      if (reportFile) session.send({ junit_path: reportFile });
    session.listUnits(listing.buildUnits(vitest, specifications, this.#getSelector), traits);

    session.exitIfIdle();

    const reporter = new Reporter(session, vitest, specifications);
    vitest.reporters.push(reporter);
    vitest.config.sequence.sequencer = IdentitySequencer;
    vitest.sequencer = undefined;
    this.#adaptCoverage(reporter);
    this.#streamErrors(reporter, specifications);
    // Global set-up is for every listed file, and reports are of those that ran.
    const reportedSpecifications = [...specifications];
    // This is the first call after the pool exists.
    wrapMethod(vitest, "initializeGlobalSetup", (initialize, ...args) => {
      wrapMethod(vitest.pool, "runTests", async (runTests, _specifications, invalidates) => {
        await this.#runBatches((batch) => runTests(batch, invalidates), specifications, reporter);
        this.#forgetPendingFiles(reportedSpecifications, reporter);
      });
      return initialize(...args);
    });
    return runFiles(reportedSpecifications, true);
  }

  /**
   * @param {(specifications: RunnerObject[]) => Promise<void>} runTests
   * @param {RunnerObject[]} specifications
   * @param {Reporter} reporter
   */
  async #runBatches(runTests, specifications, reporter) {
    const [session, vitest] = [this.#session, this.#vitest];
    const { shard } = vitest.config;
    if (listing.getPendingShard(vitest)) vitest.config.shard = undefined;
    // --bail sets `isCancelling`.
    for (let batch; !vitest.isCancelling && (batch = session.requestBatch());) {
      const running = runTests(batch.map((unit) => specifications[unit])).catch((error) => error);
      const poolError = await Promise.race([running, session.cancellation]);
      if (session.isCancelled()) break;
      if (poolError) vitest.state.catchError(poolError, "Unhandled Error");
      const isFatal = poolError && !vitest.config.dangerouslyIgnoreUnhandledErrors;
      reporter.finishBatch(
        batch.map((unit) => [unit, specifications[unit]]),
        isFatal ? poolError : undefined,
      );
    }
    vitest.config.shard = shard;
    if (!session.isCancelled()) return;
    // A running test may never end, so nothing waits for the workers or listens to them.
    for (const name of ["enqueued", "collected", "updated", "log"])
      vitest._testRun[name] = async () => {};
    vitest.cancelCurrentRun("keyboard-input").catch(() => {});
    vitest.pool = undefined;
  }

  /**
   * Keeps the files that did not run, or were cancelled, out of the reports and the exit code.
   * @param {RunnerObject[]} specifications Changed in place.
   * @param {Reporter} reporter
   */
  #forgetPendingFiles(specifications, reporter) {
    const vitest = this.#vitest;
    if (vitest.isCancelling && !this.#session.isCancelled()) return;
    const finished = specifications.filter((_, unit) => reporter.finishedUnits.has(unit));
    const finishedPaths = new Set(finished.map(({ moduleId }) => moduleId));
    for (const { moduleId } of specifications)
      if (!finishedPaths.has(moduleId)) vitest.state.filesMap.delete(moduleId);
    if (specifications.length > 0) vitest.config.passWithNoTests = true;
    specifications.splice(0, Infinity, ...finished);
  }

  /**
   * Reports unhandled errors as they occur.
   * @param {Reporter} reporter
   * @param {RunnerObject[]} specifications
   */
  #streamErrors(reporter, specifications) {
    const [session, { state, config }] = [this.#session, this.#vitest];
    wrapMethod(state, "catchError", (catchError, error, type) => {
      const isOfFinishedFile = () =>
        [...reporter.finishedUnits].some(
          (unit) => specifications[unit].moduleId === error?.VITEST_TEST_PATH,
        );
      if (session.isCancelled() && !isOfFinishedFile()) return;
      const knownCount = state.getUnhandledErrors().length;
      catchError(error, type);
      // `onUnhandledError` may have ignored it.
      if (
        config.dangerouslyIgnoreUnhandledErrors ||
        state.getUnhandledErrors().length === knownCount
      )
        return;
      session.reportError("execution", error);
    });
  }

  /** @param {Reporter} reporter */
  #adaptCoverage(reporter) {
    const [session, vitest] = [this.#session, this.#vitest];
    const provider = vitest.coverageProvider;
    if (!provider) return;
    if (session.measurementDirectory) measureFiles(session, vitest, this.#getSelector);
    else deferCoverage(session, provider);
    wrapMethod(provider, "onAfterSuiteRun", (onAfterSuiteRun, coverage) => {
      if (session.isCancelled()) return undefined;
      reporter.onFileCoverage(coverage);
      return onAfterSuiteRun(coverage);
    });
    wrapMethod(provider, "reportCoverage", (reportCoverage, ...args) =>
      this.#checkExitCode("suite_check", "coverage is below a threshold", () =>
        reportCoverage(...args),
      ),
    );
  }

  /**
   * Reports `message` if `action` sets the exit code, which is how Vitest signals some failures.
   * @param {import("../types").RunErrorKind} kind
   * @param {string} message
   * @param {() => Promise<void>} action
   */
  async #checkExitCode(kind, message, action) {
    const earlierCode = process.exitCode;
    process.exitCode = undefined;
    try {
      await action();
      if (process.exitCode) this.#session.reportError(kind, message);
    } finally {
      process.exitCode ||= earlierCode;
    }
  }

  /** @param {() => Promise<void>} close */
  async #close(close) {
    const session = this.#session;
    delete this.#vitest.close;
    try {
      await this.#checkExitCode("execution", "Vitest's teardown failed", close);
    } catch (error) {
      session.reportError("execution", error);
      throw error;
    } finally {
      session.complete();
      if (session.isCancelled()) {
        process.exitCode = session.hasFailure ? 1 : 0;
        session.scheduleExit();
      }
    }
  }
}

exports.VitestRun = VitestRun;
