import { Command, Flags, type Interfaces } from '@oclif/core';
import { nearest } from '../engine/values/suggest.js';
import { UsageError } from './failure.js';
import { reserveStdout } from './output.js';
import type { Needs, Session } from './session.js';

const helpGroup = 'GLOBAL';

/** The base of every command: it parses the command line, and opens and closes the project's `Gush`. */
export abstract class GushCommand<Self extends typeof Command> extends Command {
  static override baseFlags = {
    gushfile: Flags.string({
      char: 'f',
      helpGroup,
      helpValue: 'FILE',
      summary: 'The Gushfile. The default is $GUSHFILE, or else the nearest one.',
    }),
    url: Flags.string({
      char: 'r',
      aliases: ['redis'],
      helpGroup,
      helpValue: 'URL',
      summary: 'The backend: redis://…, postgres://… or sqlite:PATH. Also --redis.',
    }),
    namespace: Flags.string({ char: 'n', helpGroup, helpValue: 'NAME', summary: 'Isolates all data and queues.' }),
    json: Flags.boolean({ helpGroup, summary: 'Print the result as JSON.' }),
  };

  protected args!: Interfaces.InferredArgs<Self['args']>;
  protected flags!: Interfaces.InferredFlags<typeof GushCommand.baseFlags & Self['flags']>;
  /** Whether what jobs print may go to standard output, when that is not JSON. */
  protected readonly runsJobs: boolean = false;
  #session: Session | undefined;

  protected override async init(): Promise<void> {
    const { args, flags } = await this.parse(this.ctor, this.#checkedArgv()).catch((error: unknown) => {
      throw this.misuse(this.#problemOf(error as Error));
    });
    this.args = args as typeof this.args;
    this.flags = flags as typeof this.flags;
    if (flags.json || !this.runsJobs) reserveStdout();
  }

  /** Loads the Gushfile and the engine, which a usage error or the help never pays for. */
  protected async open(needs: Needs = {}): Promise<Session> {
    const { Session } = await import('./session.js');
    return (this.#session = await Session.open(this.flags, needs));
  }

  protected misuse(problem: string): UsageError {
    return new UsageError(problem, `gush ${this.id} --help`);
  }

  protected override async catch(error: unknown): Promise<never> {
    throw error;
  }

  protected override async finally(): Promise<void> {
    await this.#session?.close();
  }

  /** oclif would read `--unique=key` or `--wait=false` as the bare flag, and pass the value on as an argument. */
  #checkedArgv(): string[] {
    const flags: Interfaces.FlagInput = { ...this.ctor.baseFlags, ...this.ctor.flags };
    const end = this.argv.includes('--') ? this.argv.indexOf('--') : Infinity;
    return this.argv.map((word, at) => {
      const name = /^--([\w-]+)=/.exec(word)?.[1];
      if (name === undefined || at > end || flags[name]?.type !== 'boolean') return word;
      if (name === 'unique') return word.replace('=', '-key=');
      throw this.misuse(`--${name} takes no value.`);
    });
  }

  #problemOf(error: Error & { flags?: string[]; args?: ({ name: string } | string)[] }): string {
    if (error instanceof UsageError) return error.problem;
    if (error.flags) {
      const typed = error.flags[0]!.split('=')[0]!;
      const names = Object.keys({ ...this.ctor.baseFlags, ...this.ctor.flags, help: true });
      const word = typed.replace(/^-+/, '');
      const best = names.find((name) => name.startsWith(word)) ?? (word.length > 2 ? nearest(word, names) : undefined);
      return `Unknown flag ${typed}. ${best ? `Did you mean --${best}?` : 'Put -- before arguments that begin with a dash.'}`;
    }
    const missing = error.args?.flatMap((arg) => (typeof arg === 'string' ? [] : arg.name.toUpperCase()));
    if (missing?.length) return `gush ${this.id} needs ${missing.join(' and ')}.`;
    return error.message.replace(/^The following errors? occurred:\s+|\s*See more help with --help$/g, '');
  }
}
