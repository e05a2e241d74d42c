import { ValidationError } from '../errors.js';
import { refuse } from '../values/check.js';
import { pathOf } from '../values/json.js';

type Key = PropertyKey | { readonly key: PropertyKey };
interface SchemaResult {
  readonly value?: unknown;
  readonly issues?: readonly { readonly message: string; readonly path?: readonly Key[] | undefined }[] | undefined;
}

/** What gush uses of a Standard Schema, the interface that zod, valibot and others share. */
export interface Schema {
  readonly '~standard': { readonly validate: (value: unknown) => SchemaResult | Promise<SchemaResult> };
}

const ISSUES_SHOWN = 5;

/** The value as the schema gives it back, with its defaults and conversions. */
export async function validate<T>(schema: unknown, value: T, field: 'args' | 'params', owner: string): Promise<T> {
  const standard = (schema as Partial<Schema> | null)?.['~standard'];
  if (!standard) refuse(`static ${field} of ${owner}`, 'a Standard Schema (zod, valibot…)', schema);
  const { issues, value: checked } = await standard.validate(value);
  if (!issues) return checked as T;
  const lines = issues.slice(0, ISSUES_SHOWN).map(({ message, path = [] }) => {
    const keys = path.map((step) => (typeof step === 'object' ? step.key : step));
    const printable = keys.map((key) => (typeof key === 'symbol' ? key.toString() : key));
    return `${pathOf(field, printable)}: ${message}`;
  });
  throw new ValidationError(`Invalid ${field} for ${owner}. ${lines.join('; ')}`);
}
