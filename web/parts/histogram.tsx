import { Fragment, type ReactNode } from 'react';
import type { Counts, QueueData } from '../../src/engine/data.js';
import { useSettings } from '../api.js';
import { number } from '../format.js';
import { useRoute } from '../route.js';
import { Filters } from './filters.js';
import { Card } from './layout.js';
import { Bar, STACKED } from './values.js';

function matches(pattern: string, name: string): boolean {
  const parts = pattern.split('*').map((part) => part.replace(/[$()+.?[\\\]^{|}]/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`, 's').test(name);
}

/** `ALL` is every queue, and `OTHER` those that no pattern matches. */
function membersOf(group: string, groups: string[], queues: QueueData[]): QueueData[] {
  const patterns = groups.filter((other) => other !== 'ALL' && other !== 'OTHER');
  if (group === 'OTHER') return queues.filter(({ name }) => !patterns.some((pattern) => matches(pattern, name)));
  return queues.filter(({ name }) => group === 'ALL' || matches(group, name));
}

export function Histogram({ queues }: { queues: QueueData[] }): ReactNode {
  const route = useRoute();
  const { queueGroups } = useSettings();
  const groups =
    route.query.groups
      ?.split(',')
      .map((group) => group.trim())
      .filter(Boolean) ?? queueGroups;
  const hidden = route.query.hide?.split(',') ?? [];
  const grouped = groups.map((group) => [group, membersOf(group, groups, queues)] as const);
  const bars = (groups.length > 0 ? grouped : queues.map((queue) => [queue.name, [queue] as QueueData[]] as const)).map(
    ([name, members]) => {
      const counts: Counts = { total: 0 };
      for (const state of STACKED.filter((one) => !hidden.includes(one))) {
        counts.total += counts[state] = members.reduce((sum, queue) => sum + (queue.counts[state] ?? 0), 0);
      }
      return { name, counts };
    },
  );
  const most = Math.max(1, ...bars.map(({ counts }) => counts.total));
  const toggled = (state: string): string[] =>
    hidden.includes(state) ? hidden.filter((one) => one !== state) : [...hidden, state];
  const filters = [{ name: 'groups', label: 'Groups', hint: queueGroups.join(', ') || 'mail*, OTHER, ALL' }];
  return (
    <Card title="Jobs by state" tools={<Filters filters={filters} verb="Group" />}>
      <div className="histogram">
        {bars.map(({ name, counts }, at) => (
          <Fragment key={at}>
            <span>{name}</span>
            <div style={{ width: `${(100 * counts.total) / most}%` }}>
              <Bar counts={counts} />
            </div>
            <span className="figure">{number(counts.total)}</span>
          </Fragment>
        ))}
      </div>
      <p className="legend">
        {STACKED.map((state) => (
          <a
            key={state}
            className={hidden.includes(state) ? `${state} off` : state}
            title={`${hidden.includes(state) ? 'Show' : 'Hide'} ${state} jobs`}
            href={route.with({ hide: toggled(state).join() })}
          >
            {state}
          </a>
        ))}
      </p>
    </Card>
  );
}
