import { Command } from 'ioredis';

/** The headers of short arguments. */
const LENGTHS = Array.from({ length: 512 }, (_, length) => `$${length}`);

function encode(head: string[], args: string[], lengthOf: (arg: string) => number): string {
  const parts = [`*${head.length + args.length}`];
  for (const list of [head, args]) {
    for (const arg of list) {
      const length = lengthOf(arg);
      parts.push(LENGTHS[length] ?? `$${length}`, arg);
    }
  }
  parts.push('');
  return parts.join('\r\n');
}

/**
 * A script's call, with arguments that are all strings. ioredis copies and measures each argument several times, which
 * was a tenth of a worker's time; it is given only the key, by which it routes the call.
 */
export class ScriptCall extends Command {
  readonly #head: string[];
  readonly #values: string[];

  constructor(name: 'eval' | 'evalsha', script: string, key: string, values: string[]) {
    super(name, [script, '1', key], { replyEncoding: 'utf8' });
    this.#head = [name, script, '1', key];
    this.#values = values;
  }

  override toWritable(): string {
    const text = encode(this.#head, this.#values, (arg) => arg.length);
    // One count of the whole shows whether any argument has more bytes than characters.
    return Buffer.byteLength(text) === text.length
      ? text
      : encode(this.#head, this.#values, (arg) => Buffer.byteLength(arg));
  }
}
