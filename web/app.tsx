import { type ReactNode, useEffect } from 'react';
import { SWRConfig } from 'swr';
import type { PageSettings } from '../src/dashboard/api/types.js';
import type { Stats } from '../src/engine/data.js';
import { duration } from '../src/viz/look.js';
import { Settings, SETTINGS, useApi, useSettings } from './api.js';
import { FlowView } from './flow/view.js';
import { capitalized, number } from './format.js';
import icon from './icon.svg';
import { Toasts } from './parts/action.js';
import { Guard } from './parts/guard.js';
import { Empty, Loaded, Page } from './parts/layout.js';
import { usePreferences } from './preferences.js';
import { href, useRoute } from './route.js';
import { FlowsView } from './views/flows.js';
import { JobView } from './views/job.js';
import { JobsView } from './views/jobs.js';
import { QueuesView } from './views/queues.js';
import { SchedulesView } from './views/schedules.js';
import { SettingsView } from './views/settings.js';
import { SignIn } from './views/sign-in.js';
import { WorkersView } from './views/workers.js';

const VIEWS = new Map([
  ['flows', FlowsView],
  ['jobs', JobsView],
  ['queues', QueuesView],
  ['workers', WorkersView],
  ['schedules', SchedulesView],
  ['settings', SettingsView],
]);

export function App(): ReactNode {
  const reading = useApi<PageSettings>(SETTINGS);
  const preferred = usePreferences().refresh;
  if (reading.error?.status === 401) return <SignIn />;
  return (
    <Loaded reading={reading.data ? { ...reading, error: undefined } : reading}>
      {(settings) => {
        const interval = preferred ? Number(preferred) : settings.refresh;
        const polling = {
          refreshInterval: interval,
          dedupingInterval: 0,
          // Loopback needs no network, and a page that cannot reach its server should say so.
          isOnline: () => true,
          // Every answer is drawn, so that times such as "5s ago" move on.
          compare: Object.is,
          onErrorRetry: (_error: unknown, _key: string, _config: unknown, retry: () => void) => {
            if (interval > 0) setTimeout(retry, interval);
          },
        };
        return (
          <Settings value={settings}>
            <SWRConfig value={polling}>
              <Shell interval={interval} />
            </SWRConfig>
          </Settings>
        );
      }}
    </Loaded>
  );
}

function Shell({ interval }: { interval: number }): ReactNode {
  const { namespace, readOnly, scripts } = useSettings();
  const { path } = useRoute();
  const [section = 'flows'] = path;
  const place = path.join('/');
  const { data: stats, error } = useApi<Stats>('api/stats');
  useEffect(() => {
    for (const script of scripts) void import(/* @vite-ignore */ new URL(script, location.href).href);
  }, [scripts]);
  useEffect(() => {
    scrollTo(0, 0);
    document.querySelector('main')!.focus({ preventScroll: true });
  }, [place]);
  return (
    <>
      <header className="top">
        <a className="brand" href="#/flows">
          <img src={icon} alt="" /> gush
        </a>
        <nav aria-label="Views">
          {[...VIEWS.keys()].map((name) => (
            <a key={name} href={href([name])} aria-current={name === section ? 'page' : undefined}>
              {capitalized(name)}
            </a>
          ))}
        </nav>
        {readOnly && <span className="tag">read-only</span>}
        <span className="tag" title="Namespace">
          {namespace}
        </span>
        <a className={`pulse ${error ? 'failed' : interval > 0 ? 'succeeded' : 'skipped'}`} href="#/settings">
          {error ? 'Offline' : interval > 0 ? `Live, every ${duration(interval)}` : 'Refresh is off'}
        </a>
      </header>
      <Totals stats={stats} />
      <main tabIndex={-1} key={place}>
        <Guard>
          <View path={path} />
        </Guard>
      </main>
      <Toasts />
    </>
  );
}

function Totals({ stats }: { stats: Stats | undefined }): ReactNode {
  const jobs = (state: 'enqueued' | 'running' | 'waiting' | 'succeeded' | 'failed') =>
    [`${capitalized(state)} jobs`, stats && (stats.jobs[state] ?? 0), href(['jobs'], { state }), state] as const;
  const totals = [
    ['Running flows', stats?.flows.running, href(['flows'], { status: 'running' }), 'running'],
    ['Failed flows', stats?.flows.failed, href(['flows'], { status: 'failed' }), 'failed'],
    ...(['enqueued', 'running', 'waiting', 'succeeded', 'failed'] as const).map(jobs),
    ['Workers', stats?.workers, href(['workers']), 'succeeded'],
  ] as const;
  return (
    <nav className="totals" aria-label="Totals">
      {totals.map(([label, count, address, state]) => (
        <a key={label} href={address} className={count && state === 'failed' ? 'alarming' : undefined}>
          <b>{count === undefined ? '–' : number(count)}</b> {label}
        </a>
      ))}
    </nav>
  );
}

function View({ path }: { path: string[] }): ReactNode {
  const [section = 'flows', id, part, name] = path;
  const Section = VIEWS.get(section);
  if (Section && id === undefined) return <Section />;
  if (section === 'flows' && id !== undefined && part === undefined) return <FlowView id={id} />;
  if (section === 'flows' && part === 'jobs' && name !== undefined) return <JobView id={id!} name={name} />;
  return (
    <Page title="Not found">
      <Empty title="There is no such view.">
        <a href="#/flows">Go to the flows</a>
      </Empty>
    </Page>
  );
}
