export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 3 });

/** Prints a Markdown table a row at a time, since rows are slow to come. */
export function table(title, columns) {
  const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
  console.log(`\n### ${title}\n`);
  row(...columns);
  row(...columns.map(() => '---'));
  return row;
}

export const milliseconds = (time) => (time >= 1000 ? `${figure(time / 1000)} s` : `${figure(time)} ms`);
export const megabytes = (bytes) => `${figure(bytes / 1e6)} MB`;

export async function timed(run) {
  const startedAt = performance.now();
  await run();
  return performance.now() - startedAt;
}
