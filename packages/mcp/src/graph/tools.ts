// The nine tools of @modelcontextprotocol/server-memory, with its arguments and results.
import { pluralize } from "@noclobber/text";
import { type Answer, fitsAlone, fitting, limitBeside, moreNotice } from "@noclobber/tools/internal";
import { z } from "zod";
import { fittingNotices } from "../result.js";
import { type Caller, tool } from "../tool.js";
import { type GraphReading, readGraph } from "./reading.js";
import { matching, named } from "./selection.js";
import {
  addObservations,
  createEntities,
  createRelations,
  deleteEntities,
  deleteObservations,
  deleteRelations,
  type Written,
} from "./writing.js";

const texts = (description: string): z.ZodArray<z.ZodString> => z.array(z.string()).describe(description);

const ENTITY = z.object({
  name: z.string().describe("Its unique name"),
  entityType: z.string().describe("What kind of thing it is, such as person"),
  observations: texts("Facts about it, one in each string"),
});
const RELATION = z.object({
  from: z.string().describe("The name of the subject"),
  to: z.string().describe("The name of the object"),
  relationType: z.string().describe("What the first does to the second, such as works_at"),
});
const PAGING = {
  limit: z.number().int().min(1).optional().describe("The most entities and relations, together, in the reply"),
  cursor: z.string().optional().describe("The next_cursor of the reply before"),
};
const GRAPH = z.object({ entities: z.array(ENTITY), relations: z.array(RELATION), next_cursor: z.string().optional() });
const DELETED = z.object({ success: z.boolean(), message: z.string() });

function added(field: string, { result, notices }: Written<unknown[]>, { limit }: Caller): Answer {
  const shown = fittingNotices(notices, limit);
  const room = limitBeside(limit, shown);
  const listed = fitting(result, room).filter((member, at) => at > 0 || fitsAlone(member, room));
  const unlisted = result.length - listed.length;
  if (unlisted > 0)
    shown.push(`The call succeeded, but this reply has no room for ${pluralize(unlisted, "result")} of it.`);
  return { structured: { [field]: listed }, text: listed, notices: shown };
}

function deleted(what: string, notices: string[], { limit }: Caller): Answer {
  const message = `${what} deleted successfully`;
  return { structured: { success: true, message }, text: message, notices: fittingNotices(notices, limit) };
}

function refusedToDelete(reasons: string[], { limit }: Caller): Answer {
  const message =
    "Nothing was deleted, because that would erase facts that you have not read. Read the entities that are named in the notices again with open_nodes, and delete them only if that is still right.";
  const notices = fittingNotices(reasons, limit);
  return { structured: { success: false, message }, text: message, notices, isError: true };
}

function paged({ page, notices }: GraphReading): Answer {
  return { structured: page, notices: [...moreNotice(page.next_cursor), ...notices] };
}

export const GRAPH_TOOLS = {
  create_entities: tool({
    title: "Create Entities",
    description: "Add entities to the knowledge graph. A name that exists is left as it is.",
    kind: "adds",
    input: z.object({ entities: z.array(ENTITY) }),
    output: z.object({ entities: z.array(ENTITY) }),
    run: async ({ entities }, caller) => added("entities", await createEntities(caller, entities), caller),
  }),
  create_relations: tool({
    title: "Create Relations",
    description: "Link entities in the knowledge graph. Word each relation in the active voice.",
    kind: "adds",
    input: z.object({ relations: z.array(RELATION) }),
    output: z.object({ relations: z.array(RELATION) }),
    run: async ({ relations }, caller) =>
      added("relations", { result: await createRelations(caller, relations), notices: [] }, caller),
  }),
  add_observations: tool({
    title: "Add Observations",
    description: "Add facts to entities that are in the knowledge graph.",
    kind: "adds",
    input: z.object({
      observations: z.array(
        z.object({ entityName: z.string().describe("Whose facts they are"), contents: texts("The facts to add") }),
      ),
    }),
    output: z.object({
      results: z.array(z.object({ entityName: z.string(), addedObservations: z.array(z.string()) })),
    }),
    run: async ({ observations }, caller) => added("results", await addObservations(caller, observations), caller),
  }),
  delete_entities: tool({
    title: "Delete Entities",
    description:
      "Remove entities from the knowledge graph, with their relations. It is refused if another agent has added to one since you read it.",
    kind: "deletes",
    input: z.object({ entityNames: texts("Their names") }),
    output: DELETED,
    async run({ entityNames }, caller) {
      const { result: refusals, notices } = await deleteEntities(caller, entityNames);
      return refusals.length > 0 ? refusedToDelete(refusals, caller) : deleted("Entities", notices, caller);
    },
  }),
  delete_observations: tool({
    title: "Delete Observations",
    description: "Remove facts from entities in the knowledge graph.",
    kind: "deletes",
    input: z.object({
      deletions: z.array(
        z.object({
          entityName: z.string().describe("Whose facts they are"),
          observations: texts("The facts to remove, word for word"),
        }),
      ),
    }),
    output: DELETED,
    run: async ({ deletions }, caller) =>
      deleted("Observations", (await deleteObservations(caller, deletions)).notices, caller),
  }),
  delete_relations: tool({
    title: "Delete Relations",
    description: "Remove links from the knowledge graph.",
    kind: "deletes",
    input: z.object({ relations: z.array(RELATION) }),
    output: DELETED,
    run: ({ relations }, caller) => deleteRelations(caller, relations).then(() => deleted("Relations", [], caller)),
  }),
  read_graph: tool({
    title: "Read Graph",
    description: "Get every entity and relation of the knowledge graph.",
    kind: "reads",
    input: z.object(PAGING),
    output: GRAPH,
    run: async (paging, caller) => paged(await readGraph(caller, null, null, paging)),
  }),
  search_nodes: tool({
    title: "Search Nodes",
    description: "Find entities of the knowledge graph by a piece of text, with their relations.",
    kind: "reads",
    input: z.object({
      query: z.string().describe("Text that a name, a type or an observation contains, in any letter case"),
      ...PAGING,
    }),
    output: GRAPH,
    run: async ({ query, ...paging }, caller) =>
      paged(await readGraph(caller, matching(caller.session.layout, query), query, paging)),
  }),
  open_nodes: tool({
    title: "Open Nodes",
    description: "Get entities of the knowledge graph by name, with their relations.",
    kind: "reads",
    input: z.object({ names: texts("Their names"), ...PAGING }),
    output: GRAPH,
    run: async ({ names, ...paging }, caller) =>
      paged(await readGraph(caller, named(caller.session.layout, names), names, paging)),
  }),
};
