import { execSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { Plugin, settings } from '@oclif/core';
import { buildPage } from './build-page.js';
import { bundle } from './bundle.js';

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

rmSync('dist', { recursive: true, force: true });
// Lua and SQL are read at run time from beside the code that uses them.
cpSync('src', 'dist', { recursive: true, filter: (path) => !/\.tsx?$/.test(path) });
run('tsc --emitDeclarationOnly');
await Promise.all([buildPage('dist/dashboard/public'), bundle('dist')]);

// With a manifest, oclif loads only the command that runs, and none for the help.
settings.enableAutoTranspile = false;
const cli = new Plugin({ root: process.cwd(), type: 'core', ignoreManifest: true, errorOnManifestCreate: true });
await cli.load();
writeFileSync('oclif.manifest.json', JSON.stringify(cli.manifest));
