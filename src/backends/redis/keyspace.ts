import type { Client, Connection } from './connection.js';
import { Reply } from './rows.js';
import { ScriptCall } from './script-call.js';
import { type Script, scriptOf, type ScriptName } from './scripts.js';

/** A reply, or the flow whose journal is in the way. */
type Answer = string | [flow: string];

/** One namespace's keys on a connection, and the scripts that work on them. */
export class Keyspace {
  readonly connection: Connection;
  /** The braces keep a namespace in one slot of a cluster, and `a` apart from `a.b`. */
  readonly prefix: string;
  /** Channels, unlike keys, are shared by a server's databases. */
  readonly channel: string;
  readonly #sent = new Set<Script>();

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
    const loaded = scriptOf(script, evenIfFull);
    for (;;) {
      const reply = await this.connection.guard(() => this.#evaluate(loaded, args));
      if (typeof reply === 'string') return new Reply(reply);
      await this.drain(reply[0]);
    }
  }

  /** Sends a script's source the first time, and again whenever the server has lost it. */
  #evaluate(script: Script, args: string[]): Promise<Answer> {
    const send = (name: 'eval' | 'evalsha', text: string): Promise<Answer> =>
      this.connection.client.sendCommand(new ScriptCall(name, text, this.prefix, args)) as Promise<Answer>;
    if (!this.#sent.has(script)) {
      this.#sent.add(script);
      return send('eval', script.source);
    }
    return send('evalsha', script.sha).catch((error: Error) =>
      error.message.startsWith('NOSCRIPT') ? send('eval', script.source) : Promise.reject(error),
    );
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
