import { BackendError } from '../../engine/errors.js';

export const ACL_CURE = 'Give the user "~gush:* &gush:* +@all -@dangerous +info".';

/** What Redis says, whether it may pass by itself, and what to tell the user. */
const REPLIES: [pattern: RegExp, transient: boolean, explanation: string][] = [
  [/^OOM/, false, 'is at its memory limit. Raise maxmemory, or delete flows with "gush expire" or "gush rm".'],
  [/^READONLY/, true, 'is a read-only replica. Connect to the primary.'],
  [/^(WRONGPASS|NOAUTH)/, false, 'refused the user name or password. Check those in the URL or connection.'],
  [
    /^NOPERM|The user executing the script|ACL failure in script/,
    false,
    `does not allow this user what gush needs. ${ACL_CURE}`,
  ],
  [/^(LOADING|BUSY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|NOREPLICAS|UNBLOCKED|MOVED|ASK)\b/, true, 'is not ready.'],
  [/max number of clients/, true, 'has too many connections. Raise maxclients.'],
];

/** The cause is not attached: an ioredis error carries its command's arguments, which may be a password or a payload. */
export function toBackendError(error: unknown, address: string): BackendError {
  if (error instanceof BackendError) return error;
  const { name, message, code, lastNodeError } = error as NodeJS.ErrnoException & { lastNodeError?: Error };
  if (lastNodeError) return toBackendError(lastNodeError, address);
  if (name !== 'ReplyError') {
    const reason = message || code;
    return new BackendError(
      `Cannot reach Redis at ${address} (${reason}). Check the address, and that it is running.`,
      {
        transient: true,
      },
    );
  }
  const [, transient = false, explanation = 'refused a command.'] =
    REPLIES.find(([pattern]) => pattern.test(message)) ?? [];
  // An unknown command is echoed with its arguments.
  const said = message.replace(/, with args beginning with.*/s, '');
  return new BackendError(`Redis at ${address} ${explanation} It said: ${said}`, { transient });
}
