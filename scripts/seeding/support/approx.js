// The package ships its tests without this helper: equality to four significant digits.
var assert = require('assert');
exports.equal = function (a, b) {
  if (typeof a !== 'number' || typeof b !== 'number') return assert.equal(a, b);
  var scale = a === 0 || b === 0 ? 1 : Math.max(Math.abs(a), Math.abs(b));
  assert.ok(a === b || (isNaN(a) && isNaN(b)) || Math.abs(a - b) < 1e-4 * scale, a + ' ~= ' + b);
};
exports.deepEqual = function (a, b) {
  if (!(a instanceof Object && b instanceof Object)) return exports.equal(a, b);
  Object.keys(a).concat(Object.keys(b)).forEach(function (key) { exports.deepEqual(a[key], b[key]); });
};
