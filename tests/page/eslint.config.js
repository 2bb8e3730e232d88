// Patterns are from the top of the checkout, where scripts/lint runs.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["src/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
  // Some of their functions run in the browser.
  { files: ["tests/page/**"], languageOptions: { globals: globals.browser } },
];
