// A tool's arguments: the schema that clients are shown, and the more lenient check that a call gets.
import { truncate } from "@noclobber/text";
import { z } from "zod";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** For these, `null` is a JSON value or an absent key. For any other argument it means "not given". */
const NULL_HAS_MEANING = new Set(["value", "version"]);
const MAX_REPORTED_ISSUES = 5;
/** A mistake in a long list is usually in every member. Checking the first few alone finds it in little memory. */
const FIRST_MEMBERS = 100;

/** Providers want a type for everything, the members of a list too, and take no `$ref`. So the nesting ends. */
function anyJson(depth: number): JsonSchema {
  const types = (["string", "number", "boolean", "object", "null"] as const).map((type) => ({ type }));
  return { anyOf: depth === 0 ? types : [...types, { type: "array", items: anyJson(depth - 1) }] };
}

/** Keeps to the keywords that Gemini's and OpenAI's function declarations both accept. */
function plainSchema(schema: JsonSchema): JsonSchema {
  const { type, anyOf, items, properties, description, required, minimum, maximum, minItems, minLength } = schema;
  if (anyOf !== undefined) return { anyOf: anyOf.map(plainSchema) };
  if (type === undefined) return anyJson(3);
  const fields = Object.entries((properties ?? {}) as Record<string, JsonSchema>);
  // Gemini refuses any keyword beside `anyOf`, so such a field is described by the object that has it.
  const moved = fields.flatMap(([name, field]) =>
    field.type === undefined && field.description ? [`${name}: ${field.description}.`] : [],
  );
  const plain = {
    type,
    description: [description ?? [], moved].flat().join(" ") || undefined,
    enum: schema.enum,
    minimum,
    maximum: maximum === Number.MAX_SAFE_INTEGER ? undefined : maximum,
    minItems,
    minLength,
    items: items && plainSchema(items as JsonSchema),
    properties: properties && Object.fromEntries(fields.map(([name, field]) => [name, plainSchema(field)])),
    required,
  };
  return Object.fromEntries(Object.entries(plain).filter(([, value]) => value !== undefined));
}

/** `depth` is how many levels of lists and objects hold arguments. Anything deeper is the user's data. */
function withoutNulls(given: unknown, depth: number): unknown {
  if (typeof given !== "object" || given === null || depth === 0) return given;
  if (Array.isArray(given)) return given.map((member) => withoutNulls(member, depth - 1));
  const fields = Object.entries(given).filter(([name, value]) => value !== null || NULL_HAS_MEANING.has(name));
  return Object.fromEntries(fields.map(([name, value]) => [name, withoutNulls(value, depth - 1)]));
}

function isLongList(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.length > FIRST_MEMBERS;
}

function withShortLists(args: object): object {
  const shortened = (value: unknown): unknown => (isLongList(value) ? value.slice(0, FIRST_MEMBERS) : value);
  return Object.fromEntries(Object.entries(args).map(([name, value]) => [name, shortened(value)]));
}

/** The schema that a model is shown. */
export function parametersOf(input: z.ZodObject): JsonSchema {
  return plainSchema(z.toJSONSchema(input, { io: "input" }));
}

interface Issue {
  readonly path?: PropertyKey[];
  readonly message: string;
}

export type CheckedArguments = { value: Record<string, unknown>; issues?: undefined } | { issues: Issue[] };

/** Checks a call's arguments. The result has the form of a Standard Schema's. */
export function checkArguments(input: z.ZodObject, args: unknown): CheckedArguments {
  const check = (given: unknown): z.ZodSafeParseResult<Record<string, unknown>> =>
    input.safeParse(withoutNulls(given, 3));
  const hasLongList = Object.values(Object(args)).some(isLongList);
  const start = check(hasLongList ? withShortLists(Object(args)) : args);
  const result = hasLongList && start.success ? check(args) : start;
  if (result.success) return { value: result.data };
  const { issues } = result.error;
  const reported = issues
    .slice(0, MAX_REPORTED_ISSUES)
    .map(({ path, message }) => ({ path, message: truncate(message, 150) }));
  return { issues: issues.length > reported.length ? [...reported, { message: "and more" }] : reported };
}

export function describeIssues(issues: readonly Issue[]): string {
  const described = issues.map(({ path = [], message }) =>
    path.length === 0 ? message : `${path.join(".")}: ${message}`,
  );
  return `Nothing was done, because the arguments are wrong. ${described.join("; ")}`;
}
