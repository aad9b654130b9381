// Checks values with a schema of any library that implements Standard Schema (https://standardschema.dev).
import { pluralize, truncate } from "@noclobber/text";
import { NoclobberError } from "../errors.js";

interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type SchemaResult<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** The part of Standard Schema, version 1, that a collection uses. */
export interface StandardSchema<Input, Output> {
  readonly "~standard": {
    readonly version: 1;
    readonly validate: (value: unknown) => SchemaResult<Output> | Promise<SchemaResult<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

const MAX_ISSUES = 5;
const MAX_ISSUE_CHARS = 200;

function describeIssue({ message, path = [] }: SchemaIssue): string {
  const fieldPath = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
  return truncate(fieldPath === "" ? message : `${fieldPath}: ${message}`, MAX_ISSUE_CHARS);
}

/**
 * Gives the schema's output for a value, or throws an error that starts with `subject`. It is a promise only if the
 * schema's own answer is.
 */
export function parseWithSchema<Output>(
  schema: StandardSchema<unknown, Output>,
  value: unknown,
  subject: string,
): Output | Promise<Output> {
  const outputOf = (result: SchemaResult<Output>): Output => {
    if (!result.issues) return result.value;
    const issues = result.issues.slice(0, MAX_ISSUES).map(describeIssue);
    if (result.issues.length > MAX_ISSUES)
      issues.push(`and ${pluralize(result.issues.length - MAX_ISSUES, "more issue")}`);
    throw new NoclobberError("invalid_value", `${subject} does not fit the collection's schema: ${issues.join("; ")}.`);
  };
  const result = schema["~standard"].validate(value);
  return "then" in result ? result.then(outputOf) : outputOf(result);
}
