// Writes docs/cli.md from the built commands. With --print, it prints the page instead.
import { readFileSync, writeFileSync } from 'node:fs';

const at = (path) => new URL(path, import.meta.url);
const commands = Object.values(JSON.parse(readFileSync(at('../oclif.manifest.json'), 'utf8')).commands)
  .filter(({ hidden }) => !hidden)
  .sort((a, b) => (a.id < b.id ? -1 : 1));

const code = (text) => `\`${text}\``;
const isGlobal = ({ helpGroup }) => helpGroup === 'GLOBAL';
const argName = ({ name, multiple }) => name.toUpperCase() + (multiple ? '...' : '');
const shell = (lines) => ['```sh', ...lines, '```'].join('\n');

function table(header, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return rows.length > 0 && [header, header.map(() => '---'), ...rows].map(line).join('\n');
}

function flagRow({ name, char, type, helpValue, options, summary, description, default: fallback }) {
  const value = type === 'boolean' ? '' : ` ${helpValue ?? options?.join('|') ?? 'VALUE'}`;
  const meaning = (summary ?? description ?? '') + (fallback ? ` The default is ${fallback}.` : '');
  return [code(`${char ? `-${char}, ` : ''}--${name}${value}`), meaning];
}

function section({ id, summary, description, aliases, usage, args, flags, examples = [] }) {
  const words = Object.values(args).map((arg) => (arg.required ? argName(arg) : `[${argName(arg)}]`));
  const usages = [usage ?? [id, ...words, '[FLAGS]'].join(' ')].flat();
  const ownFlags = Object.values(flags).filter((flag) => !isGlobal(flag) && !flag.hidden);
  const rows = [...Object.values(args).map((arg) => [code(argName(arg)), arg.description]), ...ownFlags.map(flagRow)];
  const exampleLines = examples.map((example) => (example.command ?? example).replaceAll('<%= config.bin %>', 'gush'));
  return [
    `### ${id}`,
    usages.map((line) => code(`gush ${line}`)).join(' or '),
    [summary, description, ...aliases.map((alias) => `Also ${code(`gush ${alias}`)}.`)].filter(Boolean).join(' '),
    table(['Argument or flag', 'Meaning'], rows),
    exampleLines.length > 0 && shell(exampleLines),
  ];
}

const page = [
  '<!-- Written by "node scripts/cli-docs.js" from src/commands and scripts/cli-docs.md. Edit those. -->',
  readFileSync(at('cli-docs.md'), 'utf8').trim(),
  '## Flags of every command',
  table(['Flag', 'Meaning'], Object.values(commands[0].flags).filter(isGlobal).map(flagRow)),
  '## Commands',
  table(
    ['Command', 'What it does'],
    commands.map(({ id, summary }) => [`[${code(id)}](#${id})`, summary]),
  ),
  ...commands.flatMap(section),
];
const text = `${page.filter(Boolean).join('\n\n')}\n`;

if (process.argv.includes('--print')) process.stdout.write(text);
else writeFileSync(at('../docs/cli.md'), text);
