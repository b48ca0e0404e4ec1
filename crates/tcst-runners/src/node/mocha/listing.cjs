// The tests of a serial Mocha run, with their before-all and after-all hooks as fixtures.
"use strict";

const { relative } = require("node:path");

/** @typedef {import("../types").RunnerObject} RunnerObject */

/**
 * The file, the suites' titles and the test's title, as `ids.rs` splits them.
 * @param {RunnerObject} test
 */
function getSelector(test) {
  return [test.file ?? "", test.parent.fullTitle(), test.title].join("\0");
}

/**
 * The `class` and `name` of a result in a file. A hook's title changes with the test that it precedes,
 * so its failure is the file's.
 * @param {RunnerObject} runnable
 */
function getTitles({ type, parent, title }) {
  return type === "hook" ? {} : { class: parent?.fullTitle?.() ?? "", name: title };
}

/**
 * The suites around `test`, innermost first.
 * @param {RunnerObject} test
 */
function getAncestors(test) {
  const suites = [];
  for (let suite = test.parent; suite; suite = suite.parent) suites.push(suite);
  return suites;
}

class Listing {
  /**
   * In Mocha's order; a unit is an index.
   * @type {RunnerObject[]}
   */
  tests = [];
  /**
   * The index of each suite that has a before-all or after-all hook.
   * @type {Map<RunnerObject, number>}
   */
  fixtures = new Map();
  /**
   * The units below each suite.
   * @type {Map<RunnerObject, number[]>}
   */
  #suiteUnits = new Map();
  /** @type {Map<RunnerObject, number>} */
  #units = new Map();
  /** @type {Set<RunnerObject>} */
  #declaredTests = new Set();

  /** @param {RunnerObject} mocha */
  constructor({ suite: root, options: { grep, invert } }) {
    root.eachTest((/** @type {RunnerObject} */ test) => {
      this.#declaredTests.add(test);
      // Unlike `test`, `search` does not advance a global expression.
      if (!grep || test.fullTitle().search(grep) >= 0 !== Boolean(invert)) this.#addTest(test);
    });
  }

  /** @param {RunnerObject} test */
  #addTest(test) {
    const unit = this.tests.push(test) - 1;
    this.#units.set(test, unit);
    for (const suite of getAncestors(test)) {
      if (!this.#suiteUnits.has(suite)) this.#suiteUnits.set(suite, []);
      this.getUnits(suite).push(unit);
      const hasFixture = suite._beforeAll.length + suite._afterAll.length > 0;
      // The root's hooks run once whatever is selected, so they are part of the start-up.
      if (hasFixture && !suite.root && !this.fixtures.has(suite))
        this.fixtures.set(suite, this.fixtures.size);
    }
  }

  /**
   * The unit of `test` or of the test that it retries. A test that a hook added has none.
   * @param {RunnerObject} test
   */
  findUnit(test) {
    return this.#units.get(test.retriedTest() ?? test);
  }

  /** @param {RunnerObject} test */
  isDynamic(test) {
    return !this.#declaredTests.has(test.retriedTest() ?? test);
  }

  /** @param {RunnerObject} suite */
  getUnits(suite) {
    return this.#suiteUnits.get(suite) ?? [];
  }

  /**
   * @param {string[]} leadingPaths The files of --file, which are declared to run first.
   * @returns {import("../types").Unit[]}
   */
  buildUnits(leadingPaths) {
    const leadingCount =
      this.tests.map(({ file }) => leadingPaths.includes(file)).lastIndexOf(true) + 1;
    return this.tests.map((test, unit) => ({
      selector: getSelector(test),
      phase: Number(unit >= leadingCount),
      fixtures: getAncestors(test).flatMap((suite) => this.fixtures.get(suite) ?? []),
    }));
  }

  /** @param {string} directory */
  buildFixtureNames(directory) {
    return [...this.fixtures.keys()].map(
      (suite) => `${relative(directory, suite.file ?? directory)}::${suite.fullTitle()}`,
    );
  }
}

exports.Listing = Listing;
exports.getAncestors = getAncestors;
exports.getSelector = getSelector;
exports.getTitles = getTitles;
