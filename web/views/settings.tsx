import type { ReactNode } from 'react';
import { duration } from '../../src/viz/look.js';
import { request, useSettings } from '../api.js';
import { Card, Facts, Page } from '../parts/layout.js';
import { prefer, type Preferences, usePreferences } from '../preferences.js';

const INTERVALS = [1000, 3000, 10_000, 60_000];

function Choice({ name, label, choices }: { name: keyof Preferences; label: string; choices: string[][] }): ReactNode {
  return (
    <select
      aria-label={label}
      value={usePreferences()[name] ?? ''}
      onChange={({ target }) => prefer({ [name]: target.value })}
    >
      {choices.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

async function signOut(): Promise<void> {
  await request('session', { method: 'DELETE' }).finally(() => location.reload());
}

export function SettingsView(): ReactNode {
  const { namespace, readOnly, refresh, panels, scripts, queueGroups, hasToken } = useSettings();
  const intervals = [
    ['', `default (every ${duration(refresh)})`],
    ...INTERVALS.map((ms) => [String(ms), `every ${duration(ms)}`]),
    ['0', 'off'],
  ];
  const themes = [
    ['', 'as the system'],
    ['light', 'light'],
    ['dark', 'dark'],
  ];
  return (
    <Page title="Settings" actions={hasToken && <button onClick={() => void signOut()}>Sign out</button>}>
      <Card title="In this browser">
        <Facts
          of={{
            Refresh: <Choice name="refresh" label="Refresh" choices={intervals} />,
            Theme: <Choice name="theme" label="Theme" choices={themes} />,
          }}
        />
      </Card>
      <Card title="On the server">
        <Facts
          of={{
            Namespace: namespace,
            Access: readOnly ? 'read-only' : 'read and change',
            'Job panels': panels.join(', ') || 'none',
            'Extra scripts': String(scripts.length || 'none'),
            'Queue groups': queueGroups.join(', ') || 'none',
          }}
        />
        <p className="aside">
          Set these where the dashboard is mounted, or with <code>export const dashboard = {'{ … }'}</code> in the
          Gushfile.
        </p>
      </Card>
    </Page>
  );
}
