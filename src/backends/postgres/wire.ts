import type { Write } from '../../engine/backend.js';

const LONGEST_INLINE = 2000;

export const isGiven = (part: unknown): boolean => (Array.isArray(part) ? part.length > 0 : part !== undefined);

export const isLong = (output: string | null | undefined): boolean => (output?.length ?? 0) > LONGEST_INLINE;

/** Puts the writes of one statement into the form that `write_batch` takes. */
export class Wire {
  readonly #texts: Buffer[] = [];
  #bytes = 0;

  /** The long outputs of the writes so far, end to end. */
  get texts(): Buffer | null {
    return this.#bytes === 0 ? null : Buffer.concat(this.#texts, this.#bytes);
  }

  /** The server passes over a part that is missing, so empty lists are left out. */
  of(write: Partial<Write>): object {
    const wire: Record<string, unknown> = {};
    for (const [part, value] of Object.entries(write)) if (isGiven(value)) wire[part] = value;
    if (write.head) wire.head = this.#setAside(write.head);
    if (write.update?.length)
      wire.update = Object.fromEntries(write.update.map((change) => [change.index, this.#setAside(change)]));
    return wire;
  }

  #setAside(part: { output?: string | null }): object {
    if (!isLong(part.output)) return part;
    const text = Buffer.from(part.output!);
    const at = this.#bytes;
    this.#texts.push(text);
    this.#bytes += text.length;
    return { ...part, output: null, at, bytes: text.length };
  }
}
