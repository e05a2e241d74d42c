interface Method {
  key: { name?: string };
  params: { type: string; optional?: boolean }[];
}

interface Babel {
  types: {
    assignmentPattern(left: unknown, right: unknown): Method['params'][number];
    identifier(name: string): unknown;
  };
}

/**
 * A Babel plugin that turns `configure(a, b?)` into `configure(a, b = undefined)`. The command line counts a workflow's
 * arguments against that method's length, and a `?` would be gone by then.
 */
export function optionalArguments({ types }: Babel): object {
  const ClassMethod = ({ node }: { node: Method }): void => {
    if (node.key.name !== 'configure') return;
    node.params = node.params.map((param) =>
      param.optional ? types.assignmentPattern(param, types.identifier('undefined')) : param,
    );
  };
  return { visitor: { Program: (program: { traverse(visitor: object): void }) => program.traverse({ ClassMethod }) } };
}
