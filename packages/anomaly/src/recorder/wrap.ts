import { describeValue, invalidOption } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";

/** Finds, from a call's arguments, the key or keys that it touches. */
// biome-ignore lint/suspicious/noExplicitAny: it must accept a function of any store's argument types.
export type KeysOf = (...args: any[]) => string | readonly string[];

/** What a method does. `"read"` and `"write"` take the first argument as the key; `"ignore"` records nothing. */
export type Access = "read" | "write" | "ignore" | { reads?: KeysOf; writes?: KeysOf };

/** Options of `wrap` and `wrapTools`. */
export interface WrapOptions {
  /** Methods to record besides the usual ones, or in their place. */
  methods?: Readonly<Record<string, Access>>;
  /** Put before every key, to keep the keys of several stores apart. */
  prefix?: string;
}

/** Runs a call, and records the keys that it reads and writes. */
export type Observer = (reads: string[], writes: string[], call: () => unknown) => unknown;

export const STORE_METHODS: Readonly<Record<string, Access>> = {
  get: "read",
  has: "read",
  set: "write",
  put: "write",
  delete: "write",
};
export const REGISTRY_METHODS: Readonly<Record<string, Access>> = {
  ...STORE_METHODS,
  register: "write",
  unregister: "write",
};

function keysOfCall(
  method: string,
  access: Access,
  args: unknown[],
  prefix: string,
): { reads: string[]; writes: string[] } {
  const toKeys = (keys: unknown[]): string[] =>
    keys.map((key) => {
      if (typeof key === "string" || typeof key === "number") return prefix + key;
      const advice = `Say how to find its keys: { methods: { ${method}: { reads: (...args) => key } } }, or writes.`;
      throw new NoclobberError(
        "invalid_key",
        `A key must be a string or a number, but ${method}() has ${describeValue(key)}. ${advice}`,
      );
    });
  if (access === "read") return { reads: toKeys([args[0]]), writes: [] };
  if (typeof access === "string") return { reads: [], writes: toKeys([args[0]]) };
  const findKeys = (keysOf: KeysOf | undefined): string[] =>
    keysOf === undefined ? [] : toKeys([keysOf(...args)].flat());
  return { reads: findKeys(access.reads), writes: findKeys(access.writes) };
}

/** Returns a proxy of `target` that runs each call of a mapped method through `observe`, and forwards all else. */
export function wrapCalls<T extends object>(
  target: T,
  defaultMethods: Readonly<Record<string, Access>>,
  options: WrapOptions,
  observe: Observer,
): T {
  const methods = new Map(Object.entries({ ...defaultMethods, ...options.methods }));
  for (const [method, access] of Object.entries(options.methods ?? {})) checkMapping(target, method, access);
  if (![...methods.keys()].some((method) => typeof Reflect.get(target, method) === "function")) {
    const problem = `This object has none of the methods ${[...methods.keys()].join(", ")}, so nothing would be recorded.`;
    throw new NoclobberError(
      "invalid_option",
      `${problem} Name its own: { methods: { load: "read", save: "write" } }.`,
    );
  }

  // A proxy of a frozen object may not replace its methods, so this proxies an empty object that inherits from it.
  const proxy: T = new Proxy(Object.create(target), {
    set: (_, name, value) => Reflect.set(target, name, value),
    get: (_, name) => {
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== "function" || name === "constructor") return member;
      const access = (typeof name === "string" && methods.get(name)) || "ignore";
      return (...args: unknown[]) => {
        const call = (): unknown => Reflect.apply(member, target, args);
        const keys = access === "ignore" ? null : keysOfCall(String(name), access, args, options.prefix ?? "");
        const result = keys === null ? call() : observe(keys.reads, keys.writes, call);
        // A chained call, as in map.set(a).set(b), must be recorded too.
        return result === target ? proxy : result;
      };
    },
  });
  return proxy;
}

function checkMapping(target: object, method: string, access: Access): void {
  if (typeof Reflect.get(target, method) !== "function") {
    throw new NoclobberError("invalid_option", `methods names ${method}(), which this object does not have.`);
  }
  const isValid =
    typeof access === "string"
      ? ["read", "write", "ignore"].includes(access)
      : typeof (access?.reads ?? access?.writes) === "function";
  if (!isValid)
    throw invalidOption(`methods.${method}`, '"read", "write", "ignore", or { reads, writes } with functions', access);
}
