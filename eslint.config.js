import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  { files: ["crates/adapters-http/**"], languageOptions: { globals: globals.browser } },
  { files: ["crates/bootstrap/**"], languageOptions: { globals: globals.node } },
];
