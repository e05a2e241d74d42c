import { Box, Text, useInput } from 'ink';
import { type ReactNode, useRef, useState } from 'react';
import { messageOf } from '../failure.js';
import { paint } from '../output.js';
import { clean } from '../text.js';

export type Decide = (gate: string, verdict: 'approve' | 'reject') => Promise<unknown>;

/** It takes Enter to decide, so that a stray key cannot. */
export function GatePrompt({ gate, decide }: { gate: string; decide: Decide }): ReactNode {
  const typed = useRef('');
  const [shown, setShown] = useState('');
  const [problem, setProblem] = useState('');

  function submit(answer: string): void {
    if (!/^(y|yes|n|no)$/.test(answer)) return setProblem('Type y to approve or n to reject, then Enter.');
    setProblem('');
    decide(gate, answer.startsWith('y') ? 'approve' : 'reject').catch((error) => setProblem(clean(messageOf(error))));
  }

  useInput((input, key) => {
    // While keys are read one by one, the terminal sends no signal of its own.
    if (key.ctrl && input === 'c') return void process.kill(process.pid, 'SIGINT');
    const line = key.backspace || key.delete ? typed.current.slice(0, -1) : typed.current + (key.return ? '\r' : input);
    const [answer = '', ...rest] = line.split(/[\r\n]/);
    if (rest.length > 0) submit(answer.trim().toLowerCase());
    setShown((typed.current = rest.length > 0 ? '' : clean(answer)));
  });

  return (
    <Box flexDirection="column" marginTop={1}>
      <Text>
        {paint.yellow('?')} Approve {paint.bold(clean(gate))}? {paint.dim('[y/n]')} {shown}
        {paint.inverse(' ')}
      </Text>
      {problem !== '' && <Text>{paint.yellow(problem)}</Text>}
    </Box>
  );
}
