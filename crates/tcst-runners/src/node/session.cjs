// One runner's conversation with tcst, from `started` to `exited`.
"use strict";

const { relative } = require("node:path");
const { setInterval, setTimeout } = require("node:timers");
const { inspect } = require("node:util");
const { Channel } = require("./channel.cjs");
const { takeVariables } = require("./environment.cjs");
const { hasNycThreshold } = require("./outer-coverage.cjs");

const MAX_MESSAGE_LENGTH = 8000;
const CANCEL_POLL_MILLISECONDS = 20;
const exitProcess = process.exit.bind(process);

/** @param {any} error */
function describeError(error) {
  const text = typeof error === "string" ? error : error?.stack || error?.message || inspect(error);
  return String(text).slice(0, MAX_MESSAGE_LENGTH);
}

/**
 * Calls `listener` with the exit code once every `exit` listener has had its chance to set that.
 * @param {(code: number) => void} listener
 */
function onFinalExit(listener) {
  const target = /** @type {any} */ (process);
  const { emit, reallyExit } = target;
  let hasExited = false;
  /** @param {unknown} code */
  const notify = (code) => {
    if (!hasExited) listener(Number(code ?? 0));
    hasExited = true;
  };
  target.emit = function (/** @type {any[]} */ ...args) {
    const result = emit.apply(this, args);
    if (args[0] === "exit" && target._exiting) notify(process.exitCode ?? args[1]);
    return result;
  };
  // An `exit` listener that calls `process.exit` never returns.
  target.reallyExit = function (/** @type {number} */ code) {
    notify(code);
    return reallyExit.call(this, code);
  };
}

class Session {
  /** Whether part of the suite has not run. Only a `finish` request says otherwise. */
  isPartial = true;
  hasFailure = false;
  #channel;
  #hasOuterThreshold;
  /** @type {"starting" | "bypassed" | "running" | "completed"} */
  #state = "starting";
  /** @type {Exclude<import("./types").Request, "cancel">[]} */
  #answers = [];
  #isCancelled = false;
  #isFinished = false;
  #isIdle = false;
  #resolveCancellation = () => {};
  /** @type {unknown[]} */
  #suspectedErrors = [];

  /**
   * Starts a session, unless this process has had one.
   * @param {string} runner
   * @param {string} version
   */
  static open(runner, version) {
    return process.env.TCST_CHANNEL ? new Session(runner, version) : undefined;
  }

