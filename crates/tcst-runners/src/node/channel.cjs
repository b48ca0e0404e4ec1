// The two files through which a plugin talks to tcst, as `executor/wire.rs` specifies.
"use strict";

// These are taken before a test can replace them.
const { openSync, readFileSync, readSync, writeSync } = require("node:fs");
const { join } = require("node:path");
const { parse, stringify } = JSON;
const killProcess = process.kill.bind(process);

const POLL_MILLISECONDS = 2;

/**
 * Replaces lone surrogates, which are not valid in tcst's strings.
 * @param {string} _key
 * @param {unknown} value
 */
function toWellFormed(_key, value) {
  return typeof value === "string" ? Buffer.from(value).toString() : value;
}

/** @param {unknown} value */
function formatLine(value) {
  return `${stringify(value, toWellFormed)}\n`;
}

class Channel {
  #unsentText = "";
  #unparsedText = "";
  #buffer = Buffer.alloc(65536);
  #events;
  #requests;

  /** @param {string} directory */
  constructor(directory) {
    /** @type {import("./types").Config} */
    this.config = parse(readFileSync(join(directory, "config.json"), "utf8"));
    this.name = `${process.pid}-${process.hrtime.bigint()}`;
    const basePath = join(directory, "sessions", this.name);
    this.#requests = openSync(`${basePath}.requests`, "a+");
    this.eventsPath = `${basePath}.events`;
    this.#events = openSync(this.eventsPath, "a");
  }

  /** @param {unknown} message */
  send(message) {
    this.#unsentText += formatLine(message);
    try {
      writeSync(this.#events, this.#unsentText);
      this.#unsentText = "";
    } catch {
      // A test has mocked the file system. The text goes out with the next message.
    }
  }

  /**
   * The requests that have arrived since the last call.
   * @returns {import("./types").Request[]}
   */
  readRequests() {
    try {
      for (let length; (length = readSync(this.#requests, this.#buffer)) > 0;) {
        this.#unparsedText += this.#buffer.toString("latin1", 0, length);
      }
    } catch {
      // As in `send`.
    }
    const lines = this.#unparsedText.split("\n");
    this.#unparsedText = lines.pop() ?? "";
    return lines.map((line) => parse(line));
  }

  /** Blocks briefly, so that no callback of a test runs meanwhile. Exits if tcst is gone. */
  sleep() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MILLISECONDS);
    try {
      killProcess(this.config.pid, 0);
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code === "ESRCH") process.exit(1);
    }
  }
}

exports.Channel = Channel;
exports.formatLine = formatLine;
