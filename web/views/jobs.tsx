import type { ReactNode } from 'react';
import type { JobData, Stats } from '../../src/engine/data.js';
import { JOB_STATES } from '../../src/engine/states.js';
import { useApi } from '../api.js';
import { Filters } from '../parts/filters.js';
import { JOB_COLUMNS, jobKey } from '../parts/job-columns.js';
import { Card, Empty, Loaded, Notice, Page } from '../parts/layout.js';
import { PAGE_SIZE, Pager, Table } from '../parts/table.js';
import { plural } from '../format.js';
import { searchOf, useRoute } from '../route.js';

const WIDER_SCAN = 50_000;
const OPERATORS: Record<string, string> = { '=': 'eq', '>': 'gt', '>=': 'gte', '<': 'lt', '<=': 'lte' };

/** `rows>100` as the API's JSON. Anything else is taken to be that JSON already. */
function propertiesOf(text: string | undefined): string | undefined {
  const [, path, operator, value] = /^\s*([^{<>=][^<>=]*?)\s*([<>]=?|=)\s*(.*)$/.exec(text ?? '') ?? [];
  if (path === undefined) return text;
  const isLiteral = /^(-?\d+(\.\d+)?|true|false|null|".*")$/.test(value!) && !/^-?0\d/.test(value!);
  return `{${JSON.stringify(path)}:{"${OPERATORS[operator!]}":${isLiteral ? value : JSON.stringify(value)}}}`;
}

export function JobsView(): ReactNode {
  const route = useRoute();
  const { property, ...query } = route.query;
  const reading = useApi<JobData[]>(
    `api/jobs${searchOf({ ...query, properties: propertiesOf(property), limit: PAGE_SIZE })}`,
  );
  const queues = useApi<Stats>('api/stats').data?.queues.map(({ name }) => name);
  const header = (name: string): string | null | undefined => reading.headers?.get(name);
  const scanned = Number(header('X-Scanned'));
  return (
    <Page title="Jobs">
      <Card>
        <Filters
          filters={[
            { name: 'state', label: 'State', choices: JOB_STATES },
            { name: 'queue', label: 'Queue', suggestions: queues },
            { name: 'class', label: 'Class' },
            { name: 'label', label: 'Label', hint: 'any part' },
            { name: 'property', label: 'Property', hint: 'user=7, or rows>100' },
            { name: 'flow', label: 'Flow', hint: 'its whole id' },
          ]}
        />
        {header('X-Scan-Complete') === 'false' && (
          <Notice
            tone="waiting"
            actions={
              !query.scan && (
                <a className="button" href={route.with({ scan: WIDER_SCAN })}>
                  Look further back
                </a>
              )
            }
          >
            This sort or filter has no index, so it covers only the newest flows
            {scanned > 0 && ` (${plural(scanned, 'job')} compared)`}. Older jobs may be missing.
          </Notice>
        )}
        <Loaded reading={reading}>
          {(jobs) => (
            <>
              <Table
                rows={jobs}
                columns={Object.values(JOB_COLUMNS)}
                keyOf={jobKey}
                empty={<Empty title="No job matches." />}
              />
              <Pager shown={jobs.length} hasMore={header('X-Has-More') === 'true'} />
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
