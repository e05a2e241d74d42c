import { getSystemErrorMap } from 'node:util';
import { GushError } from '../engine/errors.js';

export function fileFailure(verb: 'read' | 'write', path: string, cause: unknown): GushError {
  const { errno = 0, message } = cause as NodeJS.ErrnoException;
  const reason = getSystemErrorMap().get(errno)?.[1] ?? message;
  return new GushError(`Cannot ${verb} ${path}: ${reason}. Check the path and its permissions.`, { cause });
}
