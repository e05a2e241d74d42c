/** What `create`, `create_and_start`, `run`, `enqueue` and `viz` share. */
import { createReadStream } from 'node:fs';
import { Flags, type Interfaces } from '@oclif/core';
import type { CreateOptions, FlowOptions } from '../engine/client/options.js';
import { LimitError } from '../engine/errors.js';
import { UsageError } from './failure.js';
import { fileFailure } from './files.js';
import { objectFlag, parseJsonArray, required, several, ttlFlag } from './inputs.js';
import type { Session } from './session.js';

export const workflowArgs = {
  workflow: required('The name of a workflow that the Gushfile exports.'),
  arg: several('Arguments for its configure(), as strings.'),
};

const globals = objectFlag({ summary: 'An object that every job gets beneath its own params.' });

export const inputFlags = {
  args: Flags.string({ helpValue: 'JSON', summary: 'The arguments as a JSON array, in place of ARGs.' }),
  'args-file': Flags.string({
    helpValue: 'FILE',
    summary: 'Read that array from a file, or from - for standard input.',
  }),
  globals,
};

export const flowFlags = {
  globals,
  id: Flags.string({ helpValue: 'ID', summary: 'An id of your own. The same id again gives the existing flow.' }),
  ttl: ttlFlag({ summary: 'How long the flow is kept after it ends, such as 7d, or never.' }),
  unique: Flags.boolean({ summary: 'Refuse to start while another unique flow of this name has not ended.' }),
  'unique-key': Flags.string({ helpValue: 'KEY', summary: 'Like --unique, among the flows with this key.' }),
};

export const creationFlags = {
  ...inputFlags,
  params: objectFlag({ summary: 'Params by job name, over those that configure() gives.' }),
  ...flowFlags,
};

type CreationFlags = Partial<Interfaces.InferredFlags<typeof creationFlags>>;

async function readArgsFile(path: string, maxPayload: number): Promise<unknown[]> {
  const source = path === '-' ? 'Standard input' : path;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      if ((size += chunk.length) > maxPayload) break;
    }
  } catch (error) {
    throw fileFailure('read', path, error);
  }
  if (size > maxPayload) {
    throw new LimitError(`${source} is over maxPayload (${maxPayload} bytes). Pass a path to the data, or raise it.`);
  }
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new UsageError(`${source} is not UTF-8 text. Save it as UTF-8.`);
  }
  return parseJsonArray(text, source);
}

export function flowOptions(flags: CreationFlags): FlowOptions & Pick<CreationFlags, 'globals'> {
  return { globals: flags.globals, id: flags.id, ttl: flags.ttl, unique: flags['unique-key'] ?? flags.unique };
}

export async function creationOptions(
  { gush }: Session,
  words: string[] | undefined,
  flags: CreationFlags,
): Promise<CreateOptions<string>> {
  const { args: json, 'args-file': file } = flags;
  if ([words, json, file].filter((source) => source !== undefined).length > 1) {
    throw new UsageError('Give the arguments in one way only: as ARGs, with --args or with --args-file.');
  }
  let args: unknown[] | undefined = json === undefined ? words : parseJsonArray(json, '--args');
  if (file !== undefined) args = await readArgsFile(file, gush.runtime.config.maxPayload);
  return { ...flowOptions(flags), args, params: flags.params as CreateOptions<string>['params'] };
}
