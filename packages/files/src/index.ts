// Questions about paths that several packages ask.
export * from "./missing.js";
export * from "./repository.js";
