// The tests of `sql` mix two of Mocha's interfaces, as its early versions allowed.
const names = { describe: "suite", it: "test", before: "suiteSetup", beforeEach: "setup" };
for (const [bdd, tdd] of Object.entries(names)) globalThis[bdd] = (...options) => globalThis[tdd](...options);
