const js = require("@eslint/js");
const globals = require("globals");

const assignsHTML = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Build elements with dom.js." }));

module.exports = [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-restricted-properties": ["error", ...assignsHTML] },
  },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
];
