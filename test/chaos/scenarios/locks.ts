import type { World } from '../world.ts';
import type { Scenario } from './index.ts';

/** Every process takes turns at one `gush.lock`. */
export function locks(world: World): Scenario {
  const { ledger, reports, fleet, gush } = world;
  const lockedAt = new Map<number, number>();
  const kept: { token: number; until: number }[] = [];
  reports.on('locked', ({ token, at }) => {
    if (lockedAt.has(token)) ledger.fail(`The lock's token ${token} was given twice`);
    lockedAt.set(token, at);
  });
  reports.on('kept', ({ token, until }) => kept.push({ token, until }));
  return {
    async finish() {
      await Promise.all([...fleet.members].map(({ child }) => child.call('stopLocking')));
    },
    async audit() {
      // A holder that stalled may overlap later ones, but is then told that it lost the lock, and has a lower token.
      for (const { token, until } of kept) {
        const rival = [...lockedAt].find(([other, at]) => other > token && at < until);
        if (rival) ledger.fail(`The lock went to token ${rival[0]} while token ${token} had it`);
      }
      if (kept.length === 0) ledger.fail('No process ever had the lock');
      world.count('turns at a lock', kept.length);
      // The last token is kept for good, so that later ones are higher.
      await gush.runtime.connection.store((store) => store.putEntry({ kind: 'fence', key: 'locks', value: null }));
    },
  };
}
