/** A `JSON.stringify` replacer for showing what a serializer such as `msgpack()` keeps and JSON has no form for. */
export function showAsJson(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
  return value instanceof Map || value instanceof Set ? [...value] : value;
}
