export { setUp } from "./audit.ts";
