export { suites } from "./suites.js";
