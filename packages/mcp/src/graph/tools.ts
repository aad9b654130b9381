// The nine tools of @modelcontextprotocol/server-memory, with its arguments and results.
import { z } from "zod";
import { type Answer, moreNotice, pretty } from "../reply.js";
import { tool } from "../tool.js";
import { type GraphPage, matching, named, readGraph } from "./reading.js";
import {
  addObservations,
  createEntities,
  createRelations,
  deleteEntities,
  deleteObservations,
  deleteRelations,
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

function added(field: string, result: unknown, notices: string[] = []): Answer {
  return { structured: { [field]: result }, text: pretty(result), notices };
}

function deleted(what: string, { notices = [] }: { notices?: string[] } = {}): Answer {
  const message = `${what} deleted successfully`;
  return { structured: { success: true, message }, text: message, notices };
}

function paged(page: GraphPage): Answer {
  return { structured: page, notices: moreNotice(page.next_cursor) };
}

export const GRAPH_TOOLS = {
  create_entities: tool({
    title: "Create Entities",
    description: "Add entities to the knowledge graph. A name that exists is left as it is.",
    kind: "adds",
    input: z.object({ entities: z.array(ENTITY) }),
    output: z.object({ entities: z.array(ENTITY) }),
    run: ({ entities }, caller) =>
      createEntities(caller, entities).then(({ result, notices }) => added("entities", result, notices)),
  }),
  create_relations: tool({
    title: "Create Relations",
    description: "Link entities in the knowledge graph. Word each relation in the active voice.",
    kind: "adds",
    input: z.object({ relations: z.array(RELATION) }),
    output: z.object({ relations: z.array(RELATION) }),
    run: async ({ relations }, caller) => added("relations", await createRelations(caller, relations)),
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
    run: ({ observations }, caller) =>
      addObservations(caller, observations).then(({ result, notices }) => added("results", result, notices)),
  }),
  delete_entities: tool({
    title: "Delete Entities",
    description: "Remove entities from the knowledge graph, with their relations.",
    kind: "deletes",
    input: z.object({ entityNames: texts("Their names") }),
    output: DELETED,
    run: async ({ entityNames }, caller) => deleted("Entities", await deleteEntities(caller, entityNames)),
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
    run: async ({ deletions }, caller) => deleted("Observations", await deleteObservations(caller, deletions)),
  }),
  delete_relations: tool({
    title: "Delete Relations",
    description: "Remove links from the knowledge graph.",
    kind: "deletes",
    input: z.object({ relations: z.array(RELATION) }),
    output: DELETED,
    run: ({ relations }, caller) => deleteRelations(caller, relations).then(() => deleted("Relations")),
  }),
  read_graph: tool({
    title: "Read Graph",
    description: "Get every entity and relation of the knowledge graph.",
    kind: "reads",
    input: z.object(PAGING),
    output: GRAPH,
    run: async (paging, { session }) => paged(await readGraph(session, null, null, paging)),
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
    run: async ({ query, ...paging }, { session }) =>
      paged(await readGraph(session, matching(session.layout, query), query, paging)),
  }),
  open_nodes: tool({
    title: "Open Nodes",
    description: "Get entities of the knowledge graph by name, with their relations.",
    kind: "reads",
    input: z.object({ names: texts("Their names"), ...PAGING }),
    output: GRAPH,
    run: async ({ names, ...paging }, { session }) =>
      paged(await readGraph(session, named(session.layout, names), names, paging)),
  }),
};
