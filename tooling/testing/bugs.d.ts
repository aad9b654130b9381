/** All that a known bug needs of a scheduler. */
export type RunTasks = (
  tasks: Record<string, (task: { name: string; point(label: string): Promise<unknown> }) => unknown>,
) => Promise<unknown>;

export function promiseLock(): <T>(section: () => T) => Promise<Awaited<T>>;
export function staleFill(run: RunTasks, isFixed: boolean, otherSteps?: number): Promise<void>;
/** `switches` is the fewest changes of task with which the bug shows. */
export const BUGS: Record<
  string,
  { play(run: RunTasks, isFixed: boolean): Promise<void>; switches: number; reason?: string }
>;
