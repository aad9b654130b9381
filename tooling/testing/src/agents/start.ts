import { join, resolve } from "node:path";
import { scratchFolder } from "../../index.ts";
import { Agent, inProject, type Session } from "./agent.ts";
import { claude } from "./claude.ts";
import type { AgentOptions, Client, ClientName } from "./client.ts";
import { codex } from "./codex.ts";
import type { Conversation } from "./conversation.ts";
import { gemini } from "./gemini.ts";
import { installClient } from "./install.js";
import { ScriptedModel } from "./model.ts";
import { opencode } from "./opencode.ts";
import { type ClientProcess, type Exit, spawnClient } from "./process.ts";

const CLIENTS: Record<ClientName, Client> = { claude, codex, gemini, opencode };

export const CLIENT_NAMES = Object.keys(CLIENTS) as ClientName[];

/** The agent that a client's process starts with. */
export class MainAgent extends Agent {
  readonly home: string;
  readonly #process: ClientProcess;

  constructor(session: Session, conversation: Conversation, process: ClientProcess, home: string) {
    super(session, conversation);
    this.home = home;
    this.#process = process;
  }

  /** The hosts that the client tried to reach through its proxy, which refused. */
  get refusedHosts(): string[] {
    return this.session.model.refusedHosts;
  }

  /** Ends the run as a model does, and waits for the client to exit. Rejects unless it exits with 0. */
  async finish(text = "Done."): Promise<Exit> {
    await this.conversation.say(text);
    const exit = await this.#process.exited;
    if (exit.status !== 0) throw exitError(exit);
    return exit;
  }

  /** Ends the client as a crash would, with no hooks run. */
  kill(): Promise<Exit> {
    return this.#process.kill();
  }
}

function exitError({ status, stdout, stderr }: Exit): Error {
  return new Error(`The client exited with status ${status}.\n${stderr}\n${stdout}`.trimEnd());
}

/** The latest start of each client in each home. */
const starts = new Map<string, Promise<unknown>>();

/**
 * Starts a real client on a scripted model, and resolves when it has sent its first request.
 * It is stopped when the test ends.
 */
export function startAgent(name: ClientName, options: AgentOptions): Promise<MainAgent> {
  const home = options.home ?? scratchFolder();
  // Copies of a client start in turn: two opencodes that set up one home together can crash.
  const key = `${name} ${home}`;
  const launchNow = () => launch(name, { ...options, home });
  const start = (starts.get(key) ?? Promise.resolve()).then(launchNow, launchNow);
  starts.set(key, start);
  return start;
}

async function launch(name: ClientName, options: AgentOptions & { home: string }): Promise<MainAgent> {
  const client = CLIENTS[name];
  const model = new ScriptedModel(client);
  await model.listen();
  const conversation = model.newConversation();
  const { args, env } = client.command({ ...options, url: model.url, prompt: conversation.prompt });
  const process = await spawnInHome(name, args, model, { ...options, env: { ...env, ...options.env } });
  process.exited.then(
    (exit) => model.fail(exitError(exit)),
    (error) => model.fail(error),
  );
  await conversation.nextRequest();
  const calls = inProject(options.project, client.calls(options.model));
  return new MainAgent({ model, calls }, conversation, process, options.home);
}

type CommandOptions = Pick<AgentOptions, "project" | "cwd" | "env"> & { home: string };

/** Runs one of a client's other commands, such as `mcp add`, to its end. Rejects unless it exits with 0. */
export async function runClient(name: ClientName, args: string[], options: CommandOptions): Promise<Exit> {
  const proxy = new ScriptedModel(CLIENTS[name]);
  await proxy.listen();
  const { exited } = await spawnInHome(name, args, proxy, options);
  const exit = await exited;
  if (exit.status !== 0) throw exitError(exit);
  return exit;
}

async function spawnInHome(name: ClientName, args: string[], model: ScriptedModel, options: CommandOptions) {
  const { project, cwd = ".", home, env } = options;
  const command = join(await installClient(name), name);
  model.client.prepareHome?.(home);
  return spawnClient(command, args, {
    cwd: resolve(project, cwd),
    home,
    proxy: model.url,
    env: { ...model.client.offlineEnv, ...env },
  });
}