  /**
   * @param {string} runner
   * @param {string} version
   */
  constructor(runner, version) {
    const variables = takeVariables();
    this.#channel = new Channel(String(variables.channelDirectory));
    this.#hasOuterThreshold = variables.hasOuterThreshold || hasNycThreshold();
    /** Where to write the coverage of each unit, under `tcst collect`. */
    this.measurementDirectory = variables.measurementDirectory;
    /** A directory that tcst removes. */
    this.temporaryDirectory = String(variables.channelDirectory);
    this.config = this.#channel.config;
    this.name = this.#channel.name;
    this.eventsPath = this.#channel.eventsPath;
    /** The runner's working directory, relative to tcst's. */
    this.relativeDirectory = relative(this.config.directory, process.cwd());
    /** The same for this step of the command in every part of a run. */
    this.stepKey = JSON.stringify([runner, this.relativeDirectory, process.argv.slice(2)]);
    /** @type {Promise<void>} */
    this.cancellation = new Promise((resolve) => (this.#resolveCancellation = resolve));

    // Without a `pid`, tcst sends no SIGINT, which would kill the servers that a teardown stops.
    this.send({ started: { runner, version, pid: null } });
    setInterval(() => this.isCancelled(), CANCEL_POLL_MILLISECONDS).unref();
    onFinalExit((code) => this.#reportExit(code));
    process.on("uncaughtExceptionMonitor", (error) => {
      if (process.listenerCount("uncaughtException") === 0) this.suspectError(error);
    });
  }

  /** @param {unknown} message */
  send(message) {
    this.#channel.send(message);
  }

  /** Whether the session has neither listed its units nor been bypassed. */
  get isStarting() {
    return this.#state === "starting";
  }

  /** @param {string} reason */
  bypass(reason) {
    this.#state = "bypassed";
    this.send({ bypassed: reason });
  }

  /**
   * Lists the units, and waits for the first answer.
   * @param {import("./types").Unit[]} units
   * @param {import("./types").Traits} traits
   * @param {string[]} fixtures
   */
  listUnits(units, traits, fixtures = []) {
    this.#state = "running";
    const suiteCheck = this.#hasOuterThreshold ? "unavoidable" : (traits.suite_check ?? "none");
    this.send({
      listing_completed: { units, fixtures, traits: { ...traits, suite_check: suiteCheck } },
    });
    const batch = this.requestBatch();
    if (batch) this.#answers.unshift({ run_units: batch });
    this.#isIdle = !batch && units.length > 0;
  }

  /** Exits if tcst needs only the listing. Valid only before any set-up, since no teardown follows. */
  exitIfIdle() {
    if (!this.#isIdle || !this.config.is_auxiliary || !this.isPartial) return;
    this.complete();
    exitProcess(0);
  }

  /** The next units to run, or `undefined` if there are no more. Blocks until tcst answers. */
  requestBatch() {
    if (this.#isFinished || this.isCancelled()) return undefined;
    if (this.#answers.length === 0) this.send("batch_requested");
    while (!this.isCancelled()) {
      const answer = this.#answers.shift();
      if (answer && "run_units" in answer) return answer.run_units;
      if (answer) {
        this.#isFinished = true;
        this.isPartial = answer.finish.is_partial;
        break;
      }
      this.#channel.sleep();
    }
    return undefined;
  }

  /** Whether tcst has cancelled the session. */
  isCancelled() {
    for (const request of this.#channel.readRequests()) {
      if (request === "cancel") this.#isCancelled = true;
      else this.#answers.push(request);
    }
    if (this.#isCancelled) this.#resolveCancellation();
    return this.#isCancelled;
  }

  /** @param {import("./types").Result} result */
  reportResult({ milliseconds, message = "", ...result }) {
    const isFailure = result.outcome === "fail";
    this.hasFailure ||= isFailure;
    const seconds = typeof milliseconds === "number" ? Math.max(milliseconds, 0) / 1000 : null;
    this.send({
      test_finished: { ...result, seconds, message: isFailure ? describeError(message) : "" },
    });
  }

  /**
   * Reports a failure of the plain command that belongs to no test.
   * @param {import("./types").RunErrorKind} kind
   * @param {unknown} error
   */
  reportError(kind, error) {
    if (this.#state === "bypassed") return;
    this.hasFailure = true;
    this.#suspectedErrors = this.#suspectedErrors.filter((suspected) => suspected !== error);
    this.send({ run_error: { kind, message: describeError(error) } });
  }

  /**
   * Reports `error` at exit, unless the exit code shows that the runner tolerates it.
   * @param {unknown} error
   */
  suspectError(error) {
    this.#suspectedErrors.push(error);
  }

  reportSuspectedErrors() {
    const kind = this.isStarting ? "load" : "execution";
    new Set(this.#suspectedErrors).forEach((error) => this.reportError(kind, error));
  }

  /** Reports that the runner has torn down and written its reports. */
  complete() {
    if (this.#state !== "running") return;
    this.#state = "completed";
    this.send("completed");
  }

  /**
   * Exits with the runner's code after `delayMilliseconds`, unless the process has ended by itself.
   * @param {number} delayMilliseconds
   */
  scheduleExit(delayMilliseconds = 0) {
    setTimeout(() => exitProcess(), delayMilliseconds).unref();
  }

  /** @param {number} code */
  #reportExit(code) {
    if (code !== 0) this.reportSuspectedErrors();
    if (this.isStarting && !this.hasFailure) this.bypass("it exited before it listed any test");
    this.send({ exited: code });
  }
}

exports.Session = Session;
exports.describeError = describeError;
