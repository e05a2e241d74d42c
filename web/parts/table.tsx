import type { ReactNode } from 'react';
import { number } from '../format.js';
import { useRoute } from '../route.js';

export const PAGE_SIZE = 25;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** `figure` aligns right, and `wide` takes the room that is left. */
  look?: 'figure' | 'wide';
  /** The API's name for sorting by it. */
  sort?: string;
}

interface TableProps<Row> {
  rows: Row[];
  columns: Column<Row>[];
  keyOf: (row: Row) => string;
  empty: ReactNode;
}

export function Table<Row>({ rows, columns, keyOf, empty }: TableProps<Row>): ReactNode {
  const route = useRoute();
  const { sort: sorted, order = 'asc' } = route.query;
  if (rows.length === 0) return empty;
  return (
    <div className="scrolls">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, look, sort }) => {
              const direction = sort && sort === sorted ? (order === 'asc' ? 'ascending' : 'descending') : undefined;
              const address = route.with({ sort, order: direction === 'ascending' ? 'desc' : 'asc' });
              return (
                <th key={title} className={look} aria-sort={direction}>
                  {sort ? <a href={address}>{title}</a> : title}
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, look, cell }) => (
                <td key={title} className={look}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Pager({ shown, total, hasMore }: { shown: number; total?: number; hasMore?: boolean }): ReactNode {
  const route = useRoute();
  const offset = Number(route.query.offset ?? 0);
  if (offset === 0 && shown === 0) return null;
  return (
    <nav className="pager" aria-label="Pages">
      <span>
        {shown > 0 && `${number(offset + 1)}–${number(offset + shown)}`} {total !== undefined && `of ${number(total)}`}
      </span>
      {offset > 0 && (
        <a className="button" href={route.with({ offset: Math.max(0, offset - PAGE_SIZE) })}>
          Previous
        </a>
      )}
      {(hasMore ?? offset + shown < total!) && (
        <a className="button" href={route.with({ offset: offset + PAGE_SIZE })}>
          Next
        </a>
      )}
    </nav>
  );
}
