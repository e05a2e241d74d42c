import type { Client, Connection } from './connection.js';
import { Reply } from './rows.js';
import { loadScript, type ScriptName } from './scripts.js';

type ScriptCommands = Record<string, (prefix: string, args: string[]) => Promise<string | [flow: string]>>;

/** One namespace's keys on a connection, and the scripts that work on them. */
export class Keyspace {
  readonly connection: Connection;
  /** The braces keep a namespace in one slot of a cluster, and `a` apart from `a.b`. */
  readonly prefix: string;
  /** Channels, unlike keys, are shared by a server's databases. */
  readonly channel: string;

  constructor(connection: Connection, namespace: string) {
    this.connection = connection;
    this.prefix = `gush:{${namespace}}:`;
    this.channel = `${this.prefix}notices:${connection.database}`;
  }

  call<T>(command: (client: Client) => Promise<T>): Promise<T> {
    return this.connection.guard(() => command(this.connection.client));
  }

  /** Runs a script, after draining any journal that it finds in its way. */
  async run(script: ScriptName, args: string[], evenIfFull = false): Promise<Reply> {
    const { client } = this.connection;
    const command = `gush:${script}:${evenIfFull}`;
    if (!(command in client)) client.defineCommand(command, { numberOfKeys: 1, lua: loadScript(script, evenIfFull) });
    for (;;) {
      const reply = await this.connection.guard(() =>
        (client as unknown as ScriptCommands)[command]!(this.prefix, args),
      );
      if (typeof reply === 'string') return new Reply(reply);
      await this.drain(reply[0]);
    }
  }

  /** Asks a script about items, some at a time. Each reply answers at least the first of those it was asked about. */
  async runEach<I, O>(
    script: ScriptName,
    items: I[],
    atOnce: number,
    toArgs: (items: I[]) => string[],
    read: (reply: Reply) => O,
  ): Promise<O[]> {
    const answers: O[] = [];
    while (answers.length < items.length) {
      const reply = await this.run(script, toArgs(items.slice(answers.length, answers.length + atOnce)));
      answers.push(...reply.rest(read));
    }
    return answers;
  }

  /** Applies what is left of a flow's large write. True if that let a waiter in. */
  async drain(flow: string): Promise<boolean> {
    let granted = false;
    for (let more = true; more;) {
      const reply = await this.run('drain', [flow]);
      more = reply.text() !== '';
      granted = reply.text() !== '' || granted;
    }
    return granted;
  }
}
