// Writes which lines each of Mocha's tests executes, by reading and resetting V8's counters between tests.
"use strict";

const { mkdirSync, openSync, writeSync } = require("node:fs");
const inspector = require("node:inspector");
const { join } = require("node:path");
const { formatLine } = require("../channel.cjs");
const { getSelector } = require("./listing.cjs");
const { isSharedHook } = require("./reporter.cjs");
const {
  findAllLines,
  findExecutedLines,
  findSpans,
  getProjectScripts,
  takeProcessCoverage,
} = require("../v8-lines.cjs");

/** @typedef {import("../types").RunnerObject} RunnerObject */
/** @typedef {import("node:inspector").Profiler.FunctionCoverage} FunctionCoverage */
/** @typedef {import("../v8-lines.cjs").Span} Span */

/** @param {FunctionCoverage} coverage */
function isTopLevel({ functionName, ranges }) {
  return functionName === "" && ranges[0].startOffset === 0;
}

/** @param {RunnerObject} suite */
function getTests(suite) {
  /** @type {RunnerObject[]} */
  const tests = [];
  suite.eachTest((/** @type {RunnerObject} */ test) => tests.push(test));
  return tests;
}

class LineTracer {
  #inspectorSession = new inspector.Session();
  /** @type {Map<string, Span[]>} */
  #spansByScript = new Map();
  /**
   * The tests for which code is executing.
   * @type {() => RunnerObject[]}
   */
  #getOwners = () => [];
  /** @type {string | undefined} */
  #loadingPath;
  #output;
  #childDirectory;

  /**
   * @param {string} directory
   * @param {string} sessionName
   */
  constructor(directory, sessionName) {
    this.#output = openSync(join(directory, "lines.jsonl"), "a");
    // Node programs that a test starts leave their counters here when they exit.
    this.#childDirectory = process.env.NODE_V8_COVERAGE = join(directory, sessionName);
    mkdirSync(this.#childDirectory, { recursive: true });
    this.#inspectorSession.connect();
    this.#post("Debugger.enable");
    this.#post("Debugger.setSkipAllPauses", { skip: true });
    this.#post("Profiler.enable");
    this.#post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }

  /**
   * What a file executes from its first declaration on is for its tests. Before that, it loads modules.
   * @param {RunnerObject} root
   */
  traceLoading(root) {
    /** @type {string | undefined} */
    let undeclaredPath;
    root.on("pre-require", (/** @type {unknown} */ _context, /** @type {string} */ path) => {
      this.#switchOwners(() => []);
      undeclaredPath = path;
    });
    const onDeclaration = () => {
      const path = undeclaredPath;
      if (!path) return;
      this.#switchOwners(() => getTests(root).filter((test) => test.file === path));
      [undeclaredPath, this.#loadingPath] = [undefined, path];
    };
    root.on("suite", onDeclaration).on("test", onDeclaration);
  }

  /** @param {RunnerObject} runner */
  traceRun(runner) {
    this.#switchOwners(() => []);
    runner
      .on("test", (/** @type {RunnerObject} */ test) => this.#switchOwners(() => [test]))
      .on(
        "hook",
        (/** @type {RunnerObject} */ hook) =>
          isSharedHook(hook) && this.#switchOwners(() => getTests(hook.parent)),
      )
      .on("end", () => this.#switchOwners(() => []));
  }

  /**
   * A session of the same thread answers synchronously.
   * @param {string} method
   * @param {object} [parameters]
   * @returns {any}
   */
  #post(method, parameters) {
    let answer;
    this.#inspectorSession.post(method, parameters, (_error, result) => (answer = result));
    return answer;
  }

  /**
   * @param {string} key
   * @param {string} url
   * @param {() => string} readSource
   */
  #getSpans(key, url, readSource) {
    let spans = this.#spansByScript.get(key);
    if (!spans) {
      spans = findSpans(url, readSource());
      this.#spansByScript.set(key, spans);
      writeSync(this.#output, formatLine({ executable: findAllLines(spans) }));
    }
    return spans;
  }

  /**
   * Each script that has executed since the last call.
   * @returns {Generator<[Span[], FunctionCoverage[]]>}
   */
  *#takeCoverage() {
    for (const { scriptId, url, functions } of getProjectScripts(
      this.#post("Profiler.takePreciseCoverage"),
    )) {
      const readSource = () =>
        this.#post("Debugger.getScriptSource", { scriptId })?.scriptSource ?? "";
      yield [this.#getSpans(scriptId, url, readSource), functions];
    }
    for (const { url, source, functions } of takeProcessCoverage(this.#childDirectory)) {
      yield [this.#getSpans(url, url, () => source), functions];
    }
  }

  /**
   * Attributes what has executed to the current owners, and continues with those of `getNextOwners`.
   * @param {() => RunnerObject[]} getNextOwners
   */
  #switchOwners(getNextOwners) {
    const owners = this.#getOwners();
    /** @type {Record<"executed" | "loaded", [string, number[]][]>} */
    const { executed, loaded } = { executed: [], loaded: [] };
    for (const [spans, functions] of this.#takeCoverage()) {
      const findLines = (/** @type {(coverage: FunctionCoverage) => boolean} */ isCounted) =>
        findExecutedLines(
          spans,
          functions.flatMap((coverage) =>
            isCounted(coverage) ? coverage.ranges : { ...coverage.ranges[0], count: 0 },
          ),
        );
      // The lines that declare a file's tests do not distinguish between those tests.
      for (const file of findLines(() => true))
        (owners.length === 0 || file[0] === this.#loadingPath ? loaded : executed).push(file);
      if (owners.length > 0 && functions.some(isTopLevel)) loaded.push(...findLines(isTopLevel));
    }
    writeSync(this.#output, formatLine({ selectors: owners.map(getSelector), executed, loaded }));
    [this.#getOwners, this.#loadingPath] = [getNextOwners, undefined];
  }
}

exports.LineTracer = LineTracer;
