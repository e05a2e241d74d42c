import type { Client, Connection } from './connection.js';
import { Reply } from './rows.js';
import { ScriptCall } from './script-call.js';
import { scriptOf, type ScriptName } from './scripts.js';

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
    const { connection, prefix } = this;
    const { source, sha } = scriptOf(script, evenIfFull);
    const send = (call: ScriptCall): Promise<string | [flow: string]> =>
      connection.client.sendCommand(call) as Promise<string | [flow: string]>;
    const withSource = (error: Error): ReturnType<typeof send> =>
      error.message.startsWith('NOSCRIPT') ? send(new ScriptCall('eval', source, prefix, args)) : Promise.reject(error);
    for (;;) {
      const reply = await connection.guard(() => send(new ScriptCall('evalsha', sha, prefix, args)).catch(withSource));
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
