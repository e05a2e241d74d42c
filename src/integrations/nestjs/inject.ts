/**
 * Makes a job with the providers that its decorators ask for. Nest's own `ModuleRef.create` sees only the providers of
 * one module, and keeps no request scope.
 */
import type { InjectionToken } from '@nestjs/common';
import {
  OPTIONAL_DEPS_METADATA,
  OPTIONAL_PROPERTY_DEPS_METADATA,
  PARAMTYPES_METADATA,
  PROPERTY_DEPS_METADATA,
  SELF_DECLARED_DEPS_METADATA,
} from '@nestjs/common/constants.js';
import { ContextIdFactory, type ModuleRef } from '@nestjs/core';
import { UnknownElementException } from '@nestjs/core/errors/exceptions/index.js';
import type { Instantiate } from '../../engine/definition/classes.js';
import { DefinitionError } from '../../engine/errors.js';

type Token = InjectionToken | { forwardRef: () => InjectionToken } | undefined;

export function injector(moduleRef: ModuleRef): Instantiate {
  return async (jobClass, construct) => {
    const metadata = <T>(key: string): T[] => (Reflect.getMetadata(key, jobClass) as T[] | undefined) ?? [];
    // Each job is a request of its own.
    const contextId = ContextIdFactory.create();
    const resolve = async (given: Token, isOptional: boolean, place: string): Promise<unknown> => {
      const token = typeof given === 'object' ? given.forwardRef() : given;
      try {
        return await moduleRef.resolve(token ?? Object, contextId, { strict: false });
      } catch (error) {
        if (!(error instanceof UnknownElementException)) throw error;
        if (isOptional) return undefined;
        const name = typeof token === 'function' ? token.name : String(token);
        throw new DefinitionError(
          `No Nest module provides ${name}, which ${jobClass.name} needs as ${place}. Add it to a module's providers.`,
        );
      }
    };

    const tokens = [...metadata<Token>(PARAMTYPES_METADATA)];
    for (const { index, param } of metadata<{ index: number; param: Token }>(SELF_DECLARED_DEPS_METADATA))
      tokens[index] = param;
    if (tokens.length < jobClass.length) {
      throw new DefinitionError(
        `Nest cannot tell what the constructor of ${jobClass.name} takes. Decorate the class with @Injectable().`,
      );
    }
    const optional = [OPTIONAL_DEPS_METADATA, OPTIONAL_PROPERTY_DEPS_METADATA].flatMap(metadata<number | string>);
    const args = await Promise.all(
      Array.from(tokens, (token, index) => resolve(token, optional.includes(index), `parameter ${index + 1}`)),
    );
    const job = construct(...args);
    for (const { key, type } of metadata<{ key: string; type: Token }>(PROPERTY_DEPS_METADATA))
      Object.assign(job, { [key]: await resolve(type, optional.includes(key), `its property ${key}`) });
    return job;
  };
}
