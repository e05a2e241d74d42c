/**
 * The graphs that every side runs. A job is `{ parents, queue?, sleep?, bytes?, isFlaky? }`; its result is one more
 * than the sum of its inputs. Each graph ends in one job.
 */
const MODULUS = 1_000_000_007;

export const range = (count, from = 0) => Array.from({ length: count }, (_, at) => from + at);

function seeded(seed) {
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
}

const chain = (length) => range(length).map((at) => ({ parents: at === 0 ? [] : [at - 1] }));

const fan = (width, traits = () => ({})) => [
  { parents: [] },
  ...range(width).map((at) => ({ parents: [0], ...traits(at) })),
  { parents: range(width, 1) },
];

/** Leaves first, reduced in pairs. */
function tree(depth) {
  const leaves = 2 ** depth;
  return range(2 * leaves - 1).map((at) => ({
    parents: at < leaves ? [] : [2 * (at - leaves), 2 * (at - leaves) + 1],
  }));
}

function layered(layers, width) {
  const random = seeded(7);
  const pick = (count) => Math.floor(random() * count);
  const jobs = range(layers * width).map((at) => {
    const above = (Math.floor(at / width) - 1) * width;
    const parents = above < 0 ? [] : [...new Set(range(1 + pick(3)).map(() => above + pick(width)))];
    return { parents, queue: ['a', 'b', 'c'][pick(3)] };
  });
  const used = new Set(jobs.flatMap((job) => job.parents));
  return [...jobs, { parents: range(jobs.length).filter((at) => !used.has(at)) }];
}

function mixed(width) {
  const random = seeded(11);
  return fan(width, () => ({ sleep: random() < 0.9 ? 1 + Math.floor(random() * 10) : 50 + Math.floor(random() * 50) }));
}

const MAKERS = {
  single: () => chain(1),
  chain: (size = 1000) => chain(size),
  fan: (size = 10_000) => fan(size),
  diamond: () => fan(2),
  layered: () => layered(50, 100),
  tree: () => tree(12),
  heavy: () => fan(2).map((job) => ({ ...job, bytes: 100_000 })),
  flaky: () => fan(5000, (at) => (at % 10 === 0 ? { isFlaky: true } : {})),
  slow: (size = 10_000) => fan(size, () => ({ sleep: 20 })),
  mixed: () => mixed(15_000),
};
const made = new Map();

/** `fan`, or `fan:100000` for another size. */
export function shape(name) {
  const [maker, size] = name.split(':');
  if (!made.has(name)) made.set(name, MAKERS[maker](size && Number(size)));
  return made.get(name);
}

/** The nearest tree: the same jobs, each feeding only the first of its children. */
export function nearestTree(jobs) {
  const fed = new Set();
  return jobs.map((job) => ({ ...job, parents: job.parents.filter((parent) => !fed.has(parent) && fed.add(parent)) }));
}

export const valueOf = (output) => (typeof output === 'number' ? output : output.value);

/** What every side's job does. It returns a promise only if it sleeps. */
export function work({ sleep, bytes, isFlaky }, inputs, isFirstAttempt) {
  if (isFlaky && isFirstAttempt) throw new Error('flaky');
  let value = 1;
  for (const input of inputs) value = (value + valueOf(input)) % MODULUS;
  const output = bytes ? { value, padding: 'x'.repeat(bytes) } : value;
  return sleep ? new Promise((resolve) => setTimeout(resolve, sleep, output)) : output;
}

export function expectedOf(jobs) {
  const values = [];
  for (const { parents } of jobs)
    values.push(
      work(
        {},
        parents.map((parent) => values[parent]),
      ),
    );
  return values.at(-1);
}

/** The traits of a job that its code needs, or undefined for a plain one. */
export function traitsOf({ sleep, bytes, isFlaky }) {
  return sleep || bytes || isFlaky ? { sleep, bytes, isFlaky } : undefined;
}

/** No schedule ends sooner than this, in milliseconds. */
export function idealMakespan(jobs, slots) {
  return jobs.reduce((sum, { sleep = 0 }) => sum + sleep, 0) / slots;
}
