/**
 * A Babel plugin that lets fields have decorators, as in NestJS and TypeORM. jiti rewrites such a field's value to a
 * call that throws, for Babel's class-properties transform to replace, and does not ship that transform.
 */

interface Path<Node> {
  node: Node;
  replaceWith(node: unknown): void;
  traverse(visitor: object): void;
}

interface Field {
  decorators?: { expression: unknown }[] | null;
  definite?: boolean;
}

interface Call {
  callee: { name?: string };
  arguments: unknown[];
}

interface Babel {
  template: { expression: { ast(parts: TemplateStringsArray, ...nodes: unknown[]): unknown } };
}

export function decoratedFields({ template }: Babel): object {
  return {
    visitor: {
      Program: {
        enter: (program: Path<unknown>) =>
          program.traverse({
            ClassProperty({ node }: Path<Field>) {
              for (const decorator of node.decorators ?? []) {
                // `field!: Type` may have no value, and is about to be given one.
                node.definite = false;
                // Unlike TypeScript, Babel passes a third argument, which NestJS takes for a parameter's index.
                decorator.expression = template.expression
                  .ast`((decorate) => (target, key) => void decorate(target, key))(${decorator.expression})`;
              }
            },
          }),
        exit: (program: Path<unknown>) =>
          program.traverse({
            CallExpression(call: Path<Call>) {
              if (!call.node.callee.name?.startsWith('_initializerWarningHelper')) return;
              const [descriptor] = call.node.arguments;
              call.replaceWith(template.expression.ast`${descriptor}?.initializer?.call(this)`);
            },
          }),
      },
    },
  };
}
