// Makes Mocha's parallel runner run tcst's batches. Each file loads alone in a worker, so it is the unit.
"use strict";

const { getTitles } = require("./listing.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */
/** @typedef {import("../session.cjs").Session} Session */

const WORKER_REPORTER_PATH = require.resolve("./worker-reporter.cjs");

/** @type {Record<string, import("../types").Outcome | undefined>} */
const OUTCOMES = { pass: "pass", fail: "fail", pending: "skip" };

/**
 * @param {Session} session
 * @param {number} unit
 * @param {RunnerObject[]} events The worker's buffered events.
 */
function reportEvents(session, unit, events) {
  for (const { eventName, data, error } of events) {
    const outcome = OUTCOMES[eventName];
    if (!outcome) continue;
    const isFlaky = outcome === "pass" && data.currentRetry?.() > 0;
    session.reportResult({
      unit,
      ...getTitles(data),
      outcome: isFlaky ? "flaky" : outcome,
      milliseconds: data.duration,
      message: error,
    });
  }
}

/**
 * The pool's `run`, which also reports to tcst.
 * @param {Session} session
 * @param {RunnerObject} runner
 * @param {(file: string, options: unknown) => Promise<RunnerObject>} runFile
 * @param {number} unit
 * @param {[string, RunnerObject]} args
 */
async function runAndReport(session, runner, runFile, unit, [file, options]) {
  const tcst = { unit, eventsPath: session.eventsPath, reporterPath: options.reporter };
  const workerOptions = { ...options, reporter: WORKER_REPORTER_PATH, tcst };
  const isAbandoned = () => session.isCancelled() || runner._state === "BAILED";
  session.send({ unit_started: unit });
  try {
    const result = await Promise.race([runFile(file, workerOptions), session.cancellation]);
    if (!result || isAbandoned()) return { failureCount: 0, events: [] };
    reportEvents(session, unit, result.events);
    session.send({ unit_finished: unit });
    return result;
  } catch (error) {
    if (isAbandoned()) return { failureCount: 0, events: [] };
    session.reportResult({ unit, outcome: "fail", message: /** @type {any} */ (error) });
    session.send({ unit_finished: unit });
    throw error;
  }
}

/**
 * @param {Session} session
 * @param {RunnerObject} runner
 * @param {RunnerObject} pool
 * @param {string[]} files
 * @param {(file: string) => Promise<void>} runFile Mocha's own, which emits the file's events.
 */
async function runBatches(session, runner, pool, files, runFile) {
  const runInPool = pool.run.bind(pool);
  let currentUnit = 0;
  pool.run = (/** @type {[string, unknown]} */ ...args) =>
    runAndReport(session, runner, runInPool, currentUnit, args);
  /** @type {unknown[]} */
  const errors = [];
  const isRunning = () => runner._state === "RUNNING" && !session.isCancelled();
  /** @param {number[]} queue */
  const drainQueue = async (queue) => {
    while (queue.length > 0 && isRunning()) {
      currentUnit = Number(queue.shift());
      await runFile(files[currentUnit]).catch((error) => errors.push(error));
    }
  };
  for (let batch; isRunning() && (batch = session.requestBatch());) {
    const queue = [...batch];
    await Promise.all(Array.from({ length: pool.options.maxWorkers }, () => drainQueue(queue)));
  }
  if (session.isCancelled()) await pool.terminate(true);
  // Mocha itself handles one error, that of the promise which it awaits.
  errors.slice(1).forEach((error) => runner.allowUncaught || runner.uncaught(error));
  if (errors.length > 0) throw errors[0];
}

/**
 * @param {Session} session
 * @param {RunnerObject} runnerClass Mocha's ParallelBufferedRunner.
 * @param {string[]} files The listed files.
 */
function extendParallelRunner(session, runnerClass, files) {
  return class extends runnerClass {
    /**
     * Mocha queues each of its `files` at once. It gets one, which stands for all batches.
     * @param {unknown} callback
     * @param {object} options
     */
    run(callback, options) {
      return super.run(callback, { ...options, files: [""] });
    }

    /**
     * @param {RunnerObject} pool
     * @param {unknown} options
     */
    _createFileRunner(pool, options) {
      return () => runBatches(session, this, pool, files, super._createFileRunner(pool, options));
    }
  };
}

exports.extendParallelRunner = extendParallelRunner;
