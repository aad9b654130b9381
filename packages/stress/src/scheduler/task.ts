import { invalidOption } from "@noclobber/errors";
import { toFootprint } from "./footprint.js";
import type { Access, Task } from "./scenario.js";
import type { PointRequest } from "./task-state.js";

type Pause = (request: PointRequest) => Promise<unknown>;

interface WrapOptions {
  except?: readonly PropertyKey[];
  access?: Record<string, ((...args: unknown[]) => Access | undefined) | undefined>;
}

const MAX_ARGUMENT_CHARS = 24;

function describeCall(method: string, [first, ...rest]: unknown[]): string {
  if (first === undefined) return `${method}()`;
  if (typeof first !== "string" && typeof first !== "number") return `${method}(…)`;
  const shown = typeof first === "string" ? JSON.stringify(first.slice(0, MAX_ARGUMENT_CHARS)) : first;
  return `${method}(${shown}${rest.length > 0 ? ", …" : ""})`;
}

/**
 * Whether a method gets a point. A generator is not awaited, and the language itself calls the methods of Object,
 * `then` and `toJSON`, so those get none.
 */
function isScheduledMethod(name: string | symbol, member: object): name is string {
  const isGenerator = (member as { [Symbol.toStringTag]?: string })[Symbol.toStringTag]?.endsWith("GeneratorFunction");
  return (
    typeof name === "string" && !(name in Object.prototype) && name !== "then" && name !== "toJSON" && !isGenerator
  );
}

/** Creates the `Task` that a scenario sees. Its functions need no `this`, so it can be destructured. */
export function createTask(name: string, pause: Pause): Task {
  const point = (label = "point", effect: (() => unknown) | null = null, access?: Access): Promise<unknown> =>
    pause({
      label: String(label),
      kind: String(label),
      canFail: true,
      effect,
      condition: null,
      footprint: toFootprint(access),
    });

  const until = (condition: () => boolean, label = "a condition", access?: Access): Promise<unknown> => {
    if (typeof condition !== "function") throw invalidOption("The condition of until()", "a function", condition);
    return pause({ label, kind: label, canFail: false, effect: null, condition, footprint: toFootprint(access) });
  };

  const wrap = (target: object, { except = [], access = {} }: WrapOptions = {}): unknown => {
    if (typeof target !== "object" || target === null)
      throw invalidOption("What wrap() is given", "an object with methods", target);
    if (
      typeof access !== "object" ||
      access === null ||
      Object.values(access).some((declaration) => typeof declaration !== "function")
    )
      throw invalidOption("The access of wrap()", "{ method: (...args) => ({ reads, writes }) }", access);
    // A proxy of a frozen object may not replace its methods, so this proxies an empty object that inherits from it.
    return new Proxy(Object.create(target), {
      set: (_, key, value) => Reflect.set(target, key, value),
      get: (_, key) => {
        const member: unknown = Reflect.get(target, key);
        if (typeof member !== "function" || key === "constructor") return member;
        if (!isScheduledMethod(key, member) || except.includes(key)) return member.bind(target);
        return (...args: unknown[]) =>
          pause({
            label: describeCall(key, args),
            kind: key,
            canFail: true,
            effect: () => Reflect.apply(member, target, args),
            condition: null,
            footprint: toFootprint(access[key]?.(...args)),
          });
      },
    });
  };
  return { name, point, until, wrap } as Task;
}
