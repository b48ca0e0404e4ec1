// One call of Jest's `runCLI`, which runs the files that tcst requests.
"use strict";

const { createRequire } = require("node:module");
const { dirname, join, relative, resolve } = require("node:path");
const { deferCoverage, measureFiles } = require("./coverage.cjs");
const { findBypassReason, isFiltered } = require("./filters.cjs");
const { Reporter } = require("./reporter.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */
/** @typedef {import("../session.cjs").Session} Session */

const PRINTING_REPORTERS = new Set(["default", "summary", "agent"]);
const DEFAULT_SEQUENCER_PATH = /@jest[\\/]test-sequencer[\\/]/;

/**
 * The settings with which Jest writes no report.
 * @param {RunnerObject[] | undefined} reporters
 */
function getAuxiliarySettings(reporters) {
  const printing = reporters?.filter((reporter) => PRINTING_REPORTERS.has([reporter].flat()[0]));
  return {
    reporters: printing?.length ? printing : undefined,
    coverageReporters: ["none"],
    json: false,
    notify: false,
    outputFile: undefined,
    testResultsProcessor: undefined,
  };
}

class JestRun {
  /**
   * For the sequencer, which Jest loads by its path.
   * @type {JestRun | undefined}
   */
  static current;
  /** @type {RunnerObject} */
  globalConfig;
  /** @type {RunnerObject} */
  ownSequencerClass;
  #hasCustomSequencer = false;
  #hasOneRunner = true;
  /** @type {Reporter | undefined} */
  #reporter;
  #core;
  #argv;
  #requireFromCore;

  /** @param {ConstructorParameters<typeof JestRun>} args */
  static create(...args) {
    JestRun.current = new JestRun(...args);
    return JestRun.current;
  }

  /**
   * @param {Session} session
   * @param {RunnerObject} core The exports of `@jest/core`.
   * @param {string} corePath
   * @param {RunnerObject} argv
   */
  constructor(session, core, corePath, argv) {
    this.session = session;
    this.#core = core;
    this.#argv = argv;
    this.#requireFromCore = createRequire(corePath);
  }

  /**
   * Calls `runCli`, and reports how it ended.
   * @param {() => Promise<RunnerObject>} runCli
   */
  async supervise(runCli) {
    const { session } = this;
    // Under --bail and without tests, Jest exits instead of returning.
    process.on("exit", () => this.#reporter?.hasRunCompleted && session.complete());
    try {
      const outcome = await runCli();
      this.#reportUnexplainedFailure(outcome.results);
      // A cancelled test may still be running.
      if (session.isCancelled()) session.scheduleExit();
      session.complete();
      return outcome;
    } catch (error) {
      session.reportError(session.isStarting ? "load" : "execution", error);
      throw error;
    }
  }

  /** @param {RunnerObject} results */
  #reportUnexplainedFailure({ success, snapshot }) {
    if (snapshot?.failure && (snapshot.unchecked || snapshot.filesRemoved) && !success) {
      this.session.reportError("execution", "Jest found obsolete snapshots");
    } else if (!success && !this.session.hasFailure) {
      this.session.reportError("execution", "a Jest reporter or results processor failed the run");
    }
  }

  /**
   * Changes the global configuration only. A project's is part of the transform cache's keys.
   * @param {RunnerObject} configs The result of `readConfigs`.
   */
  async adaptConfigs(configs) {
    const { session } = this;
    if (this.globalConfig) return configs;
    const own = (this.globalConfig = configs.globalConfig);
    const bypassReason = findBypassReason(this.#argv, own);
    if (bypassReason) {
      session.bypass(bypassReason);
      return configs;
    }
    this.ownSequencerClass = await this.#requireFromCore("jest-util").requireOrImportModule(
      own.testSequencer,
    );
    this.#hasCustomSequencer = !DEFAULT_SEQUENCER_PATH.test(own.testSequencer);
    const runners = configs.configs.map((/** @type {RunnerObject} */ config) =>
      JSON.stringify([config.runner, config.runnerOptions]),
    );
    this.#hasOneRunner = new Set(runners).size === 1;
    this.globalConfig = Object.freeze({
      ...own,
      ...(session.config.is_auxiliary && getAuxiliarySettings(own.reporters)),
      ...(session.config.fail_fast && { bail: 1 }),
      ...(session.measurementDirectory && { collectCoverage: true, bail: 0 }),
      testSequencer: join(__dirname, "sequencer.cjs"),
    });
    await this.#patchScheduler();
    return { ...configs, globalConfig: this.globalConfig };
  }

  /** @param {RunnerObject} test */
  #getSelector = (test) => relative(this.session.config.directory, test.path);

  /**
   * Lists `tests` and returns all of them, so that Jest sets up and chooses workers as it would alone.
   * @param {RunnerObject[]} tests In the project's order.
   * @param {RunnerObject[]} foundTests The files before the project's sequencer filtered them.
   * @param {RunnerObject} sequencerOptions
   */
  async listTests(tests, foundTests, sequencerOptions) {
    const config = this.globalConfig;
    // Before Jest 30, a sequencer gets no options.
    const contexts = sequencerOptions?.contexts ?? [
      ...new Set(foundTests.map((test) => test.context)),
    ];
    const workerCount = config.detectOpenHandles ? 1 : config.maxWorkers;
    // The default order depends on the durations and failures in Jest's cache.
    const isDeterministic =
      this.#hasCustomSequencer || tests.every((test) => !test.context.config.cache);
    await this.#reportJunitPath();
    this.#reporter = new Reporter(this.session, tests);
    this.#reporter.hasRunCompleted = tests.length === 0;
    this.session.listUnits(
      tests.map((test, index) => ({
        selector: this.#getSelector(test),
        phase: this.#hasCustomSequencer ? index : 0,
      })),
      {
        granularity: "file",
        batch_mode: this.#hasOneRunner ? "in_process" : "single",
        order_scope: workerCount === 1 && isDeterministic ? "suite" : "none",
        is_filtered: isFiltered(this.#core, this.#argv, config, contexts, foundTests),
        worker_count: workerCount,
        suite_check: config.collectCoverage ? "mergeable" : "none",
      },
    );
    this.session.exitIfIdle();
    return tests;
  }

  /** A test that blocks the process keeps Jest from writing the report after a cancellation. */
  async #reportJunitPath() {
    const isJunit = (/** @type {RunnerObject} */ reporter) =>
      /[\\/]jest-junit[\\/]index\.js$/.test(reporter[0]);
    const [reporterPath, reporterOptions] = this.globalConfig.reporters?.find(isJunit) ?? [];
    if (!reporterPath) return;
    try {
      const utilities = join(dirname(reporterPath), "utils");
      const options = require(join(utilities, "getOptions")).options(reporterOptions);
      if (options.uniqueOutputName === "true") return;
      const path = await require(join(utilities, "getOutputPath"))(
        options,
        this.globalConfig.rootDir,
      );
      this.session.send({ junit_path: resolve(path) });
    } catch {
      // These modules are private to jest-junit, and the report is normally written without them.
    }
  }

  async #patchScheduler() {
    // The class is not exported.
    const prototype = Object.getPrototypeOf(
      await this.#core.createTestScheduler({ reporters: [] }, {}, {}),
    );
    const { scheduleTests, _partitionTests: partitionTests } = prototype;
    /** @type {RunnerObject} */
    let watcher;
    const run = this;
    prototype.scheduleTests = function (/** @type {RunnerObject[]} */ ...args) {
      prototype.scheduleTests = scheduleTests;
      watcher = args[1];
      return scheduleTests.apply(this, args);
    };
    // This is the first call after the reporters and the runners exist.
    prototype._partitionTests = function (
      /** @type {RunnerObject} */ runners,
      /** @type {RunnerObject[]} */ tests,
    ) {
      prototype._partitionTests = partitionTests;
      run.#adaptReporters(this);
      run.#adaptRunners(Object.values(runners), tests, watcher);
      return partitionTests.call(this, runners, tests);
    };
  }

  /** @param {RunnerObject} scheduler */
  #adaptReporters(scheduler) {
    const { CoverageReporter } = this.#requireFromCore("@jest/reporters");
    for (const reporter of scheduler._dispatcher._reporters) {
      if (reporter.constructor !== CoverageReporter) continue;
      if (this.session.measurementDirectory)
        measureFiles(this.session, reporter, this.#getSelector);
      else deferCoverage(this.session, reporter);
    }
    // Last, so that a finished file's coverage has been merged.
    scheduler.addReporter(this.#reporter);
  }

  /**
   * Makes each of Jest's runners take its files from tcst's batches.
   * @param {RunnerObject[]} runners
   * @param {RunnerObject[]} tests
   * @param {RunnerObject} watcher
   */
  #adaptRunners(runners, tests, watcher) {
    const { session } = this;
    const interruption = session.cancellation.then(() => watcher.setState({ interrupted: true }));
    let batch = session.requestBatch();
    let waitingRunnerCount = runners.length;
    for (const runner of runners) {
      const runTests = runner.runTests.bind(runner);
      runner.runTests = async (
        /** @type {RunnerObject[]} */ runnerTests,
        /** @type {unknown[]} */ ...args
      ) => {
        const ownTests = new Set(runnerTests);
        waitingRunnerCount -= 1;
        while (batch && !session.isCancelled()) {
          const batchTests = batch.map((unit) => tests[unit]).filter((test) => ownTests.has(test));
          if (batchTests.length > 0)
            await Promise.race([runTests(batchTests, ...args), interruption]);
          if (waitingRunnerCount > 0) return;
          batch = session.requestBatch();
        }
      };
    }
  }
}

exports.JestRun = JestRun;
