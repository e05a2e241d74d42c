import type { DynamicModule, FactoryProvider, ModuleMetadata } from '@nestjs/common';
import { ModuleRef, ModulesContainer } from '@nestjs/core';
import { Gush } from '../../engine/client/gush.js';
import type { WorkerOptions } from '../../engine/client/start-worker.js';
import { isRunnableClass } from '../../engine/definition/classes.js';
import type { Settings } from '../../engine/runtime/settings.js';
import { checkArray, checkFunction, checkObject, checkOptions } from '../../engine/values/check.js';
import type { Worker } from '../../engine/worker/worker.js';
import { injector } from './inject.js';

export interface GushModuleOptions extends Omit<Settings, 'instantiate'> {
  /** Job and Workflow classes, or modules of them. Those among any Nest module's providers are found without this. */
  classes?: object[];
  /** Runs a worker for as long as the application does. Off by default. */
  worker?: boolean | WorkerOptions;
}

export interface GushModuleAsyncOptions
  extends Pick<ModuleMetadata, 'imports'>, Pick<FactoryProvider<GushModuleOptions>, 'inject' | 'useFactory'> {}

const OPTIONS = Symbol('GushModuleOptions');

/** Ties a `Gush` and its worker to Nest's lifecycle hooks. */
class Lifecycle {
  readonly gush: Gush;
  readonly #modules: ModulesContainer;
  readonly #wanted: boolean | WorkerOptions;
  #worker: Worker | undefined;

  constructor(options: GushModuleOptions, moduleRef: ModuleRef, modules: ModulesContainer) {
    const { classes = [], worker = false, ...settings } = checkObject(options, 'The options of GushModule');
    this.gush = new Gush({ ...settings, instantiate: injector(moduleRef) });
    this.gush.register(...(checkArray(classes, 'classes of GushModule') as object[]));
    this.#modules = modules;
    this.#wanted = typeof worker === 'boolean' ? worker : checkObject(worker, 'worker of GushModule, if not true,');
  }

  onModuleInit(): void {
    for (const { providers } of this.#modules.values())
      for (const { metatype } of providers.values()) if (isRunnableClass(metatype)) this.gush.register(metatype);
  }

  async onApplicationBootstrap(): Promise<void> {
    if (this.#wanted) this.#worker = await this.gush.worker(this.#wanted === true ? {} : this.#wanted);
  }

  async onModuleDestroy(): Promise<void> {
    await this.#worker?.close();
  }

  /** Last, so that requests which are still being served can create flows. */
  onApplicationShutdown(): Promise<void> {
    return this.gush.close();
  }
}

/** A global module that provides `Gush`. */
export class GushModule {
  static forRoot(options: GushModuleOptions = {}): DynamicModule {
    return GushModule.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync(options: GushModuleAsyncOptions): DynamicModule {
    checkOptions(options, ['imports', 'inject', 'useFactory'], 'GushModule.forRootAsync()');
    const { imports = [], inject = [], useFactory } = options;
    return {
      module: GushModule,
      global: true,
      imports,
      providers: [
        { provide: OPTIONS, inject, useFactory: checkFunction(useFactory, 'useFactory of GushModule.forRootAsync()') },
        {
          provide: Lifecycle,
          inject: [OPTIONS, ModuleRef, ModulesContainer],
          useFactory: (...parts: ConstructorParameters<typeof Lifecycle>) => new Lifecycle(...parts),
        },
        { provide: Gush, inject: [Lifecycle], useFactory: ({ gush }: Lifecycle) => gush },
      ],
      exports: [Gush],
    };
  }
}
