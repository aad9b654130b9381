// A tool's arguments: the schema that clients are shown, and the more lenient check that a call gets.
import { truncate } from "@noclobber/text";
import { z } from "zod";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** In these arguments `null` has a meaning: a JSON value, or an absent key. In any other it means "not given". */
const NULL_HAS_MEANING = new Set(["value", "version"]);
const MAX_REPORTED_ISSUES = 5;
/**
 * A mistake in a long list is usually in every member, and each one costs an issue in memory. So this many members are
 * checked first, and the whole list only if they pass.
 */
const SAMPLED_MEMBERS = 100;
const MAX_ISSUE_CHARS = 150;
/** How deeply lists may nest in the schema that stands for "any JSON". */
const ANY_JSON_DEPTH = 3;
/** The levels of objects and lists that hold arguments, as in `{ changes: [{ key }] }`. Anything deeper is the user's data. */
const ARGUMENT_DEPTH = 3;

/**
 * A schema for any JSON value. Providers want a type for everything, including the members of a list, and accept no
 * `$ref`. So the schema cannot be recursive, and ends at `depth`.
 */
function anyJsonSchema(depth: number): JsonSchema {
  const types = (["string", "number", "boolean", "object", "null"] as const).map((type) => ({ type }));
  return { anyOf: depth === 0 ? types : [...types, { type: "array", items: anyJsonSchema(depth - 1) }] };
}

/** Reduces a schema to the keywords that Gemini's and OpenAI's function declarations both accept. */
function toPortableSchema(schema: JsonSchema): JsonSchema {
  const { type, anyOf, items, properties, description, required, minimum, maximum, minItems, minLength } = schema;
  if (anyOf !== undefined) return { anyOf: anyOf.map(toPortableSchema) };
  if (type === undefined) return anyJsonSchema(ANY_JSON_DEPTH);
  const fields = Object.entries((properties ?? {}) as Record<string, JsonSchema>);
  // Gemini refuses any keyword beside `anyOf`, so such a field is described by the object that has it.
  const fieldDescriptions = fields.flatMap(([name, field]) =>
    field.type === undefined && field.description ? [`${name}: ${field.description}.`] : [],
  );
  const portable = {
    type,
    description: [description ?? [], fieldDescriptions].flat().join(" ") || undefined,
    enum: schema.enum,
    minimum,
    maximum: maximum === Number.MAX_SAFE_INTEGER ? undefined : maximum,
    minItems,
    minLength,
    items: items && toPortableSchema(items as JsonSchema),
    properties: properties && Object.fromEntries(fields.map(([name, field]) => [name, toPortableSchema(field)])),
    required,
  };
  return Object.fromEntries(Object.entries(portable).filter(([, value]) => value !== undefined));
}

/** Removes the arguments that a model sent as `null` to mean "not given", down to `depth` levels. */
function withoutNulls(given: unknown, depth: number): unknown {
  if (typeof given !== "object" || given === null || depth === 0) return given;
  if (Array.isArray(given)) return given.map((member) => withoutNulls(member, depth - 1));
  const fields = Object.entries(given).filter(([name, value]) => value !== null || NULL_HAS_MEANING.has(name));
  return Object.fromEntries(fields.map(([name, value]) => [name, withoutNulls(value, depth - 1)]));
}

function isLongList(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.length > SAMPLED_MEMBERS;
}

function withShortLists(args: object): object {
  const shorten = (value: unknown): unknown => (isLongList(value) ? value.slice(0, SAMPLED_MEMBERS) : value);
  return Object.fromEntries(Object.entries(args).map(([name, value]) => [name, shorten(value)]));
}

/** The schema that a model is shown. */
export function toParameterSchema(input: z.ZodObject): JsonSchema {
  return toPortableSchema(z.toJSONSchema(input, { io: "input" }));
}

interface Issue {
  readonly path?: PropertyKey[];
  readonly message: string;
}

export type CheckedArguments = { value: Record<string, unknown>; issues?: undefined } | { issues: Issue[] };

function parseArguments(input: z.ZodObject, args: unknown): z.ZodSafeParseResult<Record<string, unknown>> {
  if (Object.values(Object(args)).some(isLongList)) {
    const sample = input.safeParse(withoutNulls(withShortLists(Object(args)), ARGUMENT_DEPTH));
    if (!sample.success) return sample;
  }
  return input.safeParse(withoutNulls(args, ARGUMENT_DEPTH));
}

/** Checks a call's arguments. The result has the shape that the Standard Schema interface asks of `validate`. */
export function checkArguments(input: z.ZodObject, args: unknown): CheckedArguments {
  const result = parseArguments(input, args);
  if (result.success) return { value: result.data };
  const { issues } = result.error;
  const reported = issues
    .slice(0, MAX_REPORTED_ISSUES)
    .map(({ path, message }) => ({ path, message: truncate(message, MAX_ISSUE_CHARS) }));
  return { issues: issues.length > reported.length ? [...reported, { message: "and more" }] : reported };
}

export function describeIssues(issues: readonly Issue[]): string {
  const described = issues.map(({ path = [], message }) =>
    path.length === 0 ? message : `${path.join(".")}: ${message}`,
  );
  return `Nothing was done, because the arguments are wrong. ${described.join("; ")}`;
}
