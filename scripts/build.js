import { execSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

rmSync('dist', { recursive: true, force: true });
// Lua and SQL are read at run time from beside the code that uses them.
cpSync('src', 'dist', { recursive: true, filter: (path) => !/\.tsx?$/.test(path) });
run('tsc');
