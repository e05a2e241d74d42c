import { UsageError } from './failure.js';

const OPERATORS: Record<string, string> = { '=': 'eq', '>': 'gt', '>=': 'gte', '<': 'lt', '<=': 'lte' };

function valueOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Turns tests such as `order.total>100` into the `properties` of a search for jobs. */
export function parseProperties(tests: string[]): Record<string, unknown> {
  const byPath = new Map<string, object>();
  for (const test of tests) {
    const [, path, operator, value] = /^([^<>=!]+?)\s*([<>]=?|=)(?!=)\s*(.*)$/s.exec(test) ?? [];
    if (path === undefined) {
      throw new UsageError(
        `--property must be PATH=VALUE, or use >, >=, < or <=, not "${test}". Quote it for the shell.`,
      );
    }
    byPath.set(path, { ...byPath.get(path), [OPERATORS[operator!]!]: valueOf(value!) });
  }
  return Object.fromEntries(byPath);
}
