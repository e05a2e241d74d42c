import { type ReactNode, useEffect, useId, useRef } from 'react';
import { go, useRoute } from '../route.js';

export interface Filter {
  name: string;
  label: string;
  hint?: string;
  /** A fixed list, or suggestions for a text. */
  choices?: readonly string[];
  suggestions?: readonly string[];
}

/** A form over the URL's parameters. */
export function Filters({ filters, verb = 'Filter' }: { filters: Filter[]; verb?: string }): ReactNode {
  const route = useRoute();
  const [id, form] = [useId(), useRef<HTMLFormElement>(null)];
  const values = filters.map(({ name }) => route.query[name] ?? '');
  const state = JSON.stringify(values);
  useEffect(() => {
    filters.forEach(
      ({ name }, at) => ((form.current!.elements.namedItem(name) as HTMLInputElement).value = values[at]!),
    );
  }, [state]);
  return (
    <form
      ref={form}
      className="filters"
      onSubmit={(event) => {
        event.preventDefault();
        go(route.with(Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>));
      }}
    >
      {filters.map(({ name, label, hint, choices, suggestions }) => (
        <div key={name}>
          <label htmlFor={`${id}${name}`}>{label}</label>
          {choices ? (
            <select id={`${id}${name}`} name={name} onChange={() => form.current!.requestSubmit()}>
              <option value="">any</option>
              {choices.map((choice) => (
                <option key={choice}>{choice}</option>
              ))}
            </select>
          ) : (
            <input
              id={`${id}${name}`}
              name={name}
              placeholder={hint}
              list={suggestions && `${id}${name}s`}
              autoComplete="off"
            />
          )}
          <datalist id={`${id}${name}s`}>
            {suggestions?.map((text) => (
              <option key={text} value={text} />
            ))}
          </datalist>
        </div>
      ))}
      <button>{verb}</button>
      {values.some(Boolean) && (
        <a href={route.with(Object.fromEntries(filters.map(({ name }) => [name, null])))}>Clear</a>
      )}
    </form>
  );
}
