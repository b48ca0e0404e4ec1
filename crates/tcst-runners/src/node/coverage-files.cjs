// Coverage data that a session saves: for `--remaining` to merge, or for `tcst collect` to store.
"use strict";

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const { join } = require("node:path");
const { formatLine } = require("./channel.cjs");

/** @typedef {import("./session.cjs").Session} Session */

// Another part of the run may have its checkout at another path.
const DIRECTORY_PLACEHOLDER = "<tcst-directory>";

/** @param {Session} session */
function getPartPrefix(session) {
  return `node-${createHash("sha256").update(session.stepKey).digest("hex").slice(0, 16)}-`;
}

/** @param {Session} session */
function getEscapedDirectory(session) {
  return JSON.stringify(session.config.directory).slice(1, -1);
}

/**
 * Saves the project's own coverage data, if a later part of the run may need it.
 * @param {Session} session
 * @param {() => unknown} getData
 */
function saveCoveragePart(session, getData) {
  const directory = session.config.coverage_part_directory;
  if (!directory) return;
  const text = JSON.stringify(getData()).replaceAll(
    getEscapedDirectory(session),
    DIRECTORY_PLACEHOLDER,
  );
  fs.mkdirSync(directory, { recursive: true });
  // A session that is killed meanwhile leaves no truncated part.
  const path = join(directory, `${getPartPrefix(session)}${session.name}`);
  fs.writeFileSync(`${path}.tmp`, text);
  fs.renameSync(`${path}.tmp`, `${path}.json`);
}

/**
 * What the same step of the command saved in earlier parts of the run.
 * @param {Session} session
 * @returns {any[]}
 */
function loadCoverageParts(session) {
  const prefix = getPartPrefix(session);
  const directories = [...new Set(session.config.earlier_coverage_parts)].filter(fs.existsSync);
  return directories.flatMap((directory) =>
    fs
      .readdirSync(directory)
      .filter((name) => name.startsWith(prefix) && name.endsWith(".json"))
      .map((name) => fs.readFileSync(join(directory, name), "utf8"))
      .map((text) =>
        JSON.parse(text.replaceAll(DIRECTORY_PLACEHOLDER, () => getEscapedDirectory(session))),
      ),
  );
}

let reportCount = 0;

/**
 * Saves the Istanbul coverage map of the unit `selector`, as `coverage.rs` reads it.
 * @param {Session} session
 * @param {string} selector
 * @param {unknown} coverageMap
 */
function saveUnitCoverage(session, selector, coverageMap) {
  const directory = String(session.measurementDirectory);
  const path = join(directory, `${session.name}-${reportCount++}.json`);
  fs.writeFileSync(path, JSON.stringify(coverageMap));
  fs.appendFileSync(join(directory, "reports.jsonl"), formatLine({ selector, path }));
}

exports.loadCoverageParts = loadCoverageParts;
exports.saveCoveragePart = saveCoveragePart;
exports.saveUnitCoverage = saveUnitCoverage;
