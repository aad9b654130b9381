// How the page stays up to date. It asks for the status once a second, and reads a view again when that has changed.
import { hasCode } from "@noclobber/errors";
import { QueryClient, useQuery } from "@tanstack/preact-query";
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { AnswerOf, CallName, RequestOf, Status } from "./api.js";
import { call } from "./server.js";

const STATUS_INTERVAL_MS = 1000;
/** A key can expire, and an effect can be parked, with no commit. So a view is also read this often. */
const REFRESH_INTERVAL_MS = 10_000;
const RETRY_INTERVAL_MS = 2000;
/** A server that has not answered for this long counts as lost, though no request has failed. */
const SILENCE_TIMEOUT_MS = 5000;

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server is on this machine, so it makes no difference that the browser is offline. Nothing is kept for a
    // view that was left, since it would pass for live when the person came back.
    queries: { networkMode: "always", retry: false, gcTime: 0 },
    mutations: { networkMode: "always" },
  },
});

/** The scope that is shown, and its latest revision. The server changes the revision at each commit or log entry. */
export const ScopeContext = createContext<{ scope: string | undefined; revision: string }>({
  scope: undefined,
  revision: "",
});

export interface Connection {
  /** The last status that came, however long ago. */
  readonly status: Status | undefined;
  /** When that status came. */
  readonly answeredAt: number;
  /** Why the page is not live, or null while it is. */
  readonly problem: string | null;
}

export function useConnection(scope: string | undefined): Connection {
  const { data, dataUpdatedAt, error } = useQuery({
    queryKey: ["status", scope],
    queryFn: ({ signal }) => call("status", { scope }, signal),
    refetchInterval: STATUS_INTERVAL_MS,
    refetchIntervalInBackground: true,
  });
  // If no newer status comes in time, this holds the time of the last one.
  const [silentSince, setSilentSince] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setSilentSince(dataUpdatedAt), SILENCE_TIMEOUT_MS);
    return () => clearTimeout(timer);
  }, [dataUpdatedAt]);
  const silence = silentSince === dataUpdatedAt ? "noclobber ui is busy or suspended, and does not answer." : null;
  return { status: data, answeredAt: dataUpdatedAt, problem: error?.message ?? silence };
}

export interface QueryResult<Answer> {
  readonly answer: Answer | undefined;
  readonly error: Error | null;
}

/** Makes a call, and makes it again whenever the store changes. The last answer stays while the connection is lost. */
export function useLiveQuery<Name extends CallName>(
  name: Name,
  request: RequestOf<Name>,
  { intervalMs = REFRESH_INTERVAL_MS, followsCommits = true } = {},
): QueryResult<AnswerOf<Name>> {
  const { scope, revision } = useContext(ScopeContext);
  const { data, error, isFetching, refetch } = useQuery({
    queryKey: [name, scope, request],
    queryFn: async ({ signal }) => ({ revision, answer: await call(name, { ...request, scope }, signal) }),
    refetchInterval: ({ state }) => (state.error === null ? intervalMs : RETRY_INTERVAL_MS),
  });
  // An answer is stamped with the revision from before its request, so a commit during the request is not missed.
  const isStale = followsCommits && data !== undefined && data.revision !== revision;
  useEffect(() => {
    if (isStale && !isFetching && error === null) void refetch();
  }, [isStale, isFetching, error, refetch]);
  const isConnectionLost = hasCode(error, "no_answer", "unauthorized");
  if (isConnectionLost && data !== undefined) return { answer: data.answer, error: null };
  return { answer: error === null ? data?.answer : undefined, error };
}
