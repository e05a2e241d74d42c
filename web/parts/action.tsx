/** Buttons that change something, the questions that they ask first, and word of how it went. */
import { type ReactNode, useEffect, useId, useState } from 'react';
import { refreshAll, useSettings } from '../api.js';

export interface Field {
  name: string;
  label: string;
  kind: 'text' | 'json' | 'check' | 'choice';
  hint?: string;
  choices?: string[];
}

/** The fields that were filled in. */
export type Answers = Record<string, unknown>;

interface ActionProps {
  label: string;
  /** What to say when it has worked. */
  done: string;
  run: (answers: Answers) => Promise<unknown>;
  look?: 'primary' | 'danger';
  /** Asked first, with the fields. */
  question?: string;
  fields?: Field[];
}

interface Toast {
  text: string;
  tone: 'succeeded' | 'failed';
}

const toasts = new EventTarget();
const tell = (detail: Toast): boolean => toasts.dispatchEvent(new CustomEvent('toast', { detail }));

export function Toasts(): ReactNode {
  const [toast, setToast] = useState<Toast>();
  useEffect(() => {
    const hear = (event: Event): void => setToast((event as CustomEvent<Toast>).detail);
    toasts.addEventListener('toast', hear);
    return () => toasts.removeEventListener('toast', hear);
  }, []);
  useEffect(() => {
    const timer = toast?.tone === 'succeeded' ? setTimeout(() => setToast(undefined), 5000) : undefined;
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <div role="status">
      {toast && (
        <div className={`toast notice ${toast.tone}`}>
          <div>{toast.text}</div>
          <button onClick={() => setToast(undefined)}>Close</button>
        </div>
      )}
    </div>
  );
}

function answersOf(form: FormData, fields: Field[]): Answers {
  const answers: Answers = {};
  for (const { name, label, kind } of fields) {
    const text = form.get(name) as string | null;
    if (!text?.trim()) continue;
    try {
      answers[name] = kind === 'json' ? JSON.parse(text) : kind === 'check' || text;
    } catch (error) {
      throw new Error(`${label} is not valid JSON: ${(error as Error).message}`);
    }
  }
  return answers;
}

export function Action({ label, done, run, look, question, fields = [] }: ActionProps): ReactNode {
  const [phase, setPhase] = useState<'idle' | 'asking'>('idle');
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string>();
  const id = useId();
  if (useSettings().readOnly) return null;

  async function perform(form: FormData): Promise<void> {
    if (isBusy) return;
    setBusy(true);
    try {
      await run(answersOf(form, fields));
      setPhase('idle');
      tell({ text: done, tone: 'succeeded' });
    } catch (error) {
      if (question) setProblem((error as Error).message);
      else tell({ text: (error as Error).message, tone: 'failed' });
    }
    await refreshAll();
    setBusy(false);
  }

  function press(): void {
    setProblem(undefined);
    if (question) setPhase('asking');
    else void perform(new FormData());
  }

  return (
    <>
      <button className={look} aria-busy={isBusy} onClick={press}>
        {question ? `${label}…` : label}
      </button>
      {phase === 'asking' && (
        <dialog ref={showModal} aria-labelledby={id} onClose={() => setPhase('idle')}>
          <form
            onSubmit={(event) => {
              event.preventDefault();
              void perform(new FormData(event.currentTarget));
            }}
          >
            <h2 id={id}>{label}</h2>
            <p>{question}</p>
            {fields.map((field) => (
              <Input key={field.name} {...field} />
            ))}
            {problem && (
              <p className="notice failed" role="alert">
                {problem}
              </p>
            )}
            <div className="actions">
              <button type="button" onClick={(event) => event.currentTarget.closest('dialog')!.close()}>
                Back
              </button>
              <button className={look ?? 'primary'} aria-busy={isBusy}>
                {label}
              </button>
            </div>
          </form>
        </dialog>
      )}
    </>
  );
}

function showModal(dialog: HTMLDialogElement | null): void {
  dialog?.showModal();
}

function Input({ name, label, kind, hint, choices }: Field): ReactNode {
  return (
    <label className={kind}>
      {label}
      {kind === 'text' && <input name={name} placeholder={hint} />}
      {kind === 'json' && <textarea name={name} placeholder={hint} rows={3} spellCheck={false} />}
      {kind === 'check' && <input name={name} type="checkbox" />}
      {kind === 'choice' && (
        <select name={name}>
          {choices!.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      )}
    </label>
  );
}
