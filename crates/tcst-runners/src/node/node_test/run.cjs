// One run of `node --test`, which starts the files that tcst requests.
"use strict";

const { mkdtempSync } = require("node:fs");
const { devNull } = require("node:os");
const { join, resolve } = require("node:path");
const { omitsTestFile } = require("../omitted-files.cjs");
const { deferCoverage, saveFileLines } = require("./coverage.cjs");
const { FileReporter } = require("./reporter.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */
/**
 * A file that Node has asked to create: the arguments of `createSubtest`, and the test once it exists.
 * @typedef {{path: string, args: any[], test?: RunnerObject}} PendingFile
 */

const FILTER_SETTINGS = [
  "testNamePatterns",
  "testSkipPatterns",
  "testTagFilters",
  "only",
  "rerunFailuresFilePath",
];
// Node parses these only in the child processes.
const FILTER_OPTION = /(^|\s)--(experimental-)?test-(name-pattern|skip-pattern|tag-filter|only)\b/;

class NodeTestRun {
  /** @type {PendingFile[]} */
  #files = [];
  #session;
  #root;
  #createSubtest;

  /**
   * @param {import("../session.cjs").Session} session
   * @param {RunnerObject} root The root test.
   */
  constructor(session, root) {
    this.#session = session;
    this.#root = root;
    this.#createSubtest = root.createSubtest.bind(root);
  }

  attach() {
    const [session, root] = [this.#session, this.#root];
    const { watch, isolation, destinations, coverage } = root.config;
    if (watch || isolation === "none") {
      session.bypass(watch ? "--watch is set" : "--test-isolation is none");
      return;
    }
    destinations.forEach((/** @type {string} */ path, /** @type {number} */ index) => {
      if (session.config.is_auxiliary && path !== "stdout" && path !== "stderr")
        destinations[index] = devNull;
    });
    if (coverage) deferCoverage(session, root.harness);
    root.reporter.on(
      "test:summary",
      (/** @type {RunnerObject} */ summary) => summary.file || this.#reportSummary(summary),
    );
    // Node creates and starts all files at once. Each gets a stand-in, which ends with the last batch.
    /** @type {Promise<void> | undefined} */
    let batches;
    const start = () => (batches ??= Promise.resolve().then(() => this.#runBatches()));
    root.createSubtest = (/** @type {any[]} */ ...args) => {
      /** @type {PendingFile} */
      const file = { path: resolve(args[1]), args };
      this.#files.push(file);
      const get = (/** @type {object} */ _target, /** @type {string} */ name) =>
        name === "start" ? start : (file.test[name]?.bind?.(file.test) ?? file.test[name]);
      return new Proxy({}, { get });
    };
  }

  /** @param {RunnerObject} summary */
  #reportSummary({ success }) {
    const session = this.#session;
    if (!success && !session.hasFailure) {
      const hasCoverage = this.#root.config.coverage && !session.isPartial;
      session.reportError(
        hasCoverage ? "suite_check" : "execution",
        hasCoverage ? "coverage is below a threshold" : "`node --test` failed outside any test",
      );
    }
    // The global teardown and the reporters end later.
    process.on("exit", () => session.complete());
  }

  #listFiles() {
    const { config, concurrency } = this.#root;
    const paths = this.#files.map(({ path }) => path);
    const options = [...process.execArgv, process.env.NODE_OPTIONS].join(" ");
    const hasFilter =
      FILTER_SETTINGS.some((name) => config[name]) ||
      FILTER_OPTION.test(options) ||
      config.shard?.total > 1;
    this.#session.listUnits(
      paths.map((selector) => ({ selector })),
      {
        granularity: "file",
        batch_mode: "in_process",
        order_scope: concurrency === 1 && !config.randomize ? "suite" : "none",
        is_filtered: hasFilter || omitsTestFile(paths, process.argv.slice(1)),
        worker_count: concurrency,
        suite_check: config.coverage ? "mergeable" : "none",
      },
    );
  }

  async #runBatches() {
    const [session, root] = [this.#session, this.#root];
    this.#listFiles();
    const mustStop = () =>
      session.isCancelled() || (session.config.fail_fast && session.hasFailure);
    // Node runs the root whenever no file is left, and under --test-force-exit that ends the process.
    root.run = () => {};
    for (let batch; !mustStop() && (batch = session.requestBatch());) {
      const queue = [...batch];
      const drainQueue = async () => {
        while (queue.length > 0 && !mustStop()) await this.#runFile(Number(queue.shift()));
      };
      await Promise.all(
        Array.from({ length: Math.min(root.concurrency, queue.length) }, drainQueue),
      );
    }
    delete root.run;
    if (root.config.forceExit) await root.run();
  }

  /** @param {number} unit */
  async #runFile(unit) {
    const [session, file] = [this.#session, this.#files[unit]];
    const test = (file.test = this.#createSubtest(...file.args));
    const reporter = new FileReporter(session, unit);
    const addToReport = test.addToReport.bind(test);
    test.addToReport = (/** @type {RunnerObject} */ event) => {
      if (session.isCancelled()) return;
      reporter.onEvent(event);
      addToReport(event);
    };
    const coverageDirectory =
      session.measurementDirectory && mkdtempSync(join(session.measurementDirectory, "v8-"));
    const runProcess = test.fn;
    test.fn = (/** @type {unknown[]} */ ...args) => {
      // Node copies the environment synchronously.
      if (coverageDirectory) process.env.NODE_V8_COVERAGE = coverageDirectory;
      return runProcess(...args);
    };
    const running = test.start();
    await Promise.race([running, session.cancellation]);
    if (session.isCancelled()) {
      test.report = () => {};
      test.abortController.abort();
      await running;
      return;
    }
    test.drain();
    if (coverageDirectory) saveFileLines(session, file.path, coverageDirectory);
    reporter.finish(test);
  }
}

exports.NodeTestRun = NodeTestRun;
