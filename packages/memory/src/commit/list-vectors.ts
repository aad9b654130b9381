// An append to a short list embeds the whole list, as the writer found it. If others append meanwhile, it commits all
// the same, with that vector as an estimate. Whoever appended last then embeds the final list. So many appends at once
// cost about one call to the embedder each.
import { activeVectors } from "../model/head.js";
import { isShortList } from "../model/lists.js";
import { embeddedText, LATEST } from "../model/version.js";
import type { EmbeddingCache } from "../search/embedder.js";
import { checkEmbedder } from "../search/vectors.js";
import { updateHead } from "../storage/head.js";
import { reviseVector } from "../storage/vectors.js";
import { latestHeaders, versionsAt } from "../storage/versions.js";
import type { Store } from "../store.js";

/** Replaces the estimates that the commit `seq` left, unless a later commit has written those keys. */
export async function refineEstimates(
  store: Store,
  embeddings: EmbeddingCache,
  seq: number,
  signal: AbortSignal | undefined,
): Promise<void> {
  const latest = await store.readCommitted((session) => versionsAt(session, [...embeddings.estimatedLists], LATEST));
  for (const list of latest.values()) {
    const text = list.seq === seq && isShortList(list.list_bytes) ? embeddedText(list.key, list) : null;
    if (text === null) continue;
    await embeddings.add([text], signal);
    const [vector] = embeddings.get([text]);
    await store.write(function* (session, head) {
      const vectors = activeVectors(head);
      if (!vector || vectors === null) return;
      const current = (yield* latestHeaders(session, [list.key])).get(list.key);
      if (current?.id !== list.id) return;
      checkEmbedder(vectors, embeddings.embedder);
      // The revision uses up a version id, by which the graphs of all processes see that they must catch up.
      yield* reviseVector(session, vectors, list.id, vector, head.writes + 1);
      yield* updateHead(session, { writes: head.writes + 1 });
    });
  }
}
