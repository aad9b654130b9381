// The nine tools of @modelcontextprotocol/server-memory, with its arguments and results.
import { pluralize } from "@noclobber/text";
import { fitsAlone, nextPageNotice, remainingLimit, type ToolReply, takeWhileFits } from "@noclobber/tools/internal";
import { z } from "zod";
import { limitNotices } from "../result.js";
import { type CallContext, defineTool } from "../tool.js";
import { type GraphPage, readGraph } from "./reading.js";
import { selectByNames, selectByText } from "./selection.js";
import {
  addObservations,
  createEntities,
  createRelations,
  deleteEntities,
  deleteObservations,
  deleteRelations,
  type WriteOutcome,
} from "./writing.js";

const stringList = (description: string): z.ZodArray<z.ZodString> => z.array(z.string()).describe(description);

const ENTITY = z.object({
  name: z.string().describe("Its unique name"),
  entityType: z.string().describe("What kind of thing it is, such as person"),
  observations: stringList("Facts about it, one in each string"),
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

/** The reply of an adding tool, which repeats as much of what was added as fits. */
function addedReply(field: string, { result, notices }: WriteOutcome<unknown[]>, { limit }: CallContext): ToolReply {
  const shown = limitNotices(notices, limit);
  const remaining = remainingLimit(limit, shown);
  const listed = takeWhileFits(result, remaining).filter((member, index) => index > 0 || fitsAlone(member, remaining));
  const unlisted = result.length - listed.length;
  if (unlisted > 0)
    shown.push(`The call succeeded, but this reply has no room for ${pluralize(unlisted, "result")} of it.`);
  return { structured: { [field]: listed }, text: listed, notices: shown };
}

function deletedReply(what: string, notices: string[], { limit }: CallContext): ToolReply {
  const message = `${what} deleted successfully`;
  return { structured: { success: true, message }, text: message, notices: limitNotices(notices, limit) };
}

function refusedDeleteReply(reasons: string[], { limit }: CallContext): ToolReply {
  const message =
    "Nothing was deleted, because that would erase facts that you have not read. Read the entities that are named in the notices again with open_nodes, and delete them only if that is still right.";
  const notices = limitNotices(reasons, limit);
  return { structured: { success: false, message }, text: message, notices, isError: true };
}

function pageReply({ page, notices }: GraphPage): ToolReply {
  return { structured: page, notices: [...nextPageNotice(page.next_cursor), ...notices] };
}

export const GRAPH_TOOLS = {
  create_entities: defineTool({
    title: "Create Entities",
    description: "Add entities to the knowledge graph. A name that exists is left as it is.",
    kind: "adds",
    input: z.object({ entities: z.array(ENTITY) }),
    output: z.object({ entities: z.array(ENTITY) }),
    run: async ({ entities }, context) => addedReply("entities", await createEntities(context, entities), context),
  }),
  create_relations: defineTool({
    title: "Create Relations",
    description: "Link entities in the knowledge graph. Word each relation in the active voice.",
    kind: "adds",
    input: z.object({ relations: z.array(RELATION) }),
    output: z.object({ relations: z.array(RELATION) }),
    run: async ({ relations }, context) =>
      addedReply("relations", { result: await createRelations(context, relations), notices: [] }, context),
  }),
  add_observations: defineTool({
    title: "Add Observations",
    description: "Add facts to entities that are in the knowledge graph.",
    kind: "adds",
    input: z.object({
      observations: z.array(
        z.object({ entityName: z.string().describe("Whose facts they are"), contents: stringList("The facts to add") }),
      ),
    }),
    output: z.object({
      results: z.array(z.object({ entityName: z.string(), addedObservations: z.array(z.string()) })),
    }),
    run: async ({ observations }, context) =>
      addedReply("results", await addObservations(context, observations), context),
  }),
  delete_entities: defineTool({
    title: "Delete Entities",
    description:
      "Remove entities from the knowledge graph, with their relations. It is refused if another agent has added to one since you read it.",
    kind: "deletes",
    input: z.object({ entityNames: stringList("Their names") }),
    output: DELETED,
    async run({ entityNames }, context) {
      const { result: refusals, notices } = await deleteEntities(context, entityNames);
      return refusals.length > 0 ? refusedDeleteReply(refusals, context) : deletedReply("Entities", notices, context);
    },
  }),
  delete_observations: defineTool({
    title: "Delete Observations",
    description: "Remove facts from entities in the knowledge graph.",
    kind: "deletes",
    input: z.object({
      deletions: z.array(
        z.object({
          entityName: z.string().describe("Whose facts they are"),
          observations: stringList("The facts to remove, word for word"),
        }),
      ),
    }),
    output: DELETED,
    run: async ({ deletions }, context) =>
      deletedReply("Observations", (await deleteObservations(context, deletions)).notices, context),
  }),
  delete_relations: defineTool({
    title: "Delete Relations",
    description: "Remove links from the knowledge graph.",
    kind: "deletes",
    input: z.object({ relations: z.array(RELATION) }),
    output: DELETED,
    run: ({ relations }, context) =>
      deleteRelations(context, relations).then(() => deletedReply("Relations", [], context)),
  }),
  read_graph: defineTool({
    title: "Read Graph",
    description: "Get every entity and relation of the knowledge graph.",
    kind: "reads",
    input: z.object(PAGING),
    output: GRAPH,
    run: async (paging, context) => pageReply(await readGraph(context, null, null, paging)),
  }),
  search_nodes: defineTool({
    title: "Search Nodes",
    description: "Find entities of the knowledge graph by a piece of text, with their relations.",
    kind: "reads",
    input: z.object({
      query: z.string().describe("Text that a name, a type or an observation contains, in any letter case"),
      ...PAGING,
    }),
    output: GRAPH,
    run: async ({ query, ...paging }, context) =>
      pageReply(await readGraph(context, selectByText(context.session.layout, query), query, paging)),
  }),
  open_nodes: defineTool({
    title: "Open Nodes",
    description: "Get entities of the knowledge graph by name, with their relations.",
    kind: "reads",
    input: z.object({ names: stringList("Their names"), ...PAGING }),
    output: GRAPH,
    run: async ({ names, ...paging }, context) =>
      pageReply(await readGraph(context, selectByNames(context.session.layout, names), names, paging)),
  }),
};
