import { StringDecoder } from 'node:string_decoder';

type Done = (error?: Error | null) => void;

/** Hands whole lines that are written to a stream to `take` instead. Answers the function that undoes it. */
export function divert(stream: NodeJS.WriteStream, take: (lines: string) => void): () => void {
  // oxlint-disable-next-line typescript/unbound-method -- it is only put back
  const { write } = stream;
  const decoder = new StringDecoder();
  let unfinished = '';
  stream.write = (chunk: string | Uint8Array, encoding?: BufferEncoding | Done, done?: Done): boolean => {
    const text = unfinished + (typeof chunk === 'string' ? chunk : decoder.write(Buffer.from(chunk)));
    const end = text.lastIndexOf('\n') + 1;
    unfinished = text.slice(end);
    if (end > 0) take(text.slice(0, end));
    const callback = typeof encoding === 'function' ? encoding : done;
    if (callback) process.nextTick(callback);
    return true;
  };
  return () => {
    stream.write = write;
    if (unfinished) take(`${unfinished}\n`);
  };
}
