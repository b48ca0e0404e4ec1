// Attaches to `node --test`, in the process that starts one child for each file.
"use strict";

const MIN_NODE_VERSION = 22;

function installHook() {
  if (!process.execArgv.includes("--test") || process.env.NODE_TEST_CONTEXT) return;
  const session = require("../session.cjs").Session.open("node", process.versions.node);
  if (!session) return;
  if (parseInt(process.versions.node, 10) < MIN_NODE_VERSION) {
    session.bypass(`tcst needs Node ${MIN_NODE_VERSION} or later for \`node --test\``);
    return;
  }
  // The root test is private, but it is the first asynchronous resource of its type.
  const hook = require("node:async_hooks").createHook({
    init(_id, type, _triggerId, root) {
      if (type !== "Test") return;
      hook.disable();
      // By then it is constructed, and neither the reporters nor the files have started.
      queueMicrotask(() => new (require("./run.cjs").NodeTestRun)(session, root).attach());
    },
  });
  hook.enable();
}

exports.installHook = installHook;
