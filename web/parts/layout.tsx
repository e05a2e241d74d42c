import type { ReactNode } from 'react';
import type { Reading } from '../api.js';

interface PageProps {
  title: string;
  /** The views that lead here, as titles and addresses. */
  trail?: [string, string][];
  badge?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, trail = [], badge, actions, children }: PageProps): ReactNode {
  return (
    <>
      <title>{`${title} · gush`}</title>
      <div className="heading">
        {trail.map(([text, address]) => (
          <a key={address} className="crumb" href={address}>
            {text}
          </a>
        ))}
        <h1>{title}</h1>
        {badge}
        <div className="actions">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Card({
  title,
  tools,
  children,
}: {
  title?: string;
  tools?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <section className="card" aria-label={title}>
      {(title ?? tools) && (
        <header>
          {title && <h2>{title}</h2>}
          {tools}
        </header>
      )}
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <b>{title}</b>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Notice({
  tone,
  actions,
  children,
}: {
  tone: string;
  actions?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <div className={`notice ${tone}`} role={tone === 'failed' ? 'alert' : undefined}>
      <div>{children}</div>
      {actions && <div className="actions">{actions}</div>}
    </div>
  );
}

/** Through an outage the last answer stays, under a warning. What the server refuses or lacks does not. */
export function Loaded<Data>({
  reading,
  children,
}: {
  reading: Reading<Data>;
  children: (data: Data) => ReactNode;
}): ReactNode {
  const { error } = reading;
  const data = error && error.status >= 400 && error.status < 500 ? undefined : reading.data;
  return (
    <>
      {error && (
        <Notice tone="failed">
          {error.message} {data !== undefined && 'This is the last that was heard.'}
        </Notice>
      )}
      {data === undefined ? !error && <p className="empty loading">Loading…</p> : children(data)}
    </>
  );
}

/** Labelled values, leaving out those that are empty. */
export function Facts({ of, inRow }: { of: Record<string, ReactNode>; inRow?: boolean }): ReactNode {
  return (
    <dl className={inRow ? 'facts in-row' : 'facts'}>
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Tabs({
  label,
  tabs,
}: {
  label: string;
  tabs: [text: ReactNode, address: string, isCurrent: boolean][];
}): ReactNode {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(([text, address, isCurrent]) => (
        <a key={address} href={address} aria-current={isCurrent || undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}
