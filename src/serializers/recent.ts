interface Entry {
  place: string;
  text: string;
}

const LONGEST = 4096;

/** The plain text of the latest short values, by their exact stored text and place. */
export class RecentValues {
  readonly #size: number;
  #young = new Map<string, Entry>();
  #old = new Map<string, Entry>();
  #characters = 0;

  /** It remembers between one and two times `size` characters. */
  constructor(size: number) {
    this.#size = size;
  }

  get(stored: string, place: string): string | undefined {
    const entry = stored.length > LONGEST ? undefined : (this.#young.get(stored) ?? this.#old.get(stored));
    return entry?.place === place ? entry.text : undefined;
  }

  add(stored: string, place: string, text: string): void {
    if (stored.length > LONGEST) return;
    this.#young.set(stored, { place, text });
    this.#characters += stored.length + place.length + text.length;
    if (this.#characters < this.#size) return;
    this.#old = this.#young;
    this.#young = new Map();
    this.#characters = 0;
  }
}
