import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { creationOptions, inputFlags, workflowArgs } from '../cli/creation.js';
import { fileFailure } from '../cli/files.js';
import { required } from '../cli/inputs.js';
import { print, printJson, write } from '../cli/output.js';
import { flowNamed } from '../cli/subject.js';
import { clean } from '../cli/text.js';
import { formatOf, render, type VizFormat } from '../viz/index.js';

export default class Viz extends GushCommand<typeof Viz> {
  static override summary = 'Draw a workflow, or a flow coloured by state.';
  static override description =
    'It needs no Graphviz. Without --output the picture goes to standard output, but on a terminal an SVG or PNG goes to a temporary file, whose path is printed.';
  static override examples = [
    'gush viz PublishBook book.txt -o graph.svg',
    'gush viz 3f2a9c1e --open',
    'gush viz 3f2a9c1e --timeline -o timeline.png',
    'gush viz PublishBook book.txt --format mermaid',
  ];
  static override usage = 'viz WORKFLOW|ID [ARG...] [FLAGS]';
  static override args = { ...workflowArgs, workflow: required('The name of a workflow, or the id of a flow.') };
  static override flags = {
    output: Flags.string({
      char: 'o',
      aliases: ['filename'],
      helpValue: 'FILE',
      summary: 'The file to write: .svg, .png, .dot or .mmd. Also --filename.',
    }),
    format: Flags.option({ options: ['svg', 'png', 'dot', 'mermaid', 'mmd'] as const })({
      summary: "The default is the file's, or else svg.",
    }),
    timeline: Flags.boolean({ summary: "Draw when a flow's jobs were queued and ran." }),
    open: Flags.boolean({ allowNo: true, summary: 'Open the picture.' }),
    ...inputFlags,
  };

  async run(): Promise<void> {
    const { args, flags } = this;
    const file = flags.output === '-' ? undefined : flags.output;
    const format = this.#formatFor(file);
    const session = await this.open();
    const options = await creationOptions(session, args.arg, flags);
    const flow = await flowNamed(session, args.workflow, Object.values(options));
    const graph = await (flow ? flow.graph() : session.gush.graph(args.workflow, options));
    const isPicture = format === 'svg' || format === 'png';
    if (flags.json && file === undefined && !flags.open) return printJson(graph);
    const picture = await render(graph, { format, timeline: flags.timeline ?? false });
    if (file === undefined && !flags.open && !(isPicture && process.stdout.isTTY)) return write(picture);
    const path = file ?? join(tmpdir(), `gush-${randomUUID().slice(0, 8)}.${format === 'mermaid' ? 'mmd' : format}`);
    await writeFile(path, picture).catch((error: unknown) => {
      throw fileFailure('write', path, error);
    });
    if (flags.json) printJson({ path: resolve(path), format });
    else print(clean(path));
    if (flags.open) await (await import('../cli/open.js')).openInViewer(resolve(path));
  }

  #formatFor(file: string | undefined): VizFormat {
    const { format } = this.flags;
    if (format !== undefined) return format === 'mmd' ? 'mermaid' : format;
    try {
      return file === undefined ? 'svg' : formatOf(file);
    } catch (error) {
      throw this.misuse((error as Error).message);
    }
  }
}
