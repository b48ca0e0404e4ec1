// The files that plain Vitest would run, and their order.
"use strict";

/** @typedef {import("../types").RunnerObject} RunnerObject */

/** @param {RunnerObject} vitest */
function getMajorVersion(vitest) {
  return parseInt(vitest.version, 10);
}

/**
 * The name of the project's sequencer, if it is one of Vitest's own.
 * @param {RunnerObject} vitest
 */
function getBuiltInSequencerName(vitest) {
  const { sequencer } = vitest.config.sequence;
  const isSubclass = Object.getPrototypeOf(sequencer) !== Function.prototype;
  const expectedName = isSubclass ? "RandomSequencer" : "BaseSequencer";
  return sequencer.name === expectedName ? expectedName : undefined;
}

/** @param {RunnerObject} specification */
function getGroupOrder(specification) {
  return specification.project.config.sequence.groupOrder ?? 0;
}

/**
 * The lists that Vitest passes to its sequencer: Vitest 3 has one for each group and pool.
 * @param {RunnerObject} vitest
 * @param {RunnerObject[]} specifications
 * @returns {RunnerObject[][]}
 */
function partitionSpecifications(vitest, specifications) {
  if (getMajorVersion(vitest) > 3) return [[...specifications]];
  const partitions = new Map();
  for (const specification of specifications) {
    const key = `${getGroupOrder(specification)} ${specification.pool}`;
    if (!partitions.has(key)) partitions.set(key, []);
    partitions.get(key).push(specification);
  }
  return [...partitions.values()];
}

/**
 * The shard that the pool would select. Vitest 5 has selected its shard by then.
 * @param {RunnerObject} vitest
 */
function getPendingShard(vitest) {
  return getMajorVersion(vitest) < 5 ? vitest.config.shard : undefined;
}

/**
 * Whether the pool would refuse --shard for having more shards than files.
 * @param {RunnerObject} vitest
 * @param {RunnerObject[]} specifications
 */
function hasTooManyShards(vitest, specifications) {
  const shardCount = vitest.config.passWithNoTests ? 0 : (getPendingShard(vitest)?.count ?? 0);
  return partitionSpecifications(vitest, specifications).some(
    (partition) => partition.length < shardCount,
  );
}

/**
 * Applies the project's sequencer.
 * @param {RunnerObject} vitest
 * @param {RunnerObject[]} specifications
 * @returns {Promise<RunnerObject[]>}
 */
async function sequenceSpecifications(vitest, specifications) {
  const sequencer = vitest.getSequencer?.() ?? new vitest.config.sequence.sequencer(vitest);
  const sequence = async (/** @type {RunnerObject[]} */ partition) =>
    sequencer.sort(getPendingShard(vitest) ? await sequencer.shard(partition) : partition);
  const partitions = await Promise.all(
    partitionSpecifications(vitest, specifications).map(sequence),
  );
  return partitions.flat().sort((first, second) => getGroupOrder(first) - getGroupOrder(second));
}

/**
 * @param {RunnerObject} vitest
 * @param {RunnerObject[]} specifications In the project's order.
 * @param {(specification: RunnerObject) => string} getSelector
 * @returns {import("../types").Unit[]}
 */
function buildUnits(vitest, specifications, getSelector) {
  const hasCustomOrder = !getBuiltInSequencerName(vitest);
  const groupOrders = [...new Set(specifications.map(getGroupOrder))];
  // One run of the type checker covers all of these files, so they share a batch.
  const typeUnits = [...specifications.keys()].filter(
    (unit) => specifications[unit].pool === "typescript",
  );
  return specifications.map((specification, unit) => ({
    selector: getSelector(specification),
    phase: hasCustomOrder ? unit : groupOrders.indexOf(getGroupOrder(specification)),
    requires:
      specification.pool === "typescript" ? typeUnits.filter((other) => other !== unit) : [],
  }));
}

/**
 * Whether the command line leaves out tests of the configured suite.
 * @param {RunnerObject} vitest
 * @param {string[]} filters
 * @param {RunnerObject[]} specifications
 */
async function isFiltered(vitest, filters, specifications) {
  const { config } = vitest;
  const lists = [config.project, config.related, config.tagsFilter, config.cliExclude];
  if (lists.some((list) => list?.length > 0) || config.shard?.count > 1) return true;
  if (config.testNamePattern || config.changed || config.cliOptions?.lastFailed) return true;
  if (process.argv.some((arg) => /^--dir(=|$)/.test(arg))) return true;
  if (specifications.some((specification) => specification.testLines?.length > 0)) return true;
  return (
    filters.length > 0 && (await vitest.globTestSpecifications()).length > specifications.length
  );
}

/**
 * @param {RunnerObject} vitest
 * @param {string[]} filters
 * @param {RunnerObject[]} specifications Before the project's sequencer filtered them.
 * @returns {Promise<import("../types").Traits>}
 */
async function buildTraits(vitest, filters, specifications) {
  const { config } = vitest;
  const poolOptions = config.poolOptions?.[config.pool];
  const isSerial =
    config.fileParallelism === false || poolOptions?.singleFork || poolOptions?.singleThread;
  const workerCount = isSerial ? 1 : Number(config.maxWorkers) || undefined;
  // The default order depends on the durations and failures in Vitest's cache.
  const sequencerName = getBuiltInSequencerName(vitest);
  const isDeterministic =
    !sequencerName || (sequencerName === "BaseSequencer" && config.cache === false);
  return {
    granularity: "file",
    batch_mode: "in_process",
    order_scope: workerCount === 1 && isDeterministic ? "suite" : "none",
    is_filtered: await isFiltered(vitest, filters, specifications),
    worker_count: workerCount,
    suite_check: config.coverage.enabled ? "mergeable" : "none",
  };
}

exports.buildTraits = buildTraits;
exports.buildUnits = buildUnits;
exports.getPendingShard = getPendingShard;
exports.hasTooManyShards = hasTooManyShards;
exports.sequenceSpecifications = sequenceSpecifications;
