// Mocha hooks that do what fine_times.py does for pytest.
let started;
exports.mochaHooks = {
  beforeEach() {
    started = process.cpuUsage();
  },
  afterEach() {
    const { user, system } = process.cpuUsage(started);
    this.currentTest.duration = user + system;
  },
};
