// Streams the results of one file of `node --test`, under the names that its JUnit reporter gives them.
"use strict";

const { deserialize } = require("node:v8");

/** @typedef {import("../types").RunnerObject} RunnerObject */

/**
 * The message of an error that a child has serialised: a tag byte, then its property descriptors.
 * @param {Uint8Array} bytes
 */
function describeChildError(bytes) {
  try {
    return String(deserialize(bytes.subarray(1)).properties.message.value);
  } catch {
    return "the test failed";
  }
}

class FileReporter {
  #hasFailure = false;
  #hasResult = false;
  /** The nesting of the last result. A test with subtests follows a deeper one. */
  #lastNesting = 0;
  #session;
  #unit;

  /**
   * @param {import("../session.cjs").Session} session
   * @param {number} unit
   */
  constructor(session, unit) {
    this.#session = session;
    this.#unit = unit;
    session.send({ unit_started: unit });
  }

  /** @param {RunnerObject} event An event of the file's process. */
  onEvent({ type, data }) {
    if (type !== "test:pass" && type !== "test:fail") return;
    const hasSubtests = this.#lastNesting > data.nesting;
    this.#lastNesting = data.nesting;
    const isSkipped = data.skip !== undefined || data.todo !== undefined;
    const isFailure = type === "test:fail" && !isSkipped;
    // A parent fails with its subtests, so it has a result of its own only for its hooks.
    if (hasSubtests && (!isFailure || this.#hasFailure)) return;
    this.#hasFailure ||= isFailure;
    this.#hasResult = true;
    this.#session.reportResult({
      unit: this.#unit,
      ...(!hasSubtests && { class: data.classname ?? "test", name: data.name }),
      outcome: isFailure ? "fail" : isSkipped ? "skip" : "pass",
      milliseconds: hasSubtests ? null : data.details?.duration_ms,
      message: isFailure ? describeChildError(data.details?.error) : "",
    });
  }

  /** @param {RunnerObject} fileTest After its process has exited. */
  finish({ error }) {
    const unit = this.#unit;
    if (error && !this.#hasFailure) {
      const message = `the file's process ended with ${error.signal ?? `exit code ${error.exitCode}`}`;
      this.#session.reportResult({ unit, outcome: "fail", message });
    } else if (!this.#hasResult) {
      // Node counts a file without tests as one test.
      this.#session.reportResult({ unit, outcome: "pass" });
    }
    this.#session.send({ unit_finished: unit });
  }
}

exports.FileReporter = FileReporter;
