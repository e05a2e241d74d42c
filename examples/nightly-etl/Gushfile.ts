/**
 * Adds up the sales of every shop that has sent a file. Which shops have is known only at run time, the files are read
 * at a limited rate, and a few may be broken without holding up the report.
 *
 *   gush run NightlySales
 *   gush retry <id> && gush run <id>    # after mending inbox/porto.csv: reads only that file again
 */
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { AbortJob, Job, type JobOptions, Workflow } from 'gush';

const inbox = new URL('inbox/', import.meta.url);
const out = new URL('out/', import.meta.url);

interface Shop {
  name: string;
}

export class ListShops extends Job {
  async perform(): Promise<Shop[]> {
    const files = (await readdir(inbox)).filter((file) => file.endsWith('.csv'));
    return files.sort().map((file) => ({ name: basename(file, '.csv') }));
  }
}

export class ReadSales extends Job<{}, Shop> {
  static options: JobOptions = { retries: 3, limit: { key: 'inbox', rate: { max: 2, per: '250ms' } } };

  async perform() {
    const file = `${this.item.name}.csv`;
    const [, ...rows] = (await readFile(new URL(encodeURIComponent(file), inbox), 'utf8')).trim().split('\n');
    let cents = 0;
    for (const row of rows) {
      const amount = /^[^,]+,(\d+)\r?$/.exec(row)?.[1];
      // Reading the same bad row again would not help, so this spends no retries.
      if (amount === undefined) throw new AbortJob(`${file} has a bad row: ${row}`);
      cents += Number(amount);
    }
    return cents;
  }
}

export class WriteReport extends Job {
  async perform() {
    const results = this.resultsOf(ReadSales);
    const report = {
      shops: results.filter(({ state }) => state === 'succeeded').length,
      cents: results.reduce((sum, { output }) => sum + (output ?? 0), 0),
      problems: results.flatMap(({ error }) => error?.message ?? []),
    };
    await mkdir(out, { recursive: true });
    await writeFile(new URL('report.json', out), JSON.stringify(report, null, 2));
    return report;
  }
}

export class NightlySales extends Workflow {
  configure() {
    const sales = this.map(ReadSales, { over: this.run(ListShops), key: 'name', tolerate: '25%' });
    return this.run(WriteReport, { after: sales });
  }
}
