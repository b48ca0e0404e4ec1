// From the character ranges that V8 counts to the lines of source files, through any source map.
"use strict";

const { existsSync, readdirSync, readFileSync, rmSync } = require("node:fs");
const { SourceMap } = require("node:module");
const { isAbsolute, join } = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const { parse } = JSON;

/** @typedef {import("node:inspector").Profiler.CoverageRange} Range */
/** @typedef {{sourceUrl: string, line: number, start: number, end: number}} Span Offsets that come from one source line. */

// Closing punctuation is left out, since it belongs to whatever it closes.
const TOKEN = /\w+|[^\s\w)\]};,]/g;
const SOURCE_MAP_COMMENT = /\/\/# sourceMappingURL=(\S+)\s*$/;

/** @param {string} url */
function isProjectUrl(url) {
  return url.startsWith("file:") && !url.includes("/node_modules/");
}

/**
 * The function that gives the source URL and line of a position in the script at `url`.
 * @param {string} url
 * @param {string} text
 * @returns {(line: number, column: number) => [string, number]}
 */
function createSourceLocator(url, text) {
  const link = SOURCE_MAP_COMMENT.exec(text)?.[1];
  const inlineMap =
    link?.startsWith("data:") && Buffer.from(link.slice(link.indexOf(",") + 1), "base64");
  const baseUrl = link && !inlineMap ? new URL(link, url) : new URL(url);
  if (!inlineMap && !(link && existsSync(baseUrl))) return (line) => [url, line];
  const payload = parse(String(inlineMap || readFileSync(baseUrl)));
  const sourceMap = new SourceMap(payload);
  const sourceRoot = payload.sourceRoot?.replace(/[^/]$/, "$&/") ?? "";
  return (line, column) => {
    const entry = sourceMap.findEntry(line, column);
    if (!("originalSource" in entry) || !entry.originalSource) return ["", 0];
    return [new URL(sourceRoot + entry.originalSource, baseUrl).href, entry.originalLine];
  };
}

/**
 * The spans of the script at `url`, in order.
 * @param {string} url
 * @param {string} text
 */
function findSpans(url, text) {
  const locate = createSourceLocator(url, text);
  /** @type {Span[]} */
  const spans = [];
  let lineOffset = 0;
  text.split("\n").forEach((lineText, lineIndex) => {
    for (const { 0: token, index } of lineText.matchAll(TOKEN)) {
      const [sourceUrl, sourceLineIndex] = locate(lineIndex, index);
      const span = {
        sourceUrl,
        line: sourceLineIndex + 1,
        start: lineOffset + index,
        end: lineOffset + index + token.length,
      };
      const previous = spans.at(-1);
      if (previous?.sourceUrl === sourceUrl && previous.line === span.line) previous.end = span.end;
      else if (isProjectUrl(sourceUrl)) spans.push(span);
    }
    lineOffset += lineText.length + 1;
  });
  return spans;
}

/**
 * The intervals that executed. Ranges nest, and the innermost decides.
 * @param {Range[]} ranges
 */
function* findExecutedIntervals(ranges) {
  /** @type {Range[]} */
  const openRanges = [];
  let offset = 0;
  function* advanceTo(/** @type {number} */ end) {
    if ((openRanges.at(-1)?.count ?? 0) > 0 && offset < end) yield [offset, end];
    offset = end;
  }
  ranges.sort(
    (first, second) => first.startOffset - second.startOffset || second.endOffset - first.endOffset,
  );
  for (const range of [...ranges, { startOffset: Infinity, endOffset: Infinity, count: 0 }]) {
    for (
      let open;
      (open = openRanges.at(-1)) && open.endOffset <= range.startOffset;
      openRanges.pop()
    ) {
      yield* advanceTo(open.endOffset);
    }
    yield* advanceTo(range.startOffset);
    openRanges.push(range);
  }
}

/**
 * The index of the first span that ends after `offset`.
 * @param {Span[]} spans
 * @param {number} offset
 */
function findSpanIndex(spans, offset) {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (spans[middle].end > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * The path of each source file, and its lines that `ranges` executed.
 * @param {Span[]} spans
 * @param {Range[]} ranges
 * @returns {[string, number[]][]}
 */
function findExecutedLines(spans, ranges) {
  const linesByUrl = new Map();
  for (const [start, end] of findExecutedIntervals(ranges)) {
    for (let index = findSpanIndex(spans, start); spans[index]?.start < end; index++) {
      const { sourceUrl, line } = spans[index];
      if (!linesByUrl.has(sourceUrl)) linesByUrl.set(sourceUrl, []);
      linesByUrl.get(sourceUrl).push(line);
    }
  }
  return [...linesByUrl].map(([sourceUrl, lines]) => [fileURLToPath(sourceUrl), lines]);
}

/** @param {Span[]} spans */
function findAllLines(spans) {
  return findExecutedLines(spans, [{ startOffset: 0, endOffset: Infinity, count: 1 }]);
}

/** @param {{result: import("node:inspector").Profiler.ScriptCoverage[]}} coverage */
function getProjectScripts({ result }) {
  return result
    .map((script) => ({
      ...script,
      url: isAbsolute(script.url) ? pathToFileURL(script.url).href : script.url,
    }))
    .filter(({ url }) => isProjectUrl(url));
}

/**
 * Reads and removes the files that processes wrote to `directory`, their NODE_V8_COVERAGE.
 * @param {string} directory
 */
function* takeProcessCoverage(directory) {
  for (const path of readdirSync(directory).map((name) => join(directory, name))) {
    const text = readFileSync(path, "utf8");
    const isComplete = text.trimEnd().endsWith("}") && text.includes('"timestamp"');
    if (!isComplete) continue;
    rmSync(path);
    for (const { url, functions } of getProjectScripts(parse(text))) {
      const source = existsSync(new URL(url)) ? readFileSync(new URL(url), "utf8") : "";
      // Node strips types in place, and appends a comment. Other compiled code is not available.
      const lengths = [source.length, `${source}\n\n//# sourceURL=${url}`.length];
      if (lengths.includes(functions[0].ranges[0].endOffset)) yield { url, source, functions };
    }
  }
}

exports.findAllLines = findAllLines;
exports.findExecutedLines = findExecutedLines;
exports.findSpans = findSpans;
exports.getProjectScripts = getProjectScripts;
exports.takeProcessCoverage = takeProcessCoverage;
