/** What differs between SQLite and PostgreSQL in the statements that they share. */
export interface Dialect {
  /** The quoted name of one of the namespace's tables, views or functions. */
  table(name: string): string;
  /** The quoted name under which an index is created. */
  index(name: string): string;
  /** The type of text that compares by its bytes. */
  bytewise: string;
  /** An expression for the store's clock. */
  now: string;
  /** Follows a value to test whether it is in an array parameter. */
  inList: string;
  /** The folder of the dialect's own migrations. */
  migrations: URL;
}

export type Param = string | number | null | (string | number)[];

/** Runs one statement, written with `?` for parameters and with the placeholders of `expand`. */
export type Query = <Row>(sql: string, params?: Param[]) => Promise<Row[]>;

/** Fills in `{now}`, `{inList}`, `{bytewise}` and `{index name}`. Any other word in braces is a table. */
export function expand(sql: string, dialect: Dialect): string {
  return sql.replaceAll(/\{(index )?([a-z]\w*)\}/g, (_match, index: string | undefined, name: string) => {
    if (index) return dialect.index(name);
    return name === 'now' || name === 'inList' || name === 'bytewise' ? dialect[name] : dialect.table(name);
  });
}

/** A piece of a WHERE clause with its parameters. */
export type Condition = [sql: string, ...params: Param[]];

/** Joins conditions with AND, passing over those of filters that were left out. */
export function allOf(...conditions: (Condition | false | undefined)[]): Condition {
  const given = conditions.filter((condition) => Array.isArray(condition));
  return [given.map(([sql]) => sql).join(' AND ') || 'TRUE', ...given.flatMap(([, ...params]) => params)];
}

/** For short lists. Unlike `{inList}`, it lets SQLite see that a single value keeps an index's order. */
export function oneOf(column: string, values: string[]): Condition {
  const distinct = [...new Set(values)];
  return distinct.length === 0 ? ['FALSE'] : [`${column} IN (${distinct.map(() => '?').join(', ')})`, ...distinct];
}
