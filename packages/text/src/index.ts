export * from "./display.js";
export * from "./order.js";
