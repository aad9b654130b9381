export * from "./error.js";
export * from "./foreign.js";
export * from "./options.js";
