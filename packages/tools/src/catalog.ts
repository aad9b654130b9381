// The sets of tools, by the names that a model calls them.
import { memory_commit } from "./keys/commit.js";
import { memory_get, memory_history, memory_list, memory_search } from "./keys/reading.js";
import { tasks_add, tasks_claim, tasks_list, tasks_report } from "./tasks.js";

export const MEMORY_TOOLS = { memory_get, memory_list, memory_search, memory_commit, memory_history };
export const TASK_TOOLS = { tasks_add, tasks_claim, tasks_report, tasks_list };
