import { createRequire } from 'node:module';

export const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

type LogMethod = (facts: object, message: string) => void;

/** The part of pino's interface that gush uses. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
  isLevelEnabled?(level: string): boolean;
}

/** Writes to standard error: readable on a terminal, JSON in a pipe. Loads pino only now, as most commands log nothing. */
export function createLogger(level: LogLevel): Logger {
  const require = createRequire(import.meta.url);
  const { pino, destination } = require('pino') as typeof import('pino');
  if (!process.stderr.isTTY) return pino({ level }, destination({ dest: 2, sync: true }));
  const { build } = require('pino-pretty') as typeof import('pino-pretty');
  const pretty = build({
    destination: 2,
    sync: true,
    singleLine: true,
    ignore: 'pid,hostname',
    translateTime: 'SYS:HH:MM:ss',
  });
  return pino({ level }, pretty);
}

/** A user's logger that throws must not stall the work that it reports on, and there is nowhere left to report that. */
export function harmless(logger: Logger): Logger {
  const at =
    (level: 'debug' | 'info' | 'warn' | 'error'): LogMethod =>
    (facts, message) => {
      try {
        logger[level](facts, message);
      } catch {}
    };
  return {
    debug: at('debug'),
    info: at('info'),
    warn: at('warn'),
    error: at('error'),
    isLevelEnabled: logger.isLevelEnabled?.bind(logger),
  };
}
