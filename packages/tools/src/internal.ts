// For this project's own adapters. Unstable: any release may change it.
export { type CheckedArguments, checkArguments, type JsonSchema, toParameterSchema } from "./arguments.js";
export { readInBatches, readItems } from "./batches.js";
export { callTool } from "./call.js";
export * from "./catalog.js";
export type { Change as CommitChange } from "./keys/commit.js";
export * from "./reply.js";
export { type CallContext, defineTool, type ReservedKeys, type Tool } from "./tool.js";
