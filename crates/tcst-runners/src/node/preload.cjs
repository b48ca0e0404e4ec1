// NODE_OPTIONS loads this file into every Node process of the user's command. It must parse on any
// version of Node, and do nothing on one that is too old for the plugins.
"use strict";

var MIN_NODE_VERSION = 18;

if (process.env.TCST_CHANNEL && parseInt(process.versions.node, 10) >= MIN_NODE_VERSION) {
  if (require("node:worker_threads").isMainThread) require("./hooks.cjs").installHooks();
}
