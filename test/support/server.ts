import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';

export interface RunningServer {
  url: string;
  port: number;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
  /** Shuts the server down in good order, ending its sessions, and starts it on the same port with the same data. */
  restart(): Promise<void>;
}

interface Program {
  dir: string;
  url(port: number): string;
  spawn(port: number): ChildProcess;
  /** What it prints when it takes connections. */
  ready: RegExp;
  signals: { stop: NodeJS.Signals; restart: NodeJS.Signals };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Starts a server's program on a free loopback port. */
export async function startServer(program: Program): Promise<RunningServer> {
  const deleteData = () => rm(program.dir, { recursive: true, force: true, maxRetries: 3 });
  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    try {
      let child = await launch(program, port);
      return {
        url: program.url(port),
        port,
        async stop() {
          await end(child, program.signals.stop);
          await deleteData();
        },
        async restart() {
          await end(child, program.signals.restart);
          child = await launch(program, port);
        },
      };
    } catch (error) {
      // Another process may take the port between our look and the server's bind.
      if (attempt < 5 && String(error).includes('Address already in use')) continue;
      await deleteData();
      throw error;
    }
  }
}

function launch(program: Program, port: number): Promise<ChildProcess> {
  const child = program.spawn(port);
  const kill = () => child.kill(program.signals.stop);
  process.once('exit', kill);
  return new Promise((resolve, reject) => {
    let log = '';
    const read = (chunk: Buffer) => {
      log = (log + chunk.toString()).slice(-4000);
      if (program.ready.test(log)) resolve(child);
    };
    child.stdout?.on('data', read);
    child.stderr?.on('data', read);
    child.once('error', (cause) => {
      reject(new Error(`Cannot run ${child.spawnfile}. Install it and put it on the PATH.`, { cause }));
    });
    child.once('close', () => {
      process.off('exit', kill);
      reject(new Error(`${child.spawnfile} ended before it was ready:\n${log}`));
    });
  });
}

async function end(child: ChildProcess, signal: NodeJS.Signals) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, 'close');
}
